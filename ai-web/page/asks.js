// What a turn waits for: an approval or an answer.

import { fileDiff } from "./diff.js";
import { button, fill, h, json } from "./dom.js";
import { host } from "./host.js";
import { t } from "./language.js";

/** @typedef {(answer: string, more?: {reason?: string, files?: string[]}) => Promise<unknown>} Reply */

export class Asks {
  root = h("section", { className: "ask", hidden: true, ariaLabel: t("Waiting for you"), ariaLive: "polite" });
  #shown = "";
  #send;

  /** @param {(answer: {ask: string, answer: string}) => Promise<unknown>} send */
  constructor(send) {
    this.#send = send;
  }

  /**
   * @param {Approval | Question | null} ask
   * @param {boolean} takesFocus
   */
  show(ask, takesFocus) {
    if ((ask?.id ?? "") === this.#shown) return;
    this.#shown = ask?.id ?? "";
    this.root.hidden = !ask;
    if (!ask) return void fill(this.root);
    /** @type {Reply} */
    const reply = (answer, more) => this.#send({ ask: ask.id, answer, ...more });
    fill(this.root, ask.kind === "approval" ? approval(ask, reply) : question(ask, reply));
    if (takesFocus && ask.kind === "question") this.root.querySelector("input")?.focus();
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
function approval({ id, call, title, reason, choices, files, command }, reply) {
  const why = h("input", { placeholder: t("Why not?"), ariaLabel: t("Reason for the model") });
  /** @param {string} letter */
  const keyed = (letter) => ({ ariaKeyShortcuts: `Alt+${letter}`, title: `Alt+${letter}` });
  const reject = button(t("Reject"), () => reply("reject", { reason: why.value }), keyed("N"));
  onEnter(why, reject);

  const chosen = new Set(files?.map((it) => it.path));
  const isPart = () => chosen.size < (files?.length ?? 0);
  const accept = button(files ? t("Accept") : t("Allow"), () => reply("once", isPart() ? { files: [...chosen] } : {}), {
    className: "primary",
    ...keyed("Y"),
  });
  const lasting = h(
    "div",
    "actions muted",
    choices.slice(1, -1).map((it) => button(t(it.label), () => reply(it.id), { className: "small" })),
  );
  /** @param {FileDiff} file */
  const choice = (file) => {
    const box = h("input", { type: "checkbox", checked: true, ariaLabel: t("Change {path}", { path: file.path }) });
    box.onchange = () => {
      chosen[box.checked ? "add" : "delete"](file.path);
      accept.textContent = isPart()
        ? t("Accept {n} of {all}", { n: chosen.size, all: files?.length ?? 0 })
        : t("Accept");
      accept.disabled = chosen.size === 0;
      lasting.hidden = isPart();
    };
    const card = fileDiff(file, !host.showDiff);
    if (files && files.length > 1) card.firstElementChild?.prepend(box);
    if (host.showDiff)
      card.firstElementChild?.append(button(t("Open"), () => host.showDiff?.(file.path, id), { className: "small" }));
    return card;
  };
  const preview = files?.map(choice) ?? (command ? h("pre", "text", command) : json(call.arguments));
  return [
    h("h2", {}, command ? t("Run this command?") : title),
    h("div", "scroll", preview, reason && h("p", "notice", t("Asking because {reason}.", { reason }))),
    h("div", "actions", accept, reject, why),
    choices.length > 2 && lasting,
  ];
}

/**
 * It has a field of its own, so that a message that is being typed stays a message.
 * @param {Question} ask
 * @param {Reply} reply
 */
function question({ text, options }, reply) {
  const words = h("input", { placeholder: t("Your answer"), ariaLabel: t("Your answer") });
  const send = button(t("Answer"), () => words.value.trim() && reply(words.value));
  onEnter(words, send);
  const offered = options.map((it) => button(it, () => reply(it)));
  return [h("div", "scroll", h("h2", {}, text), h("div", "actions", offered)), h("div", "actions", words, send)];
}

/**
 * @param {HTMLInputElement} field
 * @param {HTMLButtonElement} button
 */
function onEnter(field, button) {
  field.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing && event.keyCode !== 229 && !event.repeat) button.click();
  };
}
