// The chat tab: one session, followed through its event stream.

import { ApiError, api, readEvents } from "./api.js";
import { Asks } from "./asks.js";
import { Composer } from "./composer.js";
import { attempt, button, fill, h, modal, toast } from "./dom.js";
import { host } from "./host.js";
import { count, t } from "./language.js";
import { complete } from "./menu.js";
import { Options } from "./options.js";
import { Reviews } from "./reviews.js";
import { Sessions, draftKey } from "./sessions.js";
import { Transcript } from "./transcript.js";
import { Welcome } from "./welcome.js";

/** Turns that are loaded at a time. */
const PAGE = 25;
const RETRY_MILLISECONDS = 1000;
/** The events after which the edits under review may be others. */
const CHANGING = ["changes_finished", "review_updated", "rewound", "reverted", "redone"];

export class Chat {
  #sessions = new Sessions();
  /** @type {Options} */
  #options = new Options(() => this.#composer.text);
  #asks = new Asks((answer) => {
    // Or the focus would pass to the next question's button, unread.
    this.#composer.focus();
    return this.#post("answers", answer);
  });
  #composer = new Composer(this.#options.root, {
    send: (text, files) => this.#send(text, files),
    stop: () => this.#post("cancel"),
  });
  #title = h("h1", "title");
  #history = h("a", "button quiet", t("Requests"));
  #column = h("div", "column");
  #scroller = h(
    "div",
    { className: "scroll", tabIndex: 0, role: "region", ariaLabel: t("Conversation") },
    this.#column,
  );
  #reviewSlot = h("div", "contents");
  #activity = h("p", { className: "activity", role: "status" });
  #earlier = button("", () => this.#loadEarlier(), { className: "earlier" });
  /** @type {import("./transcript.js").Actions} */
  #actions = {
    rewind: (turn, message) => this.#rewind(turn, message),
    retry: (turn, message, hasActed) => this.#retry(turn, message, hasActed),
    send: (command) => this.#send(command, []).finally(() => this.#composer.focus()),
  };
  #transcript = new Transcript(this.#actions);
  /** @type {Reviews | undefined} */
  #reviews;
  #id = "";
  /** @type {{number: number, event: number}[]} The turns before those that are shown. */
  #unloaded = [];
  /** The events that are shown. */
  #range = { from: 0, to: 0 };
  #following = new AbortController();
  /** @type {SessionState | undefined} */
  #state;
  #shows = 0;
  #staysAtEnd = true;
  #welcome = new Welcome();
  /** A session is stored with its first message, so until then its draft belongs to the workspace. */
  #newDraft;
  #isNew = true;

  /** @param {Status} status */
  constructor(status) {
    this.#newDraft = `new message in ${status.workspace}`;
    const toggle = button(t("Sessions"), () => this.root.classList.toggle("shows-side"), {
      className: "narrow-only quiet",
    });
    const bottom = h("div", "column bottom", this.#reviewSlot, this.#asks.root, this.#activity, this.#composer.root);
    const pane = h("div", "pane", this.#scroller, bottom);
    /** @type {HTMLElement} */
    this.root = h(
      "section",
      "chat",
      h("div", "bar heading", toggle, this.#title, this.#history),
      this.#sessions.root,
      pane,
    );

    this.#sessions.root.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("a")) this.root.classList.remove("shows-side");
    };
    this.#stickToEnd();
    document.addEventListener("keydown", (event) => {
      if (this.root.hidden || event.defaultPrevented || document.querySelector("dialog")) return;
      // In a menu or another field, Esc is for that.
      const isTheirs =
        event.isComposing || (event.target instanceof Element && event.target.matches("input, select, option"));
      if (event.key === "Escape" && this.#state?.running && !isTheirs) attempt(() => this.#post("cancel"));
      else this.#asks.key(event);
    });
    host.compose = async (text, files, sends) => {
      if (this.root.hidden) location.hash = "#/chat";
      this.root.classList.remove("shows-side");
      if (sends) await attempt(() => this.#sendOrKeep(text, files));
      else this.#composer.prepend(text, files);
      this.#composer.focus();
    };
    // A browser gives one server only six connections, so a hidden tab lets go of its own.
    document.addEventListener("visibilitychange", () =>
      document.hidden || this.root.hidden ? this.hide() : this.#follow(),
    );
  }

  /** @param {Status} status */
  setStatus(status) {
    this.#welcome.setStatus(status);
    return this.#options.loadModels();
  }

  #stickToEnd() {
    const [scroller, last] = [this.#scroller, { top: 0 }];
    scroller.onscroll = () => {
      const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
      // Only the user scrolls upwards. New text alone also leaves a gap.
      if (isAtEnd || scroller.scrollTop < last.top) this.#staysAtEnd = isAtEnd;
      last.top = scroller.scrollTop;
    };
    const observer = new ResizeObserver(() => this.#staysAtEnd && (scroller.scrollTop = scroller.scrollHeight));
    [scroller, this.#column].forEach((it) => observer.observe(it));
  }

  /** @param {string[]} path */
  async show([wanted]) {
    const id = wanted || this.#id || "new";
    const turn = ++this.#shows;
    const session = id === this.#id ? undefined : await this.#fetch(id);
    if (turn !== this.#shows || this.root.hidden) return;
    if (session) this.#open(session);
    history.replaceState(null, "", `#/chat/${this.#id}`);
    this.#composer.enter(this.#isNew ? this.#newDraft : draftKey(this.#id));
    if (host.takesFocus?.() !== false) this.#composer.focus();
    this.#follow();
    await Promise.all([this.#listSessions(), this.#options.loadModels()]);
  }

  hide() {
    this.#following.abort();
  }

  /** @param {string} id */
  async #fetch(id) {
    /** @type {() => Promise<Session>} */
    const create = () => api("POST", "sessions");
    /** @param {unknown} error */
    const instead = (error) => {
      if (!(error instanceof ApiError) || error.code !== "not_found") throw error;
      toast(t("That session is gone, or never had a message. This is a new one."));
      return create();
    };
    /** @type {Session} */
    const session = await (id === "new" ? create() : api("GET", `sessions/${encodeURIComponent(id)}`).catch(instead));
    return session;
  }

  /** @param {Session} session */
  #open(session) {
    this.hide();
    this.#id = session.id;
    this.#isNew = session.events === 0;
    this.#unloaded = session.turns;
    const from = this.#takePage() ?? 0;
    [this.#range, this.#staysAtEnd] = [{ from, to: from }, true];
    this.#transcript = new Transcript(this.#actions);
    this.#reviews = new Reviews(session.id);
    fill(this.#reviewSlot, this.#reviews.root);
    fill(
      this.#column,
      this.#earlier,
      this.#transcript.root,
      session.turns.length === 0 && from === 0 && this.#welcome.root,
    );
    fill(this.#title, session.title || t("New chat"));
    this.#history.href = `#/history?session=${session.id}`;
    this.#update(session);
  }

  /** Gives the first event of the latest turns that are not shown yet. */
  #takePage() {
    const page = this.#unloaded.slice(-PAGE);
    this.#unloaded = this.#unloaded.slice(0, -PAGE);
    this.#earlier.hidden = this.#unloaded.length === 0;
    this.#earlier.textContent = t("Show earlier ({turns})", { turns: count(this.#unloaded.length, "turn") });
    return page.at(0)?.event;
  }

  async #loadEarlier() {
    const [id, from, to] = [this.#id, this.#unloaded.slice(-PAGE)[0].event, this.#range.from];
    const older = new Transcript(this.#actions);
    await readEvents(id, `from=${from}&to=${to}`, { event: (it) => older.apply(it) });
    if (id !== this.#id || to !== this.#range.from) return;
    const below = this.#scroller.scrollHeight - this.#scroller.scrollTop;
    this.#range.from = this.#takePage() ?? from;
    this.#transcript.root.prepend(...older.root.children);
    this.#scroller.scrollTop = this.#scroller.scrollHeight - below;
  }

  /** Goes on from the last event that was shown, for as long as the tab is. */
  async #follow() {
    this.hide();
    const { signal } = (this.#following = new AbortController());
    /** @type {import("./api.js").Listener} */
    const listener = {
      event: (event, index) => {
        this.#range.to = index + 1;
        this.#transcript.apply(event);
        if (event.type === "turn_started") this.#started();
        if (CHANGING.includes(event.type)) this.#changed();
        // The turns that come before it have to be loaded.
        if (event.type === "rewound" && this.#unloaded.length > 0 && !this.#transcript.root.querySelector("article"))
          this.#reopen();
      },
      tail: (blocks) => this.#transcript.setTail(blocks),
      state: (state) => this.#update(state),
    };
    while (this.#id && !signal.aborted) {
      const error = await readEvents(this.#id, `from=${this.#range.to}`, listener, signal).catch((it) => it);
      if (signal.aborted) return;
      if (error instanceof ApiError && ["stale", "not_found"].includes(error.code)) return this.#reopen();
      fill(this.#activity, error instanceof ApiError ? error.message : t("Connecting again…")).className =
        "activity error";
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }

  #started() {
    this.#welcome.root.remove();
    if (this.#isNew) this.#composer.rename(draftKey(this.#id));
    this.#isNew = false;
  }

  #changed() {
    this.#reviews?.refresh();
    if (this.#state) host.update?.(this.#id, this.#state);
  }

  #reopen() {
    const [id, text] = [this.#id, this.#composer.text];
    this.hide();
    this.#id = "";
    return attempt(() => this.show([id]).then(() => (this.#composer.text ||= text)));
  }

  /** @param {SessionState} state */
  #update(state) {
    const was = this.#state;
    if (state.running !== was?.running || state.ask?.id !== was.ask?.id) attempt(() => this.#listSessions());
    this.#state = state;
    this.root.classList.toggle("running", state.running);
    fill(this.#activity, state.running && !state.ask && t("Working…")).className = "activity";
    this.#composer.setRunning(state.running);
    this.#welcome.setOptions(state.options);
    this.#options.update(this.#id, state);
    this.#asks.show(state.ask, this.#composer.text === "" && document.hasFocus());
    this.#reviews?.update(state);
    host.update?.(this.#id, state);
  }

  async #listSessions() {
    const own = await this.#sessions.load(this.#id);
    if (own?.id === this.#id) fill(this.#title, own.title);
  }

  /**
   * @template T
   * @param {string} route
   * @param {object} [body]
   * @returns {Promise<T>}
   */
  #post(route, body) {
    return api("POST", `sessions/${this.#id}/${route}`, body);
  }

  /**
   * @param {string} text
   * @param {Upload[]} attachments
   */
  async #send(text, attachments) {
    // It had failed to open, as with broken settings.
    if (!this.#id) await this.show([]);
    dispatchEvent(new Event("settings"));
    if (text.trim() === "/clear") {
      /** @type {Session} */
      const { id } = await api("POST", "sessions", this.#state?.options);
      return void (location.hash = `#/chat/${id}`);
    }
    if (text.trim() === "/help") return this.#help();
    this.#staysAtEnd = true;
    /** @type {{result: string, text: string, session: string}} */
    const sent = await this.#post("messages", { text, attachments });
    if (sent.result !== "command") return this.#listSessions().catch(() => {});
    if (sent.session !== this.#id) await this.show([sent.session]);
    this.#say(text, sent.text);
  }

  async #help() {
    const completions = await complete("/");
    const keys = t("Enter sends, and Shift+Enter starts a line. Esc stops a turn. Alt+Y and Alt+N answer an approval.");
    this.#say("/help", [...completions.map((it) => `${it.text.padEnd(12)} ${it.description}`), "", keys].join("\n"));
  }

  /**
   * @param {string} command
   * @param {string} text
   */
  #say(command, text) {
    this.#welcome.root.remove();
    this.#transcript.root.append(h("div", "card said", h("div", "bar path", command), h("pre", "text", text)));
  }

  /**
   * If it cannot be sent, it goes into the box.
   * @param {string} text
   * @param {Upload[]} files
   */
  async #sendOrKeep(text, files) {
    await this.#send(text, files).catch((error) => {
      this.#composer.prepend(text, files);
      throw error;
    });
  }

  /**
   * @param {number} turn
   * @param {UserMessage} message
   * @param {boolean} hasActed
   */
  async #retry(turn, message, hasActed) {
    this.#composer.focus();
    if (!hasActed) await this.#post("rewind", { turn, keep_files: true });
    await this.#sendOrKeep(message.input, uploads(message));
  }

  /**
   * @param {number} turn
   * @param {UserMessage} message
   */
  async #rewind(turn, message) {
    const text = t(
      "That turn and all after it are taken back. Your own edits are kept, and /redo brings the rest back.",
    );
    const choices = [t("Cancel"), t("Conversation only"), t("Files and conversation")];
    const choice = await modal(t("Rewind to just before turn {turn}", { turn }), h("p", {}, text), choices);
    if (choice === choices[0]) return;
    /** @type {{files: string[], kept: string[], commands: string[], unconfined: string[]}} */
    const { files, kept, commands, unconfined } = await this.#post("rewind", {
      turn,
      keep_files: choice === choices[1],
    });
    const lines = [
      files.length > 0 ? t("As they were then: {files}", { files: files.join(", ") }) : t("No file was changed."),
      ...kept.map((what) => t("Not taken back: {what}", { what })),
      ...commands.map((what) => t("Not undone: {what}", { what })),
      ...unconfined.map((what) => t("Undone only inside the workspace: {what}", { what })),
    ];
    this.#say(t("Back to just before turn {turn}", { turn }), lines.join("\n"));
    this.#composer.prepend(message.input, uploads(message));
    this.#composer.focus();
  }
}

/**
 * A message's attachments, but for the workspace's files, which its markers bring anew.
 * @param {UserMessage} message
 * @returns {Upload[]}
 */
function uploads({ attachments = [] }) {
  const own = attachments.filter((it) => !it.source);
  return own.map(({ name, text, image }) => (image ? { name, base64: image.base64 } : { name, text }));
}
