// Edits, compares and resets one prompt.

import { ApiError, api } from "./api.js";
import { diff } from "./diff.js";
import { attempt, button, count, draft, fill, h, keepDraft, modal } from "./dom.js";

export class PromptEditor {
  #box = h("textarea", { ariaLabel: "Prompt", spellcheck: false });
  /** A copy of the text under the box, which carries the line numbers and marks the wrong lines. */
  #lines = h("div", { className: "lines", ariaHidden: "true" });
  #editor = h("div", "editor", this.#lines, this.#box);
  #comparison = h("div", { className: "card", hidden: true });
  #problems = h("ul", { className: "problems", role: "alert" });
  #source = h("p", "muted");
  #said = h("span", { className: "muted", role: "status" });
  #save = button("Save", () => this.#store(), { className: "primary", title: "Ctrl+S" });
  #compare = button("Compare", () => this.#toggleComparison(), { ariaPressed: "false" });
  #reset = button("Reset", () => this.#takeBack());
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
    const kept = draft(this.#path);
    this.#box.value = kept ?? prompt.text;
    // A draft keeps the text that it began from, so that a change made since is noticed on saving.
    this.#show({ ...prompt, text: (kept !== null && draft(`base of ${this.#path}`)) || prompt.text });
  }

  /** @param {Prompt} prompt */
  #show(prompt) {
    this.#prompt = prompt;
    const usedBy = prompt.agents.length > 0 ? ` Used by ${prompt.agents.join(", ")}.` : "";
    fill(this.#source, prompt.file ? `From ${prompt.file}.` : "Built in. Saving makes a copy of your own.", usedBy);
    this.#reset.disabled =
      !prompt.file?.endsWith(".prompttemplate") || !(prompt.is_built_in || prompt.agents.length > 0);
    const hunks = prompt.diff.slice(Math.max(0, prompt.diff.indexOf("\n@@") + 1));
    fill(
      this.#comparison,
      h(
        "div",
        "bar muted",
        hunks ? "From the built-in prompt to the saved one" : "The saved prompt is the built-in one.",
      ),
      diff(hunks),
    );
    /** @param {PromptProblem} problem */
    const item = ({ line, problem }) =>
      h(
        "li",
        "error",
        button(`Line ${line}`, () => this.#goTo(line), { className: "small" }),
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
    keepDraft(this.#path, text === saved ? null : text);
    keepDraft(`base of ${this.#path}`, text === saved ? null : saved);
    fill(this.#said, text !== saved && "Not saved");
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
      const choice = await modal("It has changed elsewhere, to this", h("pre", "text", theirs.text), [
        "Cancel",
        "Overwrite",
      ]);
      return choice === "Overwrite" ? api("PUT", this.#path, { text, base: theirs.text }) : undefined;
    });
    if (!saved) return;
    this.#show(saved);
    const problems = saved.problems.length;
    fill(this.#said, problems > 0 ? `Saved, with ${count(problems, "problem")}` : "Saved. The next turn uses it.");
    await this.#onChange();
  }

  async #takeBack() {
    const text =
      "The built-in prompt is used again. Your file is renamed, and not deleted; what you have not saved goes.";
    if ((await modal("Reset this prompt?", h("p", {}, text), ["Cancel", "Reset"])) !== "Reset") return;
    /** @type {Prompt} */
    const prompt = await api("DELETE", this.#path);
    this.#box.value = prompt.text;
    this.#show(prompt);
    fill(this.#said, `Yours is kept as ${prompt.kept?.join(", ")}.`);
    await this.#onChange();
  }
}
