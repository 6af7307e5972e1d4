// Puts the parts together. The agent's logic is all in the `oriel` program.

import * as vscode from "vscode";

import { aboutOutput, aboutProblem, aboutSelection, fixes } from "./actions";
import { Agent } from "./agent";
import { startBridge } from "./bridge";
import { Changes, SCHEME } from "./changes";
import { Editor } from "./editor";
import { Completions, InlineEdits } from "./inline";
import { Log, reason } from "./log";
import { Sidebar } from "./sidebar";

const TEXTS = [{ scheme: "file" }, { scheme: "untitled" }];

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = new Log();
  const editor = new Editor();
  const agent = new Agent(log, (method, params) => editor.answer(method, params));
  const changes = new Changes(agent);
  const edits = new InlineEdits(agent);
  const sidebar = new Sidebar(vscode.Uri.joinPath(context.extensionUri, "dist"), agent, changes);

  const restart = () => {
    agent.restart();
    sidebar.reload();
  };
  const settleFile =
    (accept: boolean) =>
    (uri = vscode.window.activeTextEditor?.document.uri) =>
      uri?.scheme === SCHEME && changes.settle(uri, accept);
  const commands: Record<string, (...given: never[]) => unknown> = {
    open: () => sidebar.open(),
    newChat: () => sidebar.open({ type: "new" }),
    sendSelection: () => {
      const active = vscode.window.activeTextEditor;
      if (active) editor.markSent(active.selection);
      return active && sidebar.open(aboutSelection(active));
    },
    fix: (uri: vscode.Uri, problem: vscode.Diagnostic) => sidebar.open(aboutProblem(uri, problem)),
    explainOutput: async () => sidebar.open(await aboutOutput()),
    edit: () => vscode.window.activeTextEditor && edits.edit(vscode.window.activeTextEditor),
    acceptEdit: () => edits.settle(true),
    rejectEdit: () => edits.settle(false),
    acceptFile: settleFile(true),
    rejectFile: settleFile(false),
    settle: (uri: vscode.Uri, accept: boolean, hunk: string) => changes.settle(uri, accept, hunk),
    restart,
    showLog: () => log.show(),
  };
  for (const [name, run] of Object.entries(commands)) {
    const showingErrors = async (...given: never[]) => {
      try {
        await run(...given);
      } catch (error) {
        void vscode.window.showErrorMessage(`Oriel: ${reason(error)}`);
      }
    };
    context.subscriptions.push(vscode.commands.registerCommand(`oriel.${name}`, showingErrors));
  }

  context.subscriptions.push(
    log,
    editor,
    agent,
    edits,
    vscode.window.registerWebviewViewProvider("oriel.chat", sidebar, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, changes),
    vscode.languages.registerCodeLensProvider({ scheme: SCHEME }, changes),
    vscode.languages.registerCodeLensProvider(TEXTS, edits),
    vscode.languages.registerInlineCompletionItemProvider(TEXTS, new Completions(agent, log)),
    vscode.languages.registerCodeActionsProvider({ scheme: "file" }, fixes),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("oriel.path")) restart();
      else if (event.affectsConfiguration("oriel.language")) sidebar.reload();
    }),
  );
  context.subscriptions.push(await startBridge(context, editor));
}
