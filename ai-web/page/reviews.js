// Edits that were applied without being approved, to accept or reject by file or by hunk.

import { api } from "./api.js";
import { diff } from "./diff.js";
import { attempt, button, count, fill, h } from "./dom.js";

export class Reviews {
  #summary = h("summary");
  #body = h("div", "scroll");
  root = h("details", { className: "card reviews", hidden: true }, this.#summary, this.#body);
  #path;

  /** @param {string} session */
  constructor(session) {
    this.#path = `sessions/${session}/reviews`;
    this.root.ontoggle = () => this.root.open && attempt(() => this.#load());
  }

  /** @param {SessionState} state */
  update({ running, status }) {
    const wasHidden = this.root.hidden;
    this.root.hidden = running || status.files_to_review === 0;
    fill(this.#summary, `Review the edits to ${count(status.files_to_review, "file")}`);
    if (wasHidden && !this.root.hidden && this.root.open) attempt(() => this.#load());
  }

  async #load() {
    /** @type {{reviews: Review[]}} */
    const { reviews } = await api("GET", this.#path);
    /** @param {Review} review */
    const file = ({ path, hunks, overlaps_later_edits: overlaps }) =>
      h(
        "section",
        {},
        this.#bar(h("span", "path", path), "file", { path }, overlaps),
        overlaps && h("p", "notice", "Your own later edits overlap with these, so they cannot be rejected."),
        hunks.flatMap((hunk, at) => [
          hunks.length > 1 && this.#bar(h("span", "muted", `Hunk ${at + 1}`), "hunk", { path, hunk }, overlaps),
          diff(hunk),
        ]),
      );
    const all = reviews.length > 1 && this.#bar(h("span", "muted", "Every file"), "all", {}, false);
    fill(this.#body, all, reviews.map(file), reviews.length === 0 && h("p", "aside", "The files are as they were."));
  }

  /**
   * @param {HTMLElement} label
   * @param {string} what
   * @param {{path?: string, hunk?: string}} target
   * @param {boolean} overlaps
   */
  #bar(label, what, target, overlaps) {
    /** @param {boolean} accept */
    const settle = async (accept) => {
      await api("POST", this.#path, { accept, ...target }).finally(() => this.#load());
      this.#summary.focus();
    };
    return h(
      "div",
      "bar",
      label,
      button(`Accept ${what}`, () => settle(true), { className: "small" }),
      button(`Reject ${what}`, () => settle(false), { className: "small", disabled: overlaps }),
    );
  }
}
