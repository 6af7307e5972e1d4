// What an empty session shows.

import { fill, h } from "./dom.js";
import { t } from "./language.js";
import { providerForm } from "./provider.js";

/** @type {Record<string, string>} */
const PROMISES = {
  ask: t("You see each edit, and each command that does more than read, before it happens."),
  auto: t("Edits apply at once and commands run in a sandbox. You can review and undo what they change."),
  yolo: t("Edits and commands run without asking, and with no sandbox."),
};

export class Welcome {
  #promise = h("p");
  #model = h("p");
  #form = h("div", "contents");
  root = h("div", "empty", h("h2", {}, t("What shall we work on?")), this.#promise, this.#model, this.#form);

  /** @param {Status} status */
  setStatus({ names_a_model, default_model, services }) {
    const none = t(
      "No provider is set up. Without one, your first message downloads a small built-in model of 6.2 GB.",
    );
    fill(this.#model, names_a_model ? default_model && `Oriel is ${default_model}.` : none);
    // After a login it stays, with what it has to say.
    if (!names_a_model && !this.#form.firstChild) fill(this.#form, providerForm(services));
  }

  /** @param {SessionOptions} options */
  setOptions({ approval, mode }) {
    fill(this.#promise, mode === "plan" ? t("In plan mode, nothing is changed.") : PROMISES[approval]);
  }
}
