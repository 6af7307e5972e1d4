// The configuration tab: the agents, and every prompt.

import { agentCard } from "./agents.js";
import { api, models } from "./api.js";
import { fill, h } from "./dom.js";
import { count, t } from "./language.js";
import { PromptEditor } from "./prompt.js";
import { providerForm } from "./provider.js";

export class Configuration {
  #filter = h("input", { type: "search", placeholder: t("Filter prompts"), ariaLabel: t("Filter prompts") });
  #list = h("ul", "list");
  #detail = h("div", "pane scroll page");
  #agents = h("a", { href: "#/configuration", className: "button" }, t("Agents"));
  root = h(
    "section",
    "split configuration",
    h(
      "nav",
      { className: "side", ariaLabel: t("Prompts") },
      h("div", "actions", this.#agents, this.#filter),
      this.#list,
    ),
    this.#detail,
  );
  /** @type {{prompts: PromptInfo[], problems: PromptProblem[]}} */
  #known = { prompts: [], problems: [] };
  #id = "";
  #shows = 0;

  #provider;
  #cards = h("div", "cards");

  /** @param {Status} status */
  constructor(status) {
    this.#provider = providerForm(status.services);
    // A new provider brings models.
    addEventListener("settings", () => this.#cards.checkVisibility() && this.#fillCards().catch(() => {}));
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
    // An editor from the last visit is about to be replaced, and what is done in it would not show.
    this.#detail.querySelector(".prompt")?.remove();
    const [contents] = await Promise.all([id ? this.#prompt(id) : this.#agentCards(), this.#load()]);
    if (turn !== this.#shows) return;
    const loose = id ? [] : this.#known.problems.map((it) => h("p", "error", `${it.file}:${it.line}: ${it.problem}`));
    const toList = h(
      "a",
      { href: "#/configuration?prompts", className: "narrow-only" },
      id ? `← ${t("All prompts")}` : `${t("All prompts")} →`,
    );
    fill(this.#detail, toList, loose, contents).scrollTop = 0;
  }

  /** @param {string} id */
  async #prompt(id) {
    return [new PromptEditor(await api("GET", `prompts/${encodeURIComponent(id)}`), () => this.#load()).root];
  }

  async #agentCards() {
    await this.#fillCards();
    const note = h("p", "muted", t("What you choose here goes into your settings, and holds from the next turn."));
    return [h("h2", {}, t("Set up a provider")), this.#provider, h("h2", {}, t("Agents")), note, this.#cards];
  }

  async #fillCards() {
    /** @type {[{agents: Agent[]}, Models]} */
    const [{ agents }, known] = await Promise.all([api("GET", "agents"), models()]);
    fill(
      this.#cards,
      agents.map((agent) => agentCard(agent, known)),
    );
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
          : file && h("span", "muted", is_built_in ? t("changed") : t("yours"));
      const link = { href: `#/configuration/${encodeURIComponent(id)}`, ariaCurrent: id === this.#id ? "true" : null };
      return h("li", {}, h("a", link, h("span", "title", id), state));
    };
    // The user's own first, then those of agents.
    const rank = (/** @type {PromptInfo} */ it) => (it.file ? 0 : it.agents.length > 0 ? 1 : 2);
    const shown = this.#known.prompts.filter((it) => it.id.toLowerCase().includes(wanted));
    fill(this.#list, shown.sort((a, b) => rank(a) - rank(b)).map(row));
  }
}
