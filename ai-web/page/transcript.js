// Folds a session's events into turns on the page.

import { button, h } from "./dom.js";
import { Markdown } from "./markdown.js";
import { Reasoning, ToolCard, render } from "./parts.js";

/** These come between pieces of a text without ending it. */
const WITHIN_TEXT = new Set(["text", "notice", "progress", "steering_queued", "usage"]);
/** Nothing of their own is shown for these. */
const SILENT = new Set(["text", "usage", "reply_finished", "fell_back", "approval_answered", "review_updated"]);

export class Transcript {
  root = h("div", "turns");
  /** @type {TurnResponse | undefined} */
  #response;
  #onRewind;

  /** @param {(turn: number) => unknown} onRewind */
  constructor(onRewind) {
    this.#onRewind = onRewind;
  }

  /** @param {SessionEvent} event */
  apply(event) {
    if (event.type === "rewound") return this.rewind(event.turn);
    if (event.type !== "turn_started") return this.#response?.apply(event);
    this.#response = new TurnResponse(h("div", "response open"));
    const rewind = button("Rewind", () => this.#onRewind(event.turn), {
      className: "quiet rewind",
      ariaLabel: `Rewind to just before turn ${event.turn}`,
    });
    const turn = h("article", "turn", h("div", "request", rewind, render.message(event.message)), this.#response.root);
    turn.dataset.turn = String(event.turn);
    this.root.append(turn);
  }

  /** @param {Block[]} blocks */
  setTail(blocks) {
    this.#response?.setTail(blocks);
  }

  /** @param {number} turn */
  rewind(turn) {
    this.#response = undefined;
    for (const it of this.root.querySelectorAll("article")) if (Number(it.dataset.turn) >= turn) it.remove();
  }
}

class TurnResponse {
  /** @type {Markdown | undefined} */
  #markdown;
  /** @type {Reasoning | undefined} */
  #reasoning;
  /** @type {HTMLElement[]} What a discarded reply takes with it. */
  #reply = [];
  /** @type {Map<string, {card: ToolCard, inner: TurnResponse}>} */
  #tools = new Map();
  /** @type {Map<string, HTMLElement>} Parts that a later one takes the place of. */
  #replaced = new Map();
  /** @type {FileDiff[]} */
  #edits = [];

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
  }

  /** @param {Block[]} blocks */
  setTail(blocks) {
    (blocks.length > 0 ? this.#text() : this.#markdown)?.setTail(blocks);
  }

  #text() {
    if (!this.#markdown) this.#reply.push(this.root.appendChild((this.#markdown = new Markdown()).root));
    return this.#markdown;
  }

  /**
   * @param {string} key
   * @param {HTMLElement} [part]
   */
  #replace(key, part) {
    this.#replaced.get(key)?.remove();
    if (part) this.#replaced.set(key, this.root.appendChild(part));
  }

  /** @param {SessionEvent} event */
  apply(event) {
    if (event.blocks) this.#text().add(event.blocks);
    if (!WITHIN_TEXT.has(event.type)) {
      this.#markdown?.setTail([]);
      this.#markdown = undefined;
    }
    if (event.type !== "reasoning") this.#reasoning = undefined;
    this.#replace("progress");
    const part = SILENT.has(event.type) ? undefined : this.#partFor(event);
    if (part) this.root.append(part);
  }

  /**
   * @param {SessionEvent} event
   * @returns {HTMLElement | void}
   */
  #partFor(event) {
    switch (event.type) {
      case "reasoning":
        if (!this.#reasoning) this.#reply.push(this.root.appendChild((this.#reasoning = new Reasoning()).root));
        return this.#reasoning.add(event.text);
      case "reply_started":
        return void (this.#reply = []);
      case "reply_discarded":
        return this.#reply.splice(0).forEach((it) => it.remove());
      case "tool_called": {
        const card = new ToolCard(event.call);
        this.#tools.set(event.call.id, { card, inner: new TurnResponse(card.inner) });
        return card.root;
      }
      case "approval_requested":
        return this.#tools.get(event.call)?.card.set("waiting", "waits for you", event.title);
      case "tool_started":
        return this.#tools.get(event.call)?.card.set("running", event.sandboxed ? "sandboxed" : "", event.title);
      case "tool_output":
        return this.#tools.get(event.call)?.card.print(event.text);
      case "tool_finished":
        return this.#tools.get(event.call)?.card.finish(event.status, event.text);
      case "sub_agent":
        return this.#tools.get(event.call)?.inner.apply(event.event);
      case "changes_started":
        return void (this.#edits = event.cause === "edit" ? event.files : []);
      case "changes_finished":
        return event.applied && this.#edits.length > 0 ? render.changes(this.#edits.splice(0)) : undefined;
      case "plan_updated":
        return this.#replace("plan", render.plan(event.steps));
      case "progress":
        return this.#replace("progress", render.progress(event));
      case "steering_queued":
        return this.#replace(`> ${event.input}`, h("div", "request queued", render.message(event)));
      case "steered":
        this.#replace(`> ${event.message.input}`);
        return h("div", "request", render.message(event.message));
      case "agent_selected":
        return ["routed", "fallback"].includes(event.reason) ? render.aside(`@${event.agent} takes this`) : undefined;
      case "attached":
        return render.attachment(event.attachment);
      case "prompted":
        return render.aside("Oriel to the model", event.text);
      case "withheld":
        return undefined;
      case "trimmed":
        return render.aside("Trimmed tool output to fit the window");
      case "compacted":
        return render.aside("Summarised the earlier conversation", event.summary);
      case "notice":
        return render.notice(event.text);
      case "turn_finished":
        this.root.classList.remove("open");
        return render.ending(event.outcome, event.report);
      case "part":
        return render.unknown(event.kind, event.data);
      default:
        return render.unknown(event.type, event);
    }
  }
}
