// The message box, with its attachments.

import { attempt, button, fill, h } from "./dom.js";
import { t } from "./language.js";
import { Menu } from "./menu.js";
import { keep, keepFiles, kept, keptFiles } from "./storage.js";

const MAX_FILE_BYTES = 24 << 20;

export class Composer {
  #box = h("textarea", { rows: 1, ariaLabel: t("Message") });
  #menu = new Menu(this.#box);
  #chips = h("div", "chips");
  #send = button(t("Send"), () => this.#submit(), { className: "primary", title: "Enter" });
  /** @type {Upload[]} */
  #files = [];
  #key = "";
  #loading = Promise.resolve();
  #actions;
  #stop;

  /**
   * @param {HTMLElement} options
   * @param {{send: (text: string, files: Upload[]) => Promise<void>, stop: () => Promise<unknown>}} actions
   */
  constructor(options, actions) {
    this.#actions = actions;
    this.#stop = button(t("Stop"), actions.stop, { title: "Esc" });
    const picker = h("input", { type: "file", multiple: true, hidden: true });
    picker.onchange = () => this.#attach(picker.files).finally(() => (picker.value = ""));
    const label = t("Attach files");
    const attach = button("+", () => picker.click(), { className: "quiet icon", title: label, ariaLabel: label });
    const bar = h("div", "bar", options, attach, h("span", "send", this.#stop, this.#send));
    this.root = h("div", "composer", this.#menu.root, this.#chips, this.#box, bar, picker);

    this.#box.addEventListener("input", () => this.#changed());
    this.#box.onkeydown = (event) => {
      const sends = event.key === "Enter" && !event.shiftKey;
      // Safari ends a composition before it tells of the key that ended it.
      if (event.isComposing || event.keyCode === 229) return;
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
    if (this.#key) keep(this.#key, this.text || null);
    this.#box.style.height = "auto";
    this.#box.style.height = this.text ? `${this.#box.scrollHeight}px` : "";
  }

  /**
   * Shows the draft that is kept under `key`.
   * @param {string} key
   */
  enter(key) {
    if (key === this.#key) return;
    // What was typed before the first session had opened.
    const [text, files] = this.#key ? ["", []] : [this.text, this.#files];
    this.#key = key;
    this.text = [kept(key), text].filter(Boolean).join("\n");
    this.#showFiles(files);
    this.#loading = keptFiles(key).then(
      (kept) => void (key === this.#key && this.#setFiles([...kept, ...this.#files])),
    );
  }

  /**
   * Keeps the draft under another key from now on.
   * @param {string} key
   */
  rename(key) {
    keep(this.#key, null);
    keepFiles(this.#key, []);
    this.#key = key;
    this.prepend("", []);
  }

  /**
   * Puts a message before whatever the box holds.
   * @param {string} text
   * @param {Upload[]} files
   */
  prepend(text, files) {
    this.text = [text, this.text].filter(Boolean).join("\n");
    this.#setFiles([...files, ...this.#files]);
  }

  focus() {
    this.#box.focus();
  }

  /** @param {boolean} running */
  setRunning(running) {
    this.#stop.hidden = !running;
    this.#send.textContent = running ? t("Steer") : t("Send");
    this.#box.placeholder = running ? t("Type to steer") : t("Ask anything, or type @ or /");
  }

  /** @param {FileList | null | undefined} files */
  #attach(files) {
    return attempt(async () => {
      for (const file of Array.from(files ?? [])) {
        if (file.size > MAX_FILE_BYTES)
          throw new Error(t("{name} is over 24 MiB. Name it with @ instead.", { name: file.name }));
        const upload = { name: file.name, base64: await base64(file) };
        this.#setFiles([...this.#files, upload]);
      }
    });
  }

  /** @param {Upload[]} files */
  #setFiles(files) {
    if (this.#key) keepFiles(this.#key, files);
    this.#showFiles(files);
  }

  /** @param {Upload[]} files */
  #showFiles(files) {
    this.#files = files;
    /** @param {Upload} file */
    const chip = (file) =>
      button(`${file.name} ×`, () => this.#setFiles(files.filter((it) => it !== file)), {
        className: "small",
        ariaLabel: t("Remove {name}", { name: file.name }),
      });
    fill(this.#chips, files.map(chip));
  }

  async #submit() {
    await this.#loading;
    const [text, files] = [this.text, this.#files];
    if (!text.trim() && files.length === 0) return;
    this.text = "";
    this.#setFiles([]);
    this.#menu.close();
    this.focus();
    await this.#actions.send(text, files).catch((error) => {
      this.prepend(text, files);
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
    reader.onerror = () => reject(new Error(t("{name} cannot be read. Is it a folder?", { name: file.name })));
  });
}
