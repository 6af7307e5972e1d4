// A renderer for each kind of response part, and one for any other kind.

import { fileDiff, fileName } from "./diff.js";
import { fill, folded, h, json, tokens, visible } from "./dom.js";
import { count, t } from "./language.js";

const OPEN_DIFF_BYTES = 4000;
const LIVE_OUTPUT = 20_000;
// eslint-disable-next-line no-control-regex
const ESCAPES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\n]*\x07)/g;

/** @type {Record<string, string>} */
const ENDINGS = {
  cancelled: t("Stopped."),
  interrupted: t("Interrupted when Oriel stopped."),
  output_limit: t("The answer reached the model's output limit. Ask it to go on."),
  refused: t("The model or its content filter refused to answer."),
  step_limit: t("Stopped at the step limit. Ask it to go on, or raise the limit."),
  token_limit: t("Stopped at the token limit. Ask it to go on, or raise the limit."),
  repeating: t("Stopped because the model kept repeating itself. Give it a hint, or try another model."),
};

/** @type {Record<string, string>} */
const STATUSES = { failed: t("failed"), denied: t("denied"), cancelled: t("cancelled") };

export const render = {
  /** @param {UserMessage} message */
  message({ input, attachments = [] }) {
    return h("div", "message", h("p", {}, input), attachments.map(render.attachment));
  },

  /** @param {Attachment} attachment */
  attachment({ name, text, image }) {
    if (image) return h("img", { src: `data:${image.media_type};base64,${image.base64}`, alt: name, title: name });
    return render.aside(t("Attached {name}", { name }), text);
  },

  /**
   * @param {string} summary
   * @param {string} [text]
   */
  aside(summary, text, open = false) {
    return text ? folded("aside", summary, () => h("pre", "text", text), open) : h("p", "aside", summary);
  },

  /** @param {string} text */
  notice: (text) => h("p", "notice", text),

  /** @param {FileDiff[]} files */
  changes: (files) =>
    h(
      "div",
      "changes",
      files.map((it) => fileDiff(it, (it.diff ?? "").length < OPEN_DIFF_BYTES)),
    ),

  /** @param {PlanStep[]} steps */
  plan(steps) {
    const done = steps.filter((it) => it.status === "completed").length;
    /** @param {PlanStep} step */
    const item = ({ step, status }) =>
      h("li", status, h("span", { className: "mark", role: "img", ariaLabel: status.replace("_", " ") }), step);
    const summary = [t("Plan"), h("span", "muted", t("{n} of {all}", { n: done, all: steps.length }))];
    return folded("card plan", summary, () => h("ul", {}, steps.map(item)), true);
  },

  /** @param {Progress} progress */
  progress({ label, done, total }) {
    return h("label", "aside progress", label, total > 0 && h("progress", { max: total, value: done }));
  },

  /**
   * @param {Outcome} outcome
   * @param {TurnReport} report
   */
  ending({ kind, message }, { files, check, steps, usage }) {
    return h(
      "footer",
      {},
      kind !== "done" && h("p", kind === "failed" ? "error" : "notice", message ?? ENDINGS[kind] ?? kind),
      files.map((file) => h("span", "changed", fileName(file))),
      usage && h("span", {}, `${count(steps, "step")}, ${tokens(usage)}`),
      check && checkLine(check),
    );
  },

  /**
   * @param {string} kind
   * @param {unknown} data
   */
  unknown: (kind, data) => folded("card", h("span", "path", kind), () => json(data)),
};

/** @param {Check} check */
function checkLine({ status, command = "" }) {
  if (status === "not_checked") return h("p", "notice", t("Not checked"));
  return status === "passed"
    ? h("p", "passed", t("Check passed: {command}", { command }))
    : h("p", "error", t("Check failed: {command}", { command }));
}

export class Reasoning {
  #text = h("div", "text");
  root = h("details", "aside reasoning", h("summary", {}, t("Reasoning")), this.#text);

  /** @param {string} piece */
  add(piece) {
    this.#text.append(visible(piece));
  }
}

export class ToolCard {
  #title = h("span", "title");
  #badge = h("span", "muted");
  #output = h("pre", "text output");
  #live = "";
  /** What its sub-agent does. */
  inner = h("div", "response");

  /** @param {ToolCall} call */
  constructor(call) {
    const summary = h("summary", {}, h("span", "mark"), this.#title, this.#badge);
    const given = call.name && folded("aside", t("{tool} arguments", { tool: call.name }), () => json(call.arguments));
    this.root = h("details", "card tool waiting", summary, h("div", "body", this.inner, this.#output, given));
  }

  /** @param {ToolPart} tool */
  update({ call, title, stage, status, sandboxed, output }) {
    this.root.className = `card tool ${status ?? (stage === "running" ? "running" : "waiting")}`;
    const badges = {
      called: "",
      waiting: t("waits for you"),
      running: sandboxed ? t("sandboxed") : "",
      finished: STATUSES[status ?? ""] ?? status,
    };
    fill(this.#badge, status !== "done" && badges[stage]);
    fill(this.#title, title).title = visible(title);
    if (!status) return;
    // What a stopped call has printed may be all that there is of it.
    this.#show(
      status === "cancelled" && !output.includes(this.#live.trim().slice(-200)) ? `${this.#live}\n${output}` : output,
    );
    this.root.open ||= status === "failed" || call.name === "ask_user";
    // The plan itself is shown.
    this.root.hidden = call.name === "update_plan" && status === "done";
  }

  /** @param {string} piece */
  print(piece) {
    if (!this.#live) this.root.open = true;
    this.#live = (this.#live + piece).slice(-LIVE_OUTPUT);
    this.#show(this.#live);
  }

  /** @param {string} output */
  #show(output) {
    const lines = output.replace(ESCAPES, "").trimEnd().split(/\r?\n/);
    // Of a progress bar, only the last state.
    fill(this.#output, h("span", {}, lines.map((line) => line.slice(line.lastIndexOf("\r") + 1)).join("\n")));
  }
}
