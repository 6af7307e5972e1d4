// What a turn waits for: an approval or an answer.

import { fileDiff } from "./diff.js";
import { attempt, button, fill, h, json } from "./dom.js";

/** @typedef {(answer: string, reason?: string) => Promise<unknown>} Reply */

export class Asks {
  root = h("section", { className: "ask", hidden: true, ariaLabel: "Waiting for you", ariaLive: "polite" });
  #shown = "";
  #send;

  /** @param {(answer: {ask: string, answer: string, reason?: string}) => Promise<unknown>} send */
  constructor(send) {
    this.#send = send;
    // The second half of a double click would land on the next request, unread.
    this.root.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
  }

  /** @param {Approval | Question | null} ask */
  show(ask) {
    if ((ask?.id ?? "") === this.#shown) return;
    this.#shown = ask?.id ?? "";
    this.root.hidden = !ask;
    if (!ask) return void fill(this.root);
    /** @type {Reply} */
    const reply = (answer, reason) => this.#send({ ask: ask.id, answer, reason });
    fill(this.root, ask.kind === "approval" ? approval(ask, reply) : question(ask, reply));
  }

  /**
   * Alt-Y and Alt-N, which no typing in the message box can set off.
   * @param {KeyboardEvent} event
   */
  key(event) {
    if (!event.altKey || event.ctrlKey || event.repeat || event.isComposing) return;
    // On a Mac these type characters, so there they work only outside a text field.
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
    const letter = isTyping || /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
    const match = [...this.root.querySelectorAll("button")].find((it) => it.ariaKeyShortcuts === `Alt+${letter}`);
    if (match) event.preventDefault();
    match?.click();
  }
}

/**
 * @param {Approval} ask
 * @param {Reply} reply
 */
function approval({ call, title, reason, choices, files, command }, reply) {
  const why = h("input", { placeholder: "Why not?", ariaLabel: "Reason for the model" });
  const reject = () => reply("reject", why.value);
  why.onkeydown = (event) => void (event.key === "Enter" && !event.isComposing && attempt(reject));
  /** @param {string} letter */
  const keyed = (letter) => ({ ariaKeyShortcuts: `Alt+${letter}`, title: `Alt+${letter}` });
  const preview =
    files?.map((it) => fileDiff(it, true)) ?? (command ? h("pre", "text", command) : json(call.arguments));
  const lasting = choices.slice(1, -1).map((it) => button(it.label, () => reply(it.id), { className: "small" }));
  return [
    h("h2", {}, command ? "Run this command?" : title),
    h("div", "scroll", preview, reason && h("p", "notice", `Asking because ${reason}.`)),
    h(
      "div",
      "actions",
      button(files ? "Accept" : "Allow", () => reply("once"), { className: "primary", ...keyed("Y") }),
      button("Reject", reject, keyed("N")),
      why,
    ),
    lasting.length > 0 && h("div", "actions muted", lasting),
  ];
}

/**
 * @param {Question} ask
 * @param {Reply} reply
 */
function question({ text, options }, reply) {
  // An answer in other words goes in the message box.
  return [
    h(
      "div",
      "scroll",
      h("h2", {}, text),
      h(
        "div",
        "actions",
        options.map((it) => button(it, () => reply(it))),
      ),
    ),
  ];
}
