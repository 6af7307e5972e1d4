// The message box, with its attachments.

import { attempt, button, draft, fill, h, keepDraft } from "./dom.js";
import { Menu } from "./menu.js";

const MAX_FILE_BYTES = 24 << 20;

export class Composer {
  #box = h("textarea", { rows: 1, ariaLabel: "Message" });
  #menu = new Menu(this.#box);
  #chips = h("div", "chips");
  #send = button("Send", () => this.#submit(), { className: "primary", title: "Enter" });
  /** @type {Upload[]} */
  #files = [];
  /** @type {Map<string, Upload[]>} */
  #filesOf = new Map();
  #key = "";
  #actions;
  #stop;

  /**
   * @param {HTMLElement} options
   * @param {{send: (text: string, files: Upload[]) => Promise<void>, stop: () => Promise<unknown>}} actions
   */
  constructor(options, actions) {
    this.#actions = actions;
    this.#stop = button("Stop", actions.stop, { title: "Esc" });
    const picker = h("input", { type: "file", multiple: true, hidden: true });
    picker.onchange = () => this.#attach(picker.files).finally(() => (picker.value = ""));
    const label = "Attach files";
    const attach = button("+", () => picker.click(), { className: "quiet icon", title: label, ariaLabel: label });
    const bar = h("div", "bar", options, attach, h("span", "send", this.#stop, this.#send));
    this.root = h("div", "composer", this.#menu.root, this.#chips, this.#box, bar, picker);

    this.#box.addEventListener("input", () => this.#changed());
    this.#box.onkeydown = (event) => {
      const sends = event.key === "Enter" && !event.shiftKey;
      if (event.isComposing) return;
      if (this.#menu.key(event)) event.preventDefault();
      else if (sends) attempt(() => this.#submit());
      if (sends) event.preventDefault();
    };
    this.#box.onpaste = ({ clipboardData: data }) =>
      data?.types.includes("text/plain") || void this.#attach(data?.files);
    this.root.ondragover = (event) => event.preventDefault();
    this.root.ondrop = (event) => {
      if (event.dataTransfer?.files.length) event.preventDefault();
      this.#attach(event.dataTransfer?.files);
    };
    this.setRunning(false);
  }

  get text() {
    return this.#box.value;
  }

  set text(text) {
    this.#box.value = text;
    this.#changed();
  }

  #changed() {
    keepDraft(this.#key, this.text || null);
    this.#box.style.height = "auto";
    this.#box.style.height = this.text ? `${this.#box.scrollHeight}px` : "";
  }

  /**
   * Each session has its own draft.
   * @param {string} session
   */
  enter(session) {
    // What was typed before the first session had opened.
    const early = this.#key ? "" : this.text;
    this.#filesOf.set(this.#key, this.#files);
    this.#key = `message ${session}`;
    this.#setFiles(this.#filesOf.get(this.#key) ?? []);
    this.text = draft(this.#key) ?? early;
    this.focus();
  }

  focus() {
    this.#box.focus();
  }

  /** @param {boolean} running */
  setRunning(running, isAsked = false) {
    this.#stop.hidden = !running;
    this.#send.textContent = running && !isAsked ? "Steer" : "Send";
    this.#box.placeholder = isAsked ? "Type your answer" : running ? "Type to steer" : "Ask anything, or type @ or /";
  }

  /** @param {FileList | null | undefined} files */
  #attach(files) {
    return attempt(async () => {
      for (const file of Array.from(files ?? [])) {
        if (file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is over 24 MiB. Name it with @ instead.`);
        const upload = { name: file.name, base64: await base64(file) };
        this.#setFiles([...this.#files, upload]);
      }
    });
  }

  /** @param {Upload[]} files */
  #setFiles(files) {
    this.#files = files;
    /** @param {Upload} file */
    const chip = (file) =>
      button(`${file.name} ×`, () => this.#setFiles(files.filter((it) => it !== file)), {
        className: "small",
        ariaLabel: `Remove ${file.name}`,
      });
    fill(this.#chips, files.map(chip));
  }

  async #submit() {
    const [text, files] = [this.text, this.#files];
    if (!text.trim() && files.length === 0) return;
    this.text = "";
    this.#setFiles([]);
    this.#menu.close();
    this.focus();
    await this.#actions.send(text, files).catch((error) => {
      this.text = [text, this.text].filter(Boolean).join("\n");
      this.#setFiles([...files, ...this.#files]);
      throw error;
    });
  }
}

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function base64(file) {
  const reader = new FileReader();
  reader.readAsDataURL(file);
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Is it a folder?`));
  });
}
