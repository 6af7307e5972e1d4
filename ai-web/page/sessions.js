// The list of this workspace's sessions.

import { api } from "./api.js";
import { button, fill, h, modal, when } from "./dom.js";
import { t } from "./language.js";
import { keep, keepFiles } from "./storage.js";

const PAGE = 200;
/** While a turn runs in any session. */
const POLL_MILLISECONDS = 1500;

/** @param {string} session */
export const draftKey = (session) => `message ${session}`;

export class Sessions {
  #list = h("ul", "list");
  #filter = h("input", { type: "search", placeholder: t("Filter"), ariaLabel: t("Filter sessions") });
  /** @type {SessionSummary[]} */
  #sessions = [];
  #limit = PAGE;
  #current = "";
  #drawn = "";
  #timer = 0;

  constructor() {
    this.#filter.oninput = () => this.#draw();
    const create = h("a", { href: "#/chat/new", className: "button" }, t("New chat"));
    this.root = h(
      "nav",
      { className: "side", ariaLabel: t("Sessions") },
      h("div", "actions", this.#filter, create),
      this.#list,
    );
  }

  /** @param {string} current */
  async load(current) {
    this.#current = current;
    /** @type {{sessions: SessionSummary[]}} */
    const { sessions } = await api("GET", `sessions?limit=${this.#limit}`);
    // Drawing anew would take the focus away.
    const drawn = JSON.stringify([current, sessions.map((it) => (it.running ? { ...it, updated: 0 } : it))]);
    this.#sessions = sessions;
    if (drawn !== this.#drawn) this.#draw();
    this.#drawn = drawn;
    document.title = document.title.replace(/^(● )?/, sessions.some((it) => it.waiting) ? "● " : "");
    clearTimeout(this.#timer);
    if (sessions.some((it) => it.running)) {
      this.#timer = setTimeout(() => this.load(this.#current).catch(() => {}), POLL_MILLISECONDS);
    }
    return sessions.find((it) => it.id === current);
  }

  #draw() {
    const wanted = this.#filter.value.toLowerCase();
    /** @param {SessionSummary} session */
    const row = ({ id, title, updated, running, waiting }) =>
      h(
        "li",
        {},
        h(
          "a",
          { href: `#/chat/${id}`, ariaCurrent: id === this.#current ? "true" : null },
          h("span", "title", title || t("Untitled")),
          waiting
            ? h("span", "notice", t("waits for you"))
            : h("span", "muted", running ? t("working") : when(updated)),
        ),
        button("×", () => this.#delete(id, title), {
          className: "quiet icon",
          ariaLabel: t("Delete {title}", { title }),
          title: t("Delete"),
        }),
      );
    const more = () => {
      this.#limit += PAGE;
      this.#drawn = "";
      return this.load(this.#current);
    };
    fill(
      this.#list,
      this.#sessions.filter((it) => it.title.toLowerCase().includes(wanted)).map(row),
      this.#sessions.length === 0 && h("li", "aside", t("No sessions yet.")),
      this.#sessions.length >= this.#limit && h("li", {}, button(t("Older sessions"), more, { className: "quiet" })),
    );
  }

  /**
   * @param {string} id
   * @param {string} title
   */
  async #delete(id, title) {
    const text = t(
      "“{title}” goes for good, with its history and what it kept for undo. Your files stay as they are.",
      { title },
    );
    if ((await modal(t("Delete this session?"), h("p", {}, text), [t("Cancel"), t("Delete")])) !== t("Delete")) return;
    await api("POST", `sessions/${id}/cancel`);
    await api("DELETE", `sessions/${id}`);
    keep(draftKey(id), null);
    keepFiles(draftKey(id), []);
    if (id === this.#current) location.hash = "#/chat/new";
    else await this.load(this.#current);
  }
}
