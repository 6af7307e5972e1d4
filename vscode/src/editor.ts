// What the agent asks of the editor: unsaved buffers, saved files, the selection, and problems.

import { realpath, stat } from "node:fs/promises";
import { isAbsolute, relative } from "node:path";
import * as vscode from "vscode";

const MAX_SAVE_MS = 3000;

export class Editor implements vscode.Disposable {
  /** The version of each buffer when the agent last read it. */
  readonly #read = new WeakMap<vscode.TextDocument, number>();
  /** It stays the one that the user means while they type in the chat or a terminal. */
  #last = vscode.window.activeTextEditor;
  #sent: vscode.Selection | undefined;
  readonly #listener = vscode.window.onDidChangeActiveTextEditor((editor) => {
    if (editor?.document.uri.scheme === "file") this.#last = editor;
  });

  /** The files that were saved here, each with the time of its last change just afterwards. */
  readonly #saved = new Map<string, Promise<number | undefined>>();
  readonly #saves = vscode.workspace.onDidSaveTextDocument(({ uri }) => {
    if (uri.scheme === "file") this.#saved.set(uri.fsPath, changeTime(uri.fsPath));
  });

  /** The end of each file's latest save. The disk changes some time before VS Code reports that. */
  readonly #saveEnds = new Map<string, Promise<void>>();
  readonly #saveStarts = vscode.workspace.onWillSaveTextDocument(({ document }) => {
    this.#saveEnds.set(document.uri.toString(), endOfSave(document));
  });

  get active(): vscode.TextEditor | undefined {
    const isUsable = this.#last?.document.uri.scheme === "file" && !this.#last.document.isClosed;
    return isUsable ? this.#last : undefined;
  }

  /** This selection is attached to a message already, so the agent is told only of its cursor. */
  markSent(selection: vscode.Selection): void {
    this.#sent = selection;
  }

  async answer(method: string, { path, text }: Record<string, string>): Promise<unknown> {
    switch (method) {
      case "read":
        return this.#text(path);
      case "write":
        return this.#write(path, text);
      case "selection":
        return this.#selection();
      case "open_files":
        return openFiles().map((uri) => uri.fsPath);
      case "saved_files":
        return this.#savedFiles();
      case "problems":
        return problems(path);
      default:
        throw new Error(`the extension does not know \`${method}\`; update it`);
    }
  }

  async #text(path: string): Promise<string | null> {
    const document = await unsaved(path);
    if (document) this.#read.set(document, document.version);
    return document?.getText() ?? null;
  }

  async #write(path: string, text: string): Promise<boolean> {
    const document = await unsaved(path);
    if (!document) return false;
    const edit = new vscode.WorkspaceEdit();
    edit.replace(document.uri, new vscode.Range(0, 0, document.lineCount, 0), text);
    if (this.#read.get(document) !== document.version || !(await vscode.workspace.applyEdit(edit))) {
      throw new Error("the user has typed in the file meanwhile; read it again");
    }
    // Commands see only what is saved.
    await document.save();
    return true;
  }

  async #savedFiles(): Promise<string[]> {
    await Promise.all(this.#saveEnds.values());
    const found = [];
    for (const [path, time] of this.#saved) {
      const now = await changeTime(path);
      if (now !== undefined && now === (await time)) found.push(await real(vscode.Uri.file(path)));
    }
    return found;
  }

  #selection(): unknown {
    if (!this.active) return null;
    const { document, selection } = this.active;
    const range = this.#sent?.isEqual(selection) ? new vscode.Range(selection.start, selection.start) : selection;
    const place = ({ line, character }: vscode.Position) => [line + 1, character + 1];
    return {
      path: document.uri.fsPath,
      start: place(range.start),
      end: place(range.end),
      text: document.getText(range),
    };
  }

  dispose(): void {
    this.#listener.dispose();
    this.#saves.dispose();
    this.#saveStarts.dispose();
  }
}

export function openFiles(): vscode.Uri[] {
  const inputs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).map((tab) => tab.input);
  return inputs.flatMap((it) => (it instanceof vscode.TabInputText && it.uri.scheme === "file" ? [it.uri] : []));
}

/** The agent's paths have their links resolved. */
function real({ fsPath }: vscode.Uri): Promise<string> {
  return realpath(fsPath).catch(() => fsPath);
}

/** A save that fails is never reported, so this also ends after a while. */
function endOfSave(document: vscode.TextDocument): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      listener.dispose();
      resolve();
    };
    const timer = setTimeout(end, MAX_SAVE_MS);
    const listener = vscode.workspace.onDidSaveTextDocument((saved) => {
      if (saved === document) end();
    });
  });
}

/** Unlike the time of modification, this cannot be kept or set by a command. */
async function changeTime(path: string): Promise<number | undefined> {
  return (await stat(path).catch(() => undefined))?.ctimeMs;
}

/** A saved file is better read from the disk, since a command may just have changed it. */
async function unsaved(path: string): Promise<vscode.TextDocument | undefined> {
  for (const document of vscode.workspace.textDocuments.filter((it) => it.isDirty && it.uri.scheme === "file")) {
    if (relative(path, await real(document.uri)) === "") return document;
  }
  return undefined;
}

/** Those at or below `path`, the errors first. */
async function problems(path: string): Promise<unknown[]> {
  const found = [];
  for (const [uri, all] of vscode.languages.getDiagnostics().filter(([uri]) => uri.scheme === "file")) {
    const below = relative(path, await real(uri));
    if (below.startsWith("..") || isAbsolute(below)) continue;
    for (const { range, severity, message } of all.filter((it) => it.severity <= vscode.DiagnosticSeverity.Warning)) {
      const name = severity === vscode.DiagnosticSeverity.Error ? "error" : "warning";
      found.push({ path: uri.fsPath, line: range.start.line + 1, severity: name, message });
    }
  }
  return found.sort((a, b) => a.severity.localeCompare(b.severity));
}
