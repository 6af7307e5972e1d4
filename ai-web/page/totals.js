// What the requests in the history have used, in a line and as an exact table.

import { button, fill, folded, h, tokens } from "./dom.js";
import { count, t } from "./language.js";

/** @type {[string, (total: UsageTotal) => string | number][]} */
const COLUMNS = [
  [t("Agent"), (it) => it.agent],
  [t("Model"), (it) => it.model],
  [t("Requests"), (it) => it.requests],
  [t("In"), (it) => it.usage?.input_tokens ?? 0],
  [t("Cached"), (it) => it.usage?.cached_tokens ?? 0],
  [t("Out"), (it) => it.usage?.output_tokens ?? 0],
  [t("Cost"), (it) => it.cost ?? -1],
];
const COST = COLUMNS.length - 1;

export class Totals {
  #line = h("span");
  #table = h("table");
  #note = h("p", "muted");
  /** @type {UsageTotal[]} */
  #totals = [];
  #order = { column: COST, isDescending: true };

  /** @param {() => unknown} clear */
  constructor(clear) {
    const contents = [
      h("div", "table", this.#table),
      this.#note,
      button(t("Clear these…"), clear, { className: "small" }),
    ];
    this.root = folded("muted totals", this.#line, () => contents);
  }

  /** @param {UsageTotal[]} totals */
  show(totals) {
    this.#totals = totals;
    this.root.hidden = totals.length === 0;
    fill(this.#line, summary(totals));
    fill(
      this.#note,
      totals.some(isPartial) && t("+ Some requests have no price or no count, and are left out of the cost."),
    );
    this.#draw();
  }

  #draw() {
    const { column, isDescending } = this.#order;
    const heads = COLUMNS.map(([name], at) => {
      const sort = () => {
        this.#order = { column: at, isDescending: at === column ? !isDescending : at > 1 };
        this.#draw();
      };
      const ariaSort = at !== column ? null : isDescending ? "descending" : "ascending";
      return h("th", { ariaSort }, button(name, sort, { className: "quiet" }));
    });
    const value = COLUMNS[column][1];
    const sorted = this.#totals.toSorted((a, b) => Number(value(a) > value(b)) - Number(value(a) < value(b)));
    const row = (/** @type {UsageTotal} */ total) =>
      h(
        "tr",
        {},
        COLUMNS.map(([, of], at) =>
          h("td", at > 1 ? "right" : {}, at === COST ? cost(total) : of(total).toLocaleString("en")),
        ),
      );
    fill(
      this.#table,
      h("thead", {}, h("tr", {}, heads)),
      h("tbody", {}, (isDescending ? sorted.reverse() : sorted).map(row)),
    );
  }
}

/** @param {UsageTotal} total */
function isPartial({ cost, unpriced, uncounted, failed }) {
  return cost !== null && (unpriced > 0 || uncounted > failed);
}

/** @param {UsageTotal} total */
function cost(total) {
  return total.cost === null ? t("no price") : `$${total.cost.toFixed(6)}${isPartial(total) ? "+" : ""}`;
}

/** @param {UsageTotal[]} totals */
function summary(totals) {
  /** @param {(total: UsageTotal) => number | null | undefined} of */
  const sum = (of) => totals.reduce((sum, it) => sum + (of(it) ?? 0), 0);
  const hasHits = totals.some((it) => it.usage?.cached_tokens !== undefined);
  const usage = {
    input_tokens: sum((it) => it.usage?.input_tokens),
    output_tokens: sum((it) => it.usage?.output_tokens),
    cached_tokens: hasHits ? sum((it) => it.usage?.cached_tokens) : undefined,
    cost: totals.some((it) => it.cost !== null) ? sum((it) => it.cost) : undefined,
    cost_is_partial: totals.some((it) => it.unpriced > 0 || it.uncounted > it.failed),
  };
  const requests = count(
    sum((it) => it.requests),
    "request",
  );
  return totals.some((it) => it.usage) ? `${requests}, ${tokens(usage)}` : requests;
}
