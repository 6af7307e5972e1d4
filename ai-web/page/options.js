// The menus for model, mode and approval, and how much of the window is used.

import { api, models } from "./api.js";
import { breakdown } from "./breakdown.js";
import { button, compact, fill, h, modal, select } from "./dom.js";

/** @type {[string, string][]} */
const MODES = [
  ["default", "Default"],
  ["plan", "Plan"],
  ["goal", "Goal"],
];
/** @type {[string, string][]} */
const APPROVALS = [
  ["ask", "Ask first"],
  ["auto", "Auto"],
  ["yolo", "Yolo"],
];

export class Options {
  #menus = h("span", "options");
  #context = button("Context", () => this.#explain(), {
    className: "quiet context",
    title: "What the next request holds",
  });
  root = h("span", "contents", this.#menus, this.#context);
  /** @type {string[]} */
  #models = [];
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
    this.#context.textContent = `Context${share}`;

    const model = state.options.model ?? state.status.model;
    const drawn = JSON.stringify([session, model, mode, approval, this.#models]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    /** @param {string} key */
    const set = (key) => (/** @type {string} */ value) => api("PATCH", `sessions/${session}`, { [key]: value });
    const focused = [...this.#menus.children].findIndex((it) => it === document.activeElement);
    const menus = [
      select(
        "Model",
        this.#models.map((id) => [id, id]),
        model,
        set("model"),
      ),
      select("Mode", MODES, mode, set("mode")),
      select("Approval: what runs without asking", APPROVALS, approval, set("approval")),
    ];
    menus[2].className = `approval-${approval}`;
    fill(this.#menus, menus);
    menus[focused]?.focus();
  }

  async #explain() {
    const typed = this.#typed();
    /** @type {{requests: {agent: string, model: string, context_window: number | null, parts: RequestPart[]}[]}} */
    const { requests } = await api("POST", `sessions/${this.#now?.session}/explain`, {
      text: /^\s*\//.test(typed) ? "" : typed,
    });
    const each = requests.flatMap((it) => [
      h("h3", {}, `@${it.agent} to ${it.model}`),
      breakdown(it.parts, it.context_window),
    ]);
    await modal("The next request", each, ["Close"]);
  }
}
