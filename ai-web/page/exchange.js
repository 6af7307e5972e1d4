// One recorded request, with its reply.

import { breakdown } from "./breakdown.js";
import { folded, h, json, tokens, when } from "./dom.js";

/** @param {Exchange} it */
export function exchange(it) {
  const { text, reasoning, tool_calls: calls = [] } = it.reply.message;
  /** @type {[string, Child][]} */
  const facts = [
    ["Time", when(it.time)],
    ["Model", it.model],
    ["Purpose", it.purpose],
    ["Prompt", it.prompt && h("a", { href: `#/configuration/${encodeURIComponent(it.prompt)}` }, it.prompt)],
    ["Session", it.session && h("a", { href: `#/chat/${it.session}` }, it.session)],
    ["Status", it.milliseconds === null ? it.status : `${it.status} after ${(it.milliseconds / 1000).toFixed(1)} s`],
    ["Usage", it.usage ? tokens(it.usage) : "not reported"],
  ];
  return [
    h("h2", {}, `@${it.agent} `, h("span", "muted", it.id)),
    h(
      "dl",
      {},
      facts.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])),
    ),
    h("h3", {}, "Request"),
    breakdown(it.parts, it.context_window),
    folded("aside", "As JSON", () => json(it.request)),
    h("h3", {}, "Reply"),
    it.error && h("p", "error", it.error.message),
    reasoning && folded("aside", "Reasoning", () => h("pre", "text", reasoning)),
    text && h("pre", "text card", text),
    ...calls.map((call) => folded("card", h("span", "path", call.name), () => json(call.arguments), true)),
    !text && calls.length === 0 && !it.error && h("p", "aside", "Nothing."),
  ];
}
