// One recorded request, with its reply.

import { breakdown } from "./breakdown.js";
import { folded, h, json, tokens, when } from "./dom.js";
import { t } from "./language.js";

/** @param {Exchange} it */
export function exchange(it) {
  const { text, reasoning, tool_calls: calls = [] } = it.reply.message;
  /** @type {[string, Child][]} */
  const facts = [
    [t("Time"), when(it.time)],
    [t("Model"), it.model],
    [t("Purpose"), it.purpose],
    [t("Prompt"), it.prompt && h("a", { href: `#/configuration/${encodeURIComponent(it.prompt)}` }, it.prompt)],
    [t("Session"), it.session && h("a", { href: `#/chat/${it.session}` }, it.session)],
    [
      t("Status"),
      it.milliseconds === null
        ? t(it.status)
        : t("{status} after {n} s", { status: t(it.status), n: (it.milliseconds / 1000).toFixed(1) }),
    ],
    [t("Usage"), it.usage ? tokens(it.usage) : t("not reported")],
  ];
  return [
    h("h2", {}, `@${it.agent} `, h("span", "muted", it.id)),
    h(
      "dl",
      {},
      facts.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])),
    ),
    h("h3", {}, t("Request")),
    breakdown(it.parts, it.context_window),
    folded("aside", it.body ? t("As JSON") : t("As JSON, in Oriel's own form"), () => json(it.body ?? it.request)),
    h("h3", {}, t("Reply")),
    it.error && h("p", "error", it.error.message),
    reasoning && folded("aside", t("Reasoning"), () => h("pre", "text", reasoning)),
    text && h("pre", "text card", text),
    ...calls.map((call) => folded("card", h("span", "path", call.name), () => json(call.arguments), true)),
    !text && calls.length === 0 && !it.error && h("p", "aside", t("Nothing.")),
  ];
}
