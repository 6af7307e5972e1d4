// The history tab: every exchange with a model. The filters are in the address.

import { api } from "./api.js";
import { chart } from "./chart.js";
import { button, compact, count, fill, h, select, tokens, when } from "./dom.js";
import { exchange } from "./exchange.js";

const PAGE = 100;
const DAY = 24 * 3600 * 1000;
const TYPING_MILLISECONDS = 250;
/** @type {[string, string][]} */
const PERIODS = [
  ["", "Any time"],
  ["1", "Last 24 hours"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
];

export class History {
  #search = h("input", { type: "search", placeholder: "Search by whole words", ariaLabel: "Search" });
  #filters = h("div", "actions");
  #results = h("div", "scroll");
  #detail = h("div", "pane scroll page");
  root = h(
    "section",
    "split history",
    h("div", "side", h("div", "actions", this.#search), this.#filters, this.#results),
    this.#detail,
  );
  #query = new URLSearchParams();
  /** @type {string | undefined} The query that the list is for. */
  #listed;
  #shows = 0;

  constructor() {
    let timer = 0;
    this.#search.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.root.hidden || this.#set("query", this.#search.value), TYPING_MILLISECONDS);
    };
  }

  hide() {
    this.#listed = undefined;
  }

  /**
   * @param {string} key
   * @param {string} value
   */
  #set(key, value) {
    const query = new URLSearchParams(this.#query);
    if (value) query.set(key, value);
    else query.delete(key);
    location.replace(`#/history?${query}`);
  }

  /**
   * @param {string[]} path
   * @param {URLSearchParams} query
   */
  async show([id], query) {
    const turn = ++this.#shows;
    this.#query = query;
    this.root.classList.toggle("shows-detail", Boolean(id));
    if (document.activeElement !== this.#search) this.#search.value = query.get("query") ?? "";
    if (this.#listed !== String(query)) await this.#list(query);
    /** @type {Exchange | undefined} */
    const whole = id ? await api("GET", `history/${encodeURIComponent(id)}`) : undefined;
    if (turn !== this.#shows) return;
    for (const row of this.#results.querySelectorAll("li a"))
      row.ariaCurrent = row.id === `exchange-${id}` ? "true" : null;
    const back = h("a", { href: `#/history?${query}`, className: "narrow-only" }, "← All requests");
    fill(
      this.#detail,
      whole ? [back, ...exchange(whole)] : h("div", "empty", h("p", {}, "Pick a request to see all that was sent.")),
    );
  }

  /** @param {URLSearchParams} query */
  async #list(query) {
    const [asked, days, limit] = [
      new URLSearchParams(query),
      Number(query.get("days")),
      Number(query.get("limit") ?? PAGE),
    ];
    asked.delete("days");
    if (days) asked.set("since", String(Date.now() - days * DAY));
    /** @type {[{exchanges: ExchangeSummary[]}, {totals: UsageTotal[]}, {totals: UsageTotal[]}]} */
    const [{ exchanges }, { totals }, all] = await Promise.all([
      api("GET", `history?${asked}`),
      api("GET", `usage?${new URLSearchParams([...asked].filter(([key]) => key !== "query"))}`),
      api("GET", "usage"),
    ]);
    if (query !== this.#query) return;
    this.#listed = String(query);
    this.#drawFilters(all.totals);

    /** @param {string} id */
    const address = (id) => `#/history/${id}?${query}`;
    /** @param {ExchangeSummary} it */
    const row = (it) => {
      const facts = [
        `@${it.agent}`,
        it.status === "done"
          ? it.usage && `${compact(it.usage.input_tokens)} in, ${compact(it.usage.output_tokens)} out`
          : it.status,
      ].filter(Boolean);
      const link = h(
        "a",
        { href: address(it.id), id: `exchange-${it.id}` },
        h("span", "title", it.snippet ?? it.preview),
      );
      link.append(h("span", it.status === "failed" ? "error" : "muted", when(it.time), ` · ${facts.join(" · ")}`));
      return h("li", {}, link);
    };
    fill(
      this.#results,
      !query.has("query") && totals.length > 0 && h("p", "muted totals", summary(totals)),
      chart(exchanges, address),
      h("ul", "list", exchanges.map(row), exchanges.length === 0 && h("li", "aside", "No request matches.")),
      exchanges.length >= limit &&
        button("Older requests", () => this.#set("limit", String(limit + PAGE)), { className: "quiet" }),
    );
  }

  /** @param {UsageTotal[]} totals */
  #drawFilters(totals) {
    /** @type {(label: string, key: string, choices: [string, string][]) => HTMLElement} */
    const filter = (label, key, choices) =>
      select(label, choices, this.#query.get(key) ?? "", (it) => this.#set(key, it));
    /** @type {(key: "agent" | "model") => [string, string][]} */
    const known = (key) =>
      [...new Set(["", ...totals.map((it) => it[key]).sort()])].map((it) => [it, it || `Any ${key}`]);
    const focused = [...this.#filters.children].findIndex((it) => it === document.activeElement);
    const menus = [
      filter("Agent", "agent", known("agent")),
      filter("Model", "model", known("model")),
      filter("Period", "days", PERIODS),
    ];
    const session = button("One session ×", () => this.#set("session", ""), {
      className: "small",
      title: "Show every session",
    });
    fill(this.#filters, menus, this.#query.has("session") && session);
    menus[focused]?.focus();
  }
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
    cost_is_partial: sum((it) => it.unpriced) > 0,
  };
  return `${count(
    sum((it) => it.requests),
    "request",
  )}${totals.some((it) => it.usage) ? `, ${tokens(usage)}` : ""}`;
}
