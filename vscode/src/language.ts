// The extension's texts in the user's language. The editor's own mechanism could not follow `oriel.language`.

import * as vscode from "vscode";

import { messages as chinese } from "./zh-CN";

export function language(): "en" | "zh-CN" {
  const chosen = vscode.workspace.getConfiguration("oriel").get("language", "auto");
  return /^zh\b/i.test(chosen === "auto" ? vscode.env.language : chosen) ? "zh-CN" : "en";
}

/** Each `{name}` in `text` is filled in from `values`. */
export function t(text: keyof typeof chinese, values: Record<string, string> = {}): string {
  const own = language() === "zh-CN" ? chinese[text] : text;
  return own.replace(/\{(\w+)\}/g, (whole, name: string) => values[name] ?? whole);
}
