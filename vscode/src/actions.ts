// Ways into the chat: from a selection, a problem, or a terminal's output.

import * as vscode from "vscode";

import { t } from "./language";
import type { ToView } from "./messages";

export function aboutSelection({ document, selection }: vscode.TextEditor): ToView {
  if (selection.isEmpty) throw new Error(t("Select some text first."));
  const { start, end } = selection;
  const last = end.character === 0 ? end.line : end.line + 1;
  const name = `${vscode.workspace.asRelativePath(document.uri)}:${start.line + 1}-${last}`;
  return { type: "compose", text: "", files: [{ name, text: document.getText(selection) }], sends: false };
}

export function aboutProblem(uri: vscode.Uri, { range, message }: vscode.Diagnostic): ToView {
  const place = `${vscode.workspace.asRelativePath(uri)}:${range.start.line + 1}`;
  // As code, the message cannot hold a marker that attaches a file or names a tool.
  const quoted = `\`${message.replaceAll("`", "'").replace(/\s+/g, " ")}\``;
  const text = t("Fix this problem in {place}: {message}", { place, message: quoted });
  return { type: "compose", text, files: [], sends: true };
}

/** The clipboard is the only way to a terminal's selection. */
export async function aboutOutput(): Promise<ToView> {
  const { clipboard } = vscode.env;
  const kept = await clipboard.readText();
  await clipboard.writeText("");
  await vscode.commands.executeCommand("workbench.action.terminal.copySelection");
  const output = await clipboard.readText();
  await clipboard.writeText(kept);
  if (!output.trim()) throw new Error(t("Select some of the terminal's output first."));
  const text = t("Explain this terminal output, and what to do about it.");
  return { type: "compose", text, files: [{ name: "terminal", text: output }], sends: true };
}

export const fixes: vscode.CodeActionProvider = {
  provideCodeActions({ uri }, _, { diagnostics }) {
    const worst = diagnostics.toSorted((a, b) => a.severity - b.severity)[0];
    if (!worst || worst.severity > vscode.DiagnosticSeverity.Warning) return [];
    const action = new vscode.CodeAction(t("Fix this with Oriel"), vscode.CodeActionKind.QuickFix);
    action.command = { title: action.title, command: "oriel.fix", arguments: [uri, worst] };
    return [action];
  },
};
