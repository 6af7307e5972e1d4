// Draws the changes that the back end's transcript gives for each event.

import { button, h } from "./dom.js";
import { Markdown } from "./markdown.js";
import { Reasoning, ToolCard, render } from "./parts.js";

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
  apply({ blocks, changes }) {
    if (blocks) this.#response?.text().add(blocks);
    for (const change of changes) {
      if (change.type === "rewound") this.rewind(change.content);
      else if (change.type === "turn_started") this.#start(...change.content);
      else this.#response?.apply(change, change.within ?? []);
    }
  }

  /**
   * @param {number} number
   * @param {UserMessage} message
   */
  #start(number, message) {
    this.#response = new TurnResponse(h("div", "response open"));
    const rewind = button("Rewind", () => this.#onRewind(number), {
      className: "quiet rewind",
      ariaLabel: `Rewind to just before turn ${number}`,
    });
    const turn = h("article", "turn", h("div", "request", rewind, render.message(message)), this.#response.root);
    turn.dataset.turn = String(number);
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

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
  }

  /** @param {Block[]} blocks */
  setTail(blocks) {
    (blocks.length > 0 ? this.text() : this.#markdown)?.setTail(blocks);
  }

  text() {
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

  /**
   * @param {Change} change
   * @param {string[]} within The calls that lead from here to the sub-agent that it is of.
   */
  apply(change, [call, ...deeper]) {
    if (call) return void this.#tools.get(call)?.inner.apply(change, deeper);
    const kind = change.type === "part" ? change.content.type : change.type;
    // These come between pieces of a text without ending it.
    if (!["text", "notice", "progress", "queued", "usage"].includes(kind)) {
      this.#markdown?.setTail([]);
      this.#markdown = undefined;
    }
    if (kind !== "reasoning") this.#reasoning = undefined;
    this.#replace("progress");
    const drawn = change.type === "part" ? this.#part(change.content) : this.#draw(change);
    if (drawn) this.root.append(drawn);
  }

  /**
   * @param {Change} change
   * @returns {HTMLElement | void}
   */
  #draw(change) {
    switch (change.type) {
      case "reasoning":
        if (!this.#reasoning) this.#reply.push(this.root.appendChild((this.#reasoning = new Reasoning()).root));
        return this.#reasoning.add(change.content);
      case "reply_ended":
        return void (this.#reply = []);
      case "reply_discarded":
        return this.#reply.splice(0).forEach((it) => it.remove());
      case "call":
        return this.#call(change.content);
      case "call_output":
        return this.#tools.get(change.content[0])?.card.print(change.content[1]);
      case "queued":
        return this.#replace(
          `> ${change.content}`,
          h("div", "request queued", render.message({ input: change.content })),
        );
      case "turn_finished":
        this.root.classList.remove("open");
        return render.ending(...change.content);
    }
  }

  /** @param {ToolPart} tool */
  #call(tool) {
    let card = this.#tools.get(tool.call.id)?.card;
    if (!card) {
      card = new ToolCard(tool.call);
      this.#tools.set(tool.call.id, { card, inner: new TurnResponse(card.inner) });
      this.root.append(card.root);
    }
    card.update(tool);
    if (tool.edits.length > 0) card.root.after(render.changes(tool.edits));
  }

  /**
   * @param {Part} part
   * @returns {HTMLElement | void}
   */
  #part({ type, content }) {
    switch (type) {
      case "plan":
        return this.#replace("plan", render.plan(content));
      case "progress":
        return this.#replace("progress", render.progress(content));
      case "steering":
        this.#replace(`> ${content.input}`);
        return h("div", "request", render.message(content));
      case "attachment":
        return render.attachment(content);
      case "activity":
        return render.aside(content.title, content.detail);
      case "notice":
        return render.notice(content);
      case "custom":
        return render.unknown(content.kind, content.data);
      default:
        return render.unknown(type, content);
    }
  }
}
