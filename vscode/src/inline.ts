// Completions and edits in the text itself.

import * as vscode from "vscode";

import type { Agent } from "./agent";
import { t } from "./language";
import { type Log, reason } from "./log";

const MAX_COMPLETED_CHARACTERS = 1 << 20;

function place(document: vscode.TextDocument, range: vscode.Range): object {
  const text = document.getText();
  return {
    path: document.isUntitled ? undefined : document.uri.fsPath,
    language: document.languageId,
    before: text.slice(0, document.offsetAt(range.start)),
    selected: document.getText(range),
    after: text.slice(document.offsetAt(range.end)),
  };
}

function signal(token: vscode.CancellationToken): AbortSignal {
  const controller = new AbortController();
  token.onCancellationRequested(() => controller.abort());
  return controller.signal;
}

export class Completions implements vscode.InlineCompletionItemProvider {
  #told = "";

  constructor(
    private readonly agent: Agent,
    private readonly log: Log,
  ) {}

  async provideInlineCompletionItems(
    document: vscode.TextDocument,
    position: vscode.Position,
    _: vscode.InlineCompletionContext,
    token: vscode.CancellationToken,
  ): Promise<vscode.InlineCompletionItem[]> {
    const isOn = vscode.workspace.getConfiguration("oriel").get("completion", false);
    if (!isOn || document.getText().length > MAX_COMPLETED_CHARACTERS) return [];
    const cursor = new vscode.Range(position, position);
    try {
      const { text } = await this.agent.api<{ text: string | null }>(
        "POST",
        "inline/completion",
        place(document, cursor),
        signal(token),
      );
      return text ? [new vscode.InlineCompletionItem(text, cursor)] : [];
    } catch (error) {
      // It would fail again at each keystroke.
      if (token.isCancellationRequested || this.#told === reason(error)) return [];
      this.log.write((this.#told = reason(error)));
      void vscode.window.showWarningMessage(`Oriel: ${this.#told}`);
      return [];
    }
  }
}

/** An edit that stands in the text, and can still be rejected. */
interface Proposal {
  document: vscode.TextDocument;
  offset: number;
  length: number;
  original: string;
}

export class InlineEdits implements vscode.CodeLensProvider, vscode.Disposable {
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.#changed.event;
  readonly #mark = vscode.window.createTextEditorDecorationType({
    backgroundColor: new vscode.ThemeColor("diffEditor.insertedTextBackground"),
  });
  readonly #listeners = [
    vscode.workspace.onDidChangeTextDocument((event) => this.#follow(event)),
    vscode.window.onDidChangeVisibleTextEditors(() => this.#draw()),
    vscode.window.onDidChangeActiveTextEditor(() => this.#draw()),
  ];
  #proposal: Proposal | undefined;

  constructor(private readonly agent: Agent) {}

  async edit({ document, selection }: vscode.TextEditor): Promise<void> {
    const [original, offset] = [document.getText(selection), document.offsetAt(selection.start)];
    const [asked, head] = [place(document, selection), document.getText().slice(0, offset) + original];
    const request = await vscode.window.showInputBox({ prompt: t("What should change?"), ignoreFocusOut: true });
    if (!request?.trim()) return;
    const options = {
      location: vscode.ProgressLocation.Notification,
      title: t("Oriel is editing…"),
      cancellable: true,
    };
    const answer = await vscode.window.withProgress(options, (_, token) =>
      this.agent.api<{ text: string }>("POST", "inline/edit", { ...asked, request }, signal(token)).catch((error) => {
        if (!token.isCancellationRequested) throw error;
      }),
    );
    if (!answer) return;
    if (!document.getText().startsWith(head) || !(await replace(document, selection, answer.text))) {
      void vscode.window.showWarningMessage(t("The selection has changed meanwhile, so the edit is opened beside it."));
      const beside = await vscode.workspace.openTextDocument({ content: answer.text, language: document.languageId });
      return void (await vscode.window.showTextDocument(beside, vscode.ViewColumn.Beside));
    }
    this.#proposal = { document, offset, length: answer.text.length, original };
    this.#draw();
  }

  async settle(accept: boolean): Promise<void> {
    const proposal = this.#proposal;
    this.#proposal = undefined;
    this.#draw();
    if (proposal && !accept) await replace(proposal.document, rangeOf(proposal), proposal.original);
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    if (this.#proposal?.document !== document) return [];
    const range = rangeOf(this.#proposal);
    return [
      new vscode.CodeLens(range, { title: t("Accept"), command: "oriel.acceptEdit" }),
      new vscode.CodeLens(range, { title: t("Reject"), command: "oriel.rejectEdit" }),
    ];
  }

  /** Typing inside it accepts it, since a rejection would then take the user's own work too. */
  #follow({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    const proposal = this.#proposal;
    if (proposal?.document !== document) return;
    for (const { rangeOffset, rangeLength, text } of contentChanges) {
      if (rangeOffset + rangeLength <= proposal.offset) proposal.offset += text.length - rangeLength;
      else if (rangeOffset < proposal.offset + proposal.length) this.#proposal = undefined;
    }
    this.#draw();
  }

  #draw(): void {
    const proposal = this.#proposal;
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      const hoverMessage = new vscode.MarkdownString().appendCodeblock(proposal?.original ?? "", document.languageId);
      editor.setDecorations(
        this.#mark,
        proposal?.document === document ? [{ range: rangeOf(proposal), hoverMessage }] : [],
      );
    }
    const isInView = proposal !== undefined && proposal.document === vscode.window.activeTextEditor?.document;
    void vscode.commands.executeCommand("setContext", "oriel.hasProposal", isInView);
    this.#changed.fire();
  }

  dispose(): void {
    [this.#mark, ...this.#listeners].forEach((it) => void it.dispose());
  }
}

function rangeOf({ document, offset, length }: Proposal): vscode.Range {
  return new vscode.Range(document.positionAt(offset), document.positionAt(offset + length));
}

function replace(document: vscode.TextDocument, range: vscode.Range, text: string): Thenable<boolean> {
  const edit = new vscode.WorkspaceEdit();
  edit.replace(document.uri, range, text);
  return vscode.workspace.applyEdit(edit);
}
