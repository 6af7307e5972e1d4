// The history tab: every exchange with a model. The filters are in the address.

import { api } from "./api.js";
import { chart } from "./chart.js";
import { button, compact, fill, h, modal, select, when } from "./dom.js";
import { exchange } from "./exchange.js";
import { t } from "./language.js";
import { Totals } from "./totals.js";

const PAGE = 100;
const DAY = 24 * 3600 * 1000;
const TYPING_MILLISECONDS = 250;
const POLL_MILLISECONDS = 2000;
/** @type {[string, string][]} */
const PERIODS = [
  ["", t("Any time")],
  ["1", t("Last 24 hours")],
  ["7", t("Last 7 days")],
  ["30", t("Last 30 days")],
];

export class History {
  #search = h("input", { type: "search", placeholder: t("Search by whole words"), ariaLabel: t("Search") });
  #filters = h("div", "actions");
  #totals = new Totals(() => this.#clear());
  #results = h("div");
  #detail = h("div", "pane scroll page");
  root = h(
    "section",
    "split history",
    h(
      "div",
      "side",
      h("div", "actions", this.#search),
      this.#filters,
      h("div", "scroll", this.#totals.root, this.#results),
    ),
    this.#detail,
  );
  #query = new URLSearchParams();
  /** @type {string | undefined} The query that the list is for. */
  #listed;
  #drawn = "";
  /** The exchange that is picked, and its status when it was drawn. */
  #picked = { id: "", status: "" };
  #shows = 0;
  #timer = 0;

  constructor() {
    let timer = 0;
    this.#search.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.root.hidden || this.#set("query", this.#search.value), TYPING_MILLISECONDS);
    };
  }

  hide() {
    this.#listed = undefined;
    clearTimeout(this.#timer);
  }

  /** Turns go on, here and in other processes. */
  #poll() {
    clearTimeout(this.#timer);
    const look = async () => {
      if (document.hidden) return;
      await this.#list(this.#query);
      if (this.#picked.status === "open") await this.show([this.#picked.id], this.#query);
    };
    if (!this.root.hidden)
      this.#timer = setTimeout(
        () =>
          look()
            .catch(() => {})
            .finally(() => this.#poll()),
        POLL_MILLISECONDS,
      );
  }

  async #clear() {
    const text = t("The requests that these filters show go for good, from every workspace. The sessions stay.");
    const labels = [t("Cancel"), t("Clear")];
    if ((await modal(t("Clear these requests?"), h("p", {}, text), labels)) === labels[0]) return;
    await api("DELETE", `history?${filters(this.#query)}`);
    this.#listed = undefined;
    history.replaceState(null, "", `#/history?${this.#query}`);
    await this.show([], this.#query);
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
    this.#picked = { id: id ?? "", status: whole?.status ?? "" };
    this.#poll();
    for (const row of this.#results.querySelectorAll("li a"))
      row.ariaCurrent = row.id === `exchange-${id}` ? "true" : null;
    const back = h("a", { href: `#/history?${query}`, className: "narrow-only" }, `← ${t("All requests")}`);
    fill(
      this.#detail,
      whole ? [back, ...exchange(whole)] : h("div", "empty", h("p", {}, t("Pick a request to see all that was sent."))),
    );
  }

  /** @param {URLSearchParams} query */
  async #list(query) {
    const limit = Number(query.get("limit") ?? PAGE);
    const asked = new URLSearchParams([
      ...filters(query),
      ["query", query.get("query") ?? ""],
      ["limit", String(limit)],
    ]);
    /** @type {[{exchanges: ExchangeSummary[]}, {totals: UsageTotal[]}, {totals: UsageTotal[]}]} */
    const [{ exchanges }, { totals }, all] = await Promise.all([
      api("GET", `history?${asked}`),
      api("GET", `usage?${filters(query)}`),
      api("GET", "usage"),
    ]);
    if (query !== this.#query) return;
    this.#listed = String(query);
    const drawn = JSON.stringify([this.#listed, exchanges, totals, all]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    this.#drawFilters(all.totals);
    this.#totals.show(query.has("query") ? [] : totals);

    /** @param {string} id */
    const address = (id) => `#/history/${id}?${query}`;
    /** @param {ExchangeSummary} it */
    const row = (it) => {
      const facts = [
        `@${it.agent}`,
        it.status === "done"
          ? it.usage &&
            t("{input} in, {output} out", {
              input: compact(it.usage.input_tokens),
              output: compact(it.usage.output_tokens),
            })
          : t(it.status),
      ].filter(Boolean);
      const link = h(
        "a",
        { href: address(it.id), id: `exchange-${it.id}`, ariaCurrent: it.id === this.#picked.id ? "true" : null },
        h("span", "title", it.snippet ?? it.preview),
      );
      link.append(h("span", it.status === "failed" ? "error" : "muted", when(it.time), ` · ${facts.join(" · ")}`));
      return h("li", {}, link);
    };
    fill(
      this.#results,
      chart(exchanges, address),
      h("ul", "list", exchanges.map(row), exchanges.length === 0 && h("li", "aside", t("No request matches."))),
      exchanges.length >= limit &&
        button(t("Older requests"), () => this.#set("limit", String(limit + PAGE)), { className: "quiet" }),
    );
  }

  /** @param {UsageTotal[]} totals */
  #drawFilters(totals) {
    /** @type {(label: string, key: string, choices: [string, string][]) => HTMLElement} */
    const filter = (label, key, choices) =>
      select(label, choices, this.#query.get(key) ?? "", (it) => this.#set(key, it));
    /** @type {(key: "agent" | "model") => [string, string][]} */
    const known = (key) =>
      [...new Set(["", ...totals.map((it) => it[key]).sort()])].map((it) => [
        it,
        it || (key === "agent" ? t("Any agent") : t("Any model")),
      ]);
    const menus = [
      filter(t("Agent"), "agent", known("agent")),
      filter(t("Model"), "model", known("model")),
      filter(t("Period"), "days", PERIODS),
    ];
    const session = button(`${t("One session")} ×`, () => this.#set("session", ""), {
      className: "small",
      title: t("Show every session"),
    });
    fill(this.#filters, menus, this.#query.has("session") && session);
  }
}

/**
 * The filters in the address as the API takes them, without the words and the limit.
 * @param {URLSearchParams} query
 */
function filters(query) {
  const asked = new URLSearchParams([...query].filter(([key]) => !["days", "limit", "query"].includes(key)));
  const days = Number(query.get("days"));
  if (days) asked.set("since", String(Date.now() - days * DAY));
  return asked;
}
