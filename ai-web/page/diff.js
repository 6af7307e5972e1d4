// Unified diffs, with line numbers.

import { button, folded, h } from "./dom.js";
import { count, t } from "./language.js";

const ROWS_AT_ONCE = 1000;

/** @param {string} text The hunks. */
export function diff(text) {
  const [root, lines] = [h("div", "diff"), text.replace(/\r?\n$/, "").split(/\r?\n/)];
  let [old, now] = [0, 0];
  /** @param {string} line */
  const row = (line) => {
    const starts = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (starts) [old, now] = [Number(starts[1]), Number(starts[2])];
    if (starts || !/^[-+ ]/.test(line)) return h("div", "hunk", line);
    const [sign, number] = [line[0], line[0] === "-" ? old : now];
    old += Number(sign !== "+");
    now += Number(sign !== "-");
    const className = { "+": "added", "-": "removed" }[sign] ?? "same";
    return h(
      "div",
      className,
      h("span", "number", String(number)),
      h("span", "sign", sign),
      h("span", {}, line.slice(1)),
    );
  };
  const more = button("", () => show(), { className: "quiet" });
  const show = () => {
    more.remove();
    root.append(...lines.splice(0, ROWS_AT_ONCE).map(row));
    more.textContent = `${count(lines.length, "more line")}…`;
    if (lines.length > 0) root.append(more);
  };
  if (text) show();
  return root;
}

/** @param {FileDiff} file */
export function fileName({ path, note, added, removed }) {
  return [
    h("span", "path", path),
    note && h("span", "badge", t(note)),
    added !== undefined && h("span", "t-added", `+${added}`),
    removed !== undefined && h("span", "t-removed", `−${removed}`),
  ];
}

/**
 * @param {FileDiff} file
 * @param {boolean} open
 */
export function fileDiff(file, open) {
  return folded("card file", fileName(file), () => diff(file.diff ?? ""), open);
}
