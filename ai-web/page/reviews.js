// Edits that were applied without being approved, to accept or reject by file or by hunk.

import { api } from "./api.js";
import { diff } from "./diff.js";
import { attempt, button, fill, h } from "./dom.js";
import { host } from "./host.js";
import { count, t } from "./language.js";

const LABELS = {
  all: [t("Accept all"), t("Reject all")],
  file: [t("Accept file"), t("Reject file")],
  hunk: [t("Accept hunk"), t("Reject hunk")],
};

export class Reviews {
  #summary = h("summary");
  #body = h("div", "scroll");
  root = h("details", { className: "card reviews", hidden: true }, this.#summary, this.#body);
  #path;
  #timer = 0;
  #loads = 0;
  #drawn = "";

  /** @param {string} session */
  constructor(session) {
    this.#path = `sessions/${session}/reviews`;
    this.root.ontoggle = () => this.root.open && attempt(() => this.#load());
  }

  /** @param {SessionState} state */
  update({ running, status }) {
    this.root.hidden = running || status.files_to_review === 0;
    fill(this.#summary, t("Review the edits to {files}", { files: count(status.files_to_review, "file") }));
    this.refresh();
  }

  /** Events come in bursts. */
  refresh() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => !this.root.hidden && this.root.open && attempt(() => this.#load()), 50);
  }

  async #load() {
    const load = ++this.#loads;
    /** @type {{reviews: Review[]}} */
    const { reviews } = await api("GET", this.#path);
    if (load !== this.#loads || JSON.stringify(reviews) === this.#drawn) return;
    this.#drawn = JSON.stringify(reviews);
    /** @param {string} path */
    const name = (path) =>
      host.showDiff
        ? button(path, () => host.showDiff?.(path), { className: "quiet path link" })
        : h("span", "path", path);
    /** @param {Review} review */
    const file = ({ path, hunks, overlaps_later_edits: overlaps }) =>
      h(
        "section",
        {},
        this.#bar(name(path), "file", { path }, overlaps),
        overlaps && h("p", "notice", t("Your own later edits overlap with these, so they cannot be rejected.")),
        hunks.flatMap((hunk, at) => [
          hunks.length > 1 &&
            this.#bar(h("span", "muted", t("Hunk {n}", { n: at + 1 })), "hunk", { path, hunk }, overlaps),
          diff(hunk),
        ]),
      );
    const all = reviews.length > 1 && this.#bar(h("span", "muted", t("Every file")), "all", {}, false);
    fill(this.#body, all, reviews.map(file), reviews.length === 0 && h("p", "aside", t("The files are as they were.")));
  }

  /**
   * @param {HTMLElement} label
   * @param {keyof typeof LABELS} what
   * @param {{path?: string, hunk?: string}} target
   * @param {boolean} overlaps
   */
  #bar(label, what, target, overlaps) {
    /** @param {boolean} accept */
    const settle = (accept) => api("POST", this.#path, { accept, ...target }).finally(() => this.#load());
    return h(
      "div",
      "bar",
      label,
      button(LABELS[what][0], () => settle(true), { className: "small" }),
      button(LABELS[what][1], () => settle(false), { className: "small", disabled: overlaps }),
    );
  }
}
