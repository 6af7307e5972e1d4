// The configuration tab: the agents, and every prompt.

import { agentCard } from "./agents.js";
import { api, models } from "./api.js";
import { count, fill, h } from "./dom.js";
import { PromptEditor } from "./prompt.js";

export class Configuration {
  #filter = h("input", { type: "search", placeholder: "Filter prompts", ariaLabel: "Filter prompts" });
  #list = h("ul", "list");
  #detail = h("div", "pane scroll page");
  #agents = h("a", { href: "#/configuration", className: "button" }, "Agents");
  root = h(
    "section",
    "split configuration",
    h("nav", { className: "side", ariaLabel: "Prompts" }, h("div", "actions", this.#agents, this.#filter), this.#list),
    this.#detail,
  );
  /** @type {{prompts: PromptInfo[], problems: PromptProblem[]}} */
  #known = { prompts: [], problems: [] };
  #id = "";
  #shows = 0;

  constructor() {
    this.#filter.oninput = () => this.#drawList();
  }

  /**
   * @param {string[]} path
   * @param {URLSearchParams} query
   */
  async show([id = ""], query) {
    const turn = ++this.#shows;
    this.#id = id;
    this.root.classList.toggle("shows-detail", !query.has("prompts"));
    const [contents] = await Promise.all([id ? this.#prompt(id) : this.#agentCards(), this.#load()]);
    if (turn !== this.#shows) return;
    const loose = id ? [] : this.#known.problems.map((it) => h("p", "error", `${it.file}:${it.line}: ${it.problem}`));
    const toList = h(
      "a",
      { href: "#/configuration?prompts", className: "narrow-only" },
      id ? "← All prompts" : "All prompts →",
    );
    fill(this.#detail, toList, loose, contents).scrollTop = 0;
  }

  /** @param {string} id */
  async #prompt(id) {
    return [new PromptEditor(await api("GET", `prompts/${encodeURIComponent(id)}`), () => this.#load()).root];
  }

  async #agentCards() {
    /** @type {[{agents: Agent[]}, string[]]} */
    const [{ agents }, known] = await Promise.all([api("GET", "agents"), models()]);
    const note = h("p", "muted", "What you choose here goes into your settings, and holds from the next turn.");
    return [h("h2", {}, "Agents"), note, ...agents.map((agent) => agentCard(agent, known))];
  }

  async #load() {
    this.#known = await api("GET", "prompts");
    this.#drawList();
  }

  #drawList() {
    const wanted = this.#filter.value.toLowerCase();
    /** @param {PromptInfo} prompt */
    const row = ({ id, file, is_built_in }) => {
      const problems = this.#known.problems.filter((it) => it.file === file).length;
      const state =
        problems > 0
          ? h("span", "error", count(problems, "problem"))
          : file && h("span", "muted", is_built_in ? "changed" : "yours");
      const link = { href: `#/configuration/${encodeURIComponent(id)}`, ariaCurrent: id === this.#id ? "true" : null };
      return h("li", {}, h("a", link, h("span", "title", id), state));
    };
    // The user's own first, then those of agents.
    const rank = (/** @type {PromptInfo} */ it) => (it.file ? 0 : it.agents.length > 0 ? 1 : 2);
    const shown = this.#known.prompts.filter((it) => it.id.toLowerCase().includes(wanted));
    fill(this.#list, shown.sort((a, b) => rank(a) - rank(b)).map(row));
  }
}
