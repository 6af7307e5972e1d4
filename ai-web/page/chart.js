// Tokens and cache hits of each exchange, the oldest on the left.

import { swatch } from "./breakdown.js";
import { compact, h, tokens } from "./dom.js";
import { t } from "./language.js";

const MAX_BARS = 100;
const SERIES = ["Cached", "Uncached", "Output"];

/**
 * @param {ExchangeSummary[]} exchanges The latest first.
 * @param {(id: string) => string} address
 */
export function chart(exchanges, address) {
  const counted = exchanges
    .flatMap(({ id, usage }) => (usage ? { id, usage } : []))
    .slice(0, MAX_BARS)
    .reverse();
  if (counted.length === 0) return null;
  const top = Math.max(1, ...counted.map(({ usage }) => usage.input_tokens + usage.output_tokens));
  const bars = counted.map(({ id, usage }) => {
    const cached = Math.min(usage.cached_tokens ?? 0, usage.input_tokens);
    const pieces = [cached, usage.input_tokens - cached, usage.output_tokens].map((size, at) => {
      const piece = h("span", `is-${SERIES[at].toLowerCase()}`);
      piece.style.height = `${(100 * size) / top}%`;
      return piece;
    });
    // The list below has the same links, for a keyboard or a screen reader.
    return h("a", { href: address(id), title: tokens(usage), tabIndex: -1 }, pieces);
  });
  return h(
    "figure",
    "chart",
    h("span", "muted", t("{n} tokens", { n: compact(top) })),
    h("div", { className: "bars", ariaHidden: "true" }, bars),
    h(
      "figcaption",
      "legend",
      SERIES.map((name) => h("span", {}, swatch(name), t(name))),
    ),
  );
}
