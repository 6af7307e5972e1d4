// The menus for model, mode and approval, and how much of the window is used.

import { api, models } from "./api.js";
import { breakdown } from "./breakdown.js";
import { button, compact, fill, h, modal, select } from "./dom.js";
import { t } from "./language.js";
import { modelMenu } from "./model-menu.js";

/** @type {[string, string][]} */
const MODES = [
  ["default", t("Default")],
  ["plan", t("Plan")],
  ["goal", t("Goal")],
];
/** @type {[string, string][]} */
const APPROVALS = [
  ["ask", t("Ask first")],
  ["auto", t("Auto")],
  ["yolo", t("Yolo")],
];

export class Options {
  #menus = h("span", "options");
  #context = button(t("Context"), () => this.#explain(), {
    className: "quiet context",
    title: t("What the next request holds"),
  });
  root = h("span", "contents", this.#menus, this.#context);
  /** @type {Models} */
  #models = { models: [], downloads: {} };
  /** @type {{session: string, state: SessionState} | undefined} */
  #now;
  #drawn = "";
  #typed;

  /** @param {() => string} typed */
  constructor(typed) {
    this.#typed = typed;
  }

  async loadModels() {
    this.#models = await models();
    if (this.#now) this.update(this.#now.session, this.#now.state);
  }

  /**
   * @param {string} session
   * @param {SessionState} state
   */
  update(session, state) {
    this.#now = { session, state };
    const [{ mode, approval }, { context_tokens: used, context_window: size }] = [state.options, state.status];
    const share = used === null ? "" : size ? ` ${Math.round((100 * used) / size)}%` : ` ${compact(used)}`;
    this.#context.textContent = t("Context") + share;

    const model = state.options.model ?? state.status.model;
    const drawn = JSON.stringify([session, model, mode, approval, this.#models]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    /** @param {string} key */
    const set = (key) => (/** @type {string} */ value) => api("PATCH", `sessions/${session}`, { [key]: value });
    const menus = [
      modelMenu(t("Model"), this.#models, model, set("model")),
      select(t("Mode"), MODES, mode, set("mode")),
      select(t("Approval: what runs without asking"), APPROVALS, approval, set("approval")),
    ];
    menus[2].className = `approval-${approval}`;
    fill(this.#menus, menus);
  }

  async #explain() {
    const typed = this.#typed();
    /** @type {{requests: {agent: string, model: string, context_window: number | null, parts: RequestPart[]}[]}} */
    const { requests } = await api("POST", `sessions/${this.#now?.session}/explain`, {
      text: /^\s*\//.test(typed) ? "" : typed,
    });
    const each = requests.flatMap((it) => [
      h("h3", {}, `@${it.agent} → ${it.model}`),
      breakdown(it.parts, it.context_window),
    ]);
    await modal(t("The next request"), each, [t("Close")]);
  }
}
