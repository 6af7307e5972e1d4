// The chat in the activity bar. It is the page of `oriel serve`, whose requests go through here.

import * as vscode from "vscode";

import type { Agent } from "./agent";
import type { Changes } from "./changes";
import { language } from "./language";
import { reason } from "./log";
import type { FromView, ToView } from "./messages";

export class Sidebar implements vscode.WebviewViewProvider {
  #webview: vscode.Webview | undefined;
  /** What is for the page, until that is ready. */
  #waiting: ToView[] | undefined = [];
  readonly #requests = new Map<number, AbortController>();

  constructor(
    private readonly files: vscode.Uri,
    private readonly agent: Agent,
    private readonly changes: Changes,
  ) {}

  resolveWebviewView(view: vscode.WebviewView): void {
    this.#webview = view.webview;
    view.webview.options = { enableScripts: true, localResourceRoots: [this.files] };
    view.webview.onDidReceiveMessage((message: FromView) => this.#receive(message));
    view.onDidDispose(() => {
      this.#webview = undefined;
      this.reload();
    });
    this.reload();
  }

  reload(): void {
    this.#waiting ??= [];
    this.#requests.forEach((request) => request.abort());
    if (!this.#webview) return;
    const webview = this.#webview;
    const file = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(this.files, name)).toString();
    const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}; img-src data:`;
    // The same text again would not load it anew.
    webview.html = `<!doctype html>
      <html data-language="${language()}" data-time="${Date.now()}">
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content="${policy}" />
        <link rel="stylesheet" href="${file("view.css")}" />
        <body><script type="module" src="${file("view.js")}"></script></body>
      </html>`;
  }

  /** Shows the chat, and hands it `message`. */
  async open(message?: ToView): Promise<void> {
    await vscode.commands.executeCommand("oriel.chat.focus");
    if (message && this.#waiting) this.#waiting.push(message);
    else if (message) this.#post(message);
  }

  #post(message: ToView): void {
    void this.#webview?.postMessage(message);
  }

  async #receive(message: FromView): Promise<void> {
    switch (message.type) {
      case "ready":
        this.#waiting?.forEach((it) => this.#post(it));
        this.#waiting = undefined;
        return;
      case "fetch":
        return this.#fetch(message);
      case "abort":
        return this.#requests.get(message.id)?.abort();
      case "state":
        return this.changes.update(message.session, message.state);
      case "diff":
        return this.changes
          .show(message.path, message.ask)
          .catch((it) => void vscode.window.showErrorMessage(reason(it)));
    }
  }

  async #fetch({ id, method, path, body }: FromView & { type: "fetch" }): Promise<void> {
    const request = new AbortController();
    this.#requests.set(id, request);
    let error;
    try {
      const response = await this.agent.request(method, path, body, request.signal);
      this.#post({ type: "response", id, status: response.statusCode ?? 500 });
      for await (const text of response.setEncoding("utf8")) this.#post({ type: "chunk", id, text: text as string });
    } catch (failure) {
      error = reason(failure);
    }
    if (this.#requests.get(id) === request) this.#requests.delete(id);
    if (!request.signal.aborted) this.#post({ type: "end", id, error });
  }
}
