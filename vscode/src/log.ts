// The log, without what a user would not want in a bug report.

import { homedir } from "node:os";
import * as vscode from "vscode";

export class Log implements vscode.Disposable {
  readonly #channel = vscode.window.createOutputChannel("Oriel", { log: true });

  write(text: string): void {
    const folders = (vscode.workspace.workspaceFolders ?? []).map((it) => it.uri.fsPath);
    const inWorkspace = folders.reduce((text, folder) => text.replaceAll(folder, "[workspace]"), text);
    this.#channel.info(inWorkspace.replaceAll(homedir(), "~").replace(/token=[\w-]+/g, "token=[hidden]"));
  }

  show(): void {
    this.#channel.show();
  }

  dispose(): void {
    this.#channel.dispose();
  }
}

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
