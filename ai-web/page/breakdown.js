// What a request is made of, as a bar and as a list of its parts.

import { compact, folded, h } from "./dom.js";
import { count, t } from "./language.js";

/** @type {Record<string, string>} */
const GROUPS = {
  tool: "Tools",
  template: "Prompt",
  variable: "Prompt",
  example: "Prompt",
  note: "Prompt",
  message: "Messages",
  attachment: "Attachments",
  reply: "Replies",
  result: "Results",
};

/** @param {RequestPart} part */
const groupOf = (part) => GROUPS[part.kind] ?? "Prompt";

/** @param {string} group */
export const swatch = (group) => h("span", `swatch is-${group.toLowerCase()}`);

/**
 * @param {RequestPart[]} parts
 * @param {number | null} window
 */
export function breakdown(parts, window) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const part of parts) sums.set(groupOf(part), (sums.get(groupOf(part)) ?? 0) + part.tokens);
  const total = parts.reduce((sum, part) => sum + part.tokens, 0);
  const said =
    t("About {n} tokens", { n: compact(total) }) +
    (window
      ? t(", {share}% of the window of {window}", {
          share: ((100 * total) / window).toFixed(1),
          window: compact(window),
        })
      : "");

  const segments = [...sums].map(([group, size]) => {
    const segment = h("span", { className: `is-${group.toLowerCase()}`, title: `${t(group)}: ${size}` });
    segment.style.flexGrow = String(size);
    return segment;
  });
  /** @param {RequestPart} part */
  const row = (part) => {
    const start = part.kind === "tool" ? "" : part.text.slice(0, 120);
    const summary = [
      swatch(groupOf(part)),
      h("span", "title", part.origin, " ", h("span", "muted", start)),
      h("span", "muted", compact(part.tokens)),
    ];
    return folded("part", summary, () => h("pre", "text", part.text));
  };
  const tools = parts.filter((part) => part.kind === "tool");
  const allTools = [
    swatch("Tools"),
    h("span", "title", count(tools.length, "tool")),
    h("span", "muted", compact(sums.get("Tools") ?? 0)),
  ];
  return h(
    "div",
    "breakdown",
    h("p", "muted", said),
    h("div", { className: "stack", role: "img", ariaLabel: said }, segments),
    h(
      "p",
      "legend",
      [...sums].map(([group, size]) => h("span", {}, swatch(group), `${t(group)} ${compact(size)}`)),
    ),
    tools.length > 0 && folded("part", allTools, () => tools.map(row)),
    parts.filter((part) => part.kind !== "tool").map(row),
  );
}
