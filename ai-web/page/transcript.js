// Draws the changes that the back end's transcript gives for each event.

import { button, h } from "./dom.js";
import { t } from "./language.js";
import { Markdown } from "./markdown.js";
import { Reasoning, ToolCard, render } from "./parts.js";

/**
 * @typedef {object} Actions
 * @property {(turn: number, message: UserMessage) => unknown} rewind
 * @property {(turn: number, message: UserMessage, hasActed: boolean) => unknown} retry
 * @property {(command: string) => unknown} send
 */

export class Transcript {
  root = h("div", "turns");
  /** @type {TurnResponse | undefined} */
  #response;
  /** @type {[number, UserMessage] | undefined} */
  #turn;
  #actions;

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
  }

  /** @param {SessionEvent} event */
  apply({ blocks, changes }) {
    if (blocks) this.#response?.text().add(blocks);
    for (const change of changes) {
      if (change.type === "rewound") this.rewind(change.content);
      else if (change.type === "turn_started") this.#start(...change.content);
      else this.#current().apply(change, change.within ?? []);
      if (change.type === "turn_finished") this.#offer(change.content[0]);
    }
  }

  /** What comes between turns, such as a summary, stands by itself. */
  #current() {
    this.#response ??= new TurnResponse(this.root.appendChild(h("div", "response")));
    return this.#response;
  }

  /**
   * Offers the way on from a turn that has ended. Only the last turn's offer is shown.
   * @param {Outcome} outcome
   */
  #offer({ kind }) {
    const [response, turn] = [this.#current(), this.#turn];
    [this.#response, this.#turn] = [undefined, undefined];
    if (turn && (kind === "failed" || kind === "interrupted")) {
      const again = button(t("Send it again"), () => this.#actions.retry(...turn, response.hasActed));
      response.root.append(h("div", "actions offer", again));
    } else if (kind === "done" && response.hasOpenPlan) {
      const all = button(t("Carry out the plan"), () => this.#actions.send("/implement"), { className: "primary" });
      response.root.append(
        h(
          "div",
          "actions offer",
          all,
          button(t("Next step"), () => this.#actions.send("/next")),
        ),
      );
    }
  }

  /**
   * @param {number} number
   * @param {UserMessage} message
   */
  #start(number, message) {
    this.#response = new TurnResponse(h("div", "response open"));
    this.#turn = [number, message];
    const rewind = button(t("Rewind"), () => this.#actions.rewind(number, message), {
      className: "quiet rewind",
      ariaLabel: t("Rewind to just before turn {turn}", { turn: number }),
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
    const first = [...this.root.querySelectorAll("article")].find((it) => Number(it.dataset.turn) >= turn);
    const all = [...this.root.children];
    // What a command has said stays, since it may be about this very rewind.
    for (const it of first ? all.slice(all.indexOf(first)) : []) if (!it.matches(".said")) it.remove();
  }
}

class TurnResponse {
  /** The model has made a call, which sending the message again must not make it forget. */
  hasActed = false;
  hasOpenPlan = false;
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
    this.hasActed ||= tool.call.name !== "";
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
        this.hasOpenPlan = content.some((it) => it.status !== "completed");
        return this.#replace("plan", render.plan(content));
      case "progress":
        return this.#replace("progress", render.progress(content));
      case "steering":
        this.#replace(`> ${content.input}`);
        return h("div", "request", render.message(content));
      case "attachment":
        return render.attachment(content);
      case "activity":
        return render.aside(t(content.title), content.detail, !this.root.matches(".open, .tool *"));
      case "notice":
        return render.notice(content);
      case "custom":
        return render.unknown(content.kind, content.data);
      default:
        return render.unknown(type, content);
    }
  }
}
