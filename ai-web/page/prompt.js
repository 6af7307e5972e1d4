// Edits, compares and resets one prompt.

import { ApiError, api } from "./api.js";
import { diff } from "./diff.js";
import { attempt, button, fill, h, modal } from "./dom.js";
import { count, t } from "./language.js";
import { keep, kept } from "./storage.js";

export class PromptEditor {
  #box = h("textarea", { ariaLabel: t("Prompt"), spellcheck: false });
  /** A copy of the text under the box, which carries the line numbers and marks the wrong lines. */
  #lines = h("div", { className: "lines", ariaHidden: "true" });
  #editor = h("div", "editor", this.#lines, this.#box);
  #comparison = h("div", { className: "card", hidden: true });
  #problems = h("ul", { className: "problems", role: "alert" });
  #source = h("p", "muted");
  #said = h("span", { className: "muted", role: "status" });
  #save = button(t("Save"), () => this.#store(), { className: "primary", title: "Ctrl+S" });
  #compare = button(t("Compare"), () => this.#toggleComparison(), { ariaPressed: "false" });
  #reset = button(t("Reset"), () => this.#takeBack());
  #prompt;
  #path;
  #onChange;

  /**
   * @param {Prompt} prompt
   * @param {() => unknown} onChange
   */
  constructor(prompt, onChange) {
    this.#prompt = prompt;
    this.#path = `prompts/${encodeURIComponent(prompt.id)}`;
    this.#onChange = onChange;
    const actions = h("div", "actions", this.#save, this.#compare, this.#reset, this.#said);
    this.root = h(
      "div",
      "prompt",
      h("h2", {}, prompt.id),
      this.#source,
      actions,
      this.#problems,
      this.#comparison,
      this.#editor,
    );
    this.#box.oninput = () => this.#edited();
    this.root.onkeydown = (event) => {
      if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      attempt(() => this.#store());
    };
    const draft = kept(this.#path);
    this.#box.value = draft ?? prompt.text;
    // A draft keeps the text that it began from, so that a change made since is noticed on saving.
    this.#show({ ...prompt, text: (draft !== null && kept(`base of ${this.#path}`)) || prompt.text });
  }

  /** @param {Prompt} prompt */
  #show(prompt) {
    this.#prompt = prompt;
    const usedBy = prompt.agents.length > 0 ? ` ${t("Used by {agents}.", { agents: prompt.agents.join(", ") })}` : "";
    fill(
      this.#source,
      prompt.file ? t("From {file}.", { file: prompt.file }) : t("Built in. Saving makes a copy of your own."),
      usedBy,
    );
    this.#reset.disabled =
      !prompt.file?.endsWith(".prompttemplate") || !(prompt.is_built_in || prompt.agents.length > 0);
    const hunks = prompt.diff.slice(Math.max(0, prompt.diff.indexOf("\n@@") + 1));
    fill(
      this.#comparison,
      h(
        "div",
        "bar muted",
        hunks ? t("From the built-in prompt to the saved one") : t("The saved prompt is the built-in one."),
      ),
      diff(hunks),
    );
    /** @param {PromptProblem} problem */
    const item = ({ line, problem }) =>
      h(
        "li",
        "error",
        button(t("Line {line}", { line }), () => this.#goTo(line), { className: "small" }),
        problem,
      );
    fill(this.#problems, prompt.problems.map(item));
    this.#edited();
  }

  #edited() {
    const [text, saved] = [this.#box.value, this.#prompt.text];
    const savedLines = saved.split("\n");
    const wrong = new Set(this.#prompt.problems.map((it) => it.line - 1));
    const isWrong = (/** @type {string} */ line, /** @type {number} */ at) => wrong.has(at) && savedLines[at] === line;
    fill(
      this.#lines,
      text.split("\n").map((line, at) => h("div", isWrong(line, at) ? "wrong" : {}, line || " ")),
    );
    keep(this.#path, text === saved ? null : text);
    keep(`base of ${this.#path}`, text === saved ? null : saved);
    fill(this.#said, text !== saved && t("Not saved"));
  }

  /** @param {number} line */
  #goTo(line) {
    const lines = this.#box.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, it) => sum + it.length + 1, 0);
    this.#box.focus();
    this.#box.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    this.#lines.children[line - 1]?.scrollIntoView({ block: "center" });
  }

  #toggleComparison() {
    this.#comparison.hidden = !this.#comparison.hidden;
    this.#compare.ariaPressed = String(!this.#comparison.hidden);
  }

  async #store() {
    const text = this.#box.value;
    /** @type {Prompt | undefined} */
    const saved = await api("PUT", this.#path, { text, base: this.#prompt.text }).catch(async (error) => {
      if (!(error instanceof ApiError) || error.code !== "stale") throw error;
      /** @type {Prompt} */
      const theirs = await api("GET", this.#path);
      const choice = await modal(t("It has changed elsewhere, to this"), h("pre", "text", theirs.text), [
        t("Cancel"),
        t("Overwrite"),
      ]);
      return choice === t("Overwrite") ? api("PUT", this.#path, { text, base: theirs.text }) : undefined;
    });
    if (!saved) return;
    this.#show(saved);
    const problems = saved.problems.length;
    const use = saved.is_unselected_variant
      ? t("Saved. No agent has this variant selected.")
      : t("Saved. It holds from its next use.");
    fill(this.#said, problems > 0 ? t("Saved, with {problems}", { problems: count(problems, "problem") }) : use);
    await this.#onChange();
  }

  async #takeBack() {
    const text = t(
      "The built-in prompt is used again. Your file is renamed, and not deleted; what you have not saved goes.",
    );
    if ((await modal(t("Reset this prompt?"), h("p", {}, text), [t("Cancel"), t("Reset")])) !== t("Reset")) return;
    /** @type {Prompt} */
    const prompt = await api("DELETE", this.#path);
    this.#box.value = prompt.text;
    this.#show(prompt);
    fill(this.#said, t("Yours is kept as {file}.", { file: prompt.kept?.join(", ") ?? "" }));
    await this.#onChange();
  }
}
