// Completions for the marker before the cursor.

import { api } from "./api.js";
import { fill, h } from "./dom.js";
import { t } from "./language.js";

/** The page's own commands. */
const COMMANDS = {
  "/clear": t("Start a new session, with the same options"),
  "/help": t("List the commands and keys"),
};

/** @param {string} typed */
export async function complete(typed) {
  /** @type {{completions: Completion[]}} */
  const { completions } = await api("POST", "completions", { text: typed });
  const own = Object.entries(COMMANDS).filter(([name]) => name.startsWith(typed));
  return [...completions, ...own.map(([text, description]) => ({ replaces: typed, text, description }))];
}

export class Menu {
  root = h("ul", { className: "menu", id: "completions", role: "listbox", ariaLabel: t("Completions"), hidden: true });
  /** @type {Completion[]} */
  #items = [];
  #chosen = 0;
  /** The text that they are for. */
  #before = "";
  #box;

  /** @param {HTMLTextAreaElement} box */
  constructor(box) {
    this.#box = box;
    box.ariaAutoComplete = "list";
    box.setAttribute("aria-controls", this.root.id);
    box.addEventListener("input", () => this.#update());
    box.addEventListener("blur", () => this.close());
  }

  #typed() {
    return this.#box.value.slice(0, this.#box.selectionStart);
  }

  async #update() {
    const before = this.#typed();
    const text = before.slice(-1000);
    if (!/(^|\s)[@#~/]\S*$/.test(text)) return this.close();
    const completions = await complete(text).catch(() => []);
    if (before !== this.#typed()) return;
    [this.#items, this.#before] = [completions, before];
    this.#choose(0);
  }

  close() {
    this.#items = [];
    this.#choose(0);
  }

  /** @param {number} chosen */
  #choose(chosen) {
    this.#chosen = chosen;
    const rows = this.#items.map(({ text, description }, at) => {
      const row = h("li", { role: "option", id: `completion-${at}`, ariaSelected: String(at === chosen) });
      row.onmousedown = (event) => {
        event.preventDefault();
        this.#accept(at);
      };
      return fill(row, h("span", "path", text), h("span", "muted", description));
    });
    fill(this.root, rows).hidden = rows.length === 0;
    this.#box.setAttribute("aria-activedescendant", rows[chosen]?.id ?? "");
    rows[chosen]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} at */
  #accept(at) {
    const { replaces, text } = this.#items[at];
    // A folder or a variable may go on.
    const space = /^#[^:]*$|\/$/.test(text) ? "" : " ";
    this.#box.setRangeText(text + space, this.#before.length - replaces.length, this.#before.length, "end");
    this.close();
    this.#box.dispatchEvent(new Event("input"));
  }

  /**
   * True if the key was the menu's.
   * @param {KeyboardEvent} event
   */
  key({ key, shiftKey }) {
    const [item, size] = [this.#items[this.#chosen], this.#items.length];
    if (!item || shiftKey || this.#before !== this.#typed()) return false;
    if (key === "ArrowDown" || key === "ArrowUp")
      this.#choose((this.#chosen + (key === "ArrowUp" ? size - 1 : 1)) % size);
    else if (key === "Tab" || (key === "Enter" && item.text !== item.replaces)) this.#accept(this.#chosen);
    else if (key === "Escape") this.close();
    else return false;
    return true;
  }
}
