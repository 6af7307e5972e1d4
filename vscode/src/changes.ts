// The agent's changes in the editor's own diff view: those that wait for approval, and those that wait for review.

import { posix } from "node:path";
import * as vscode from "vscode";

import type { Agent } from "./agent";
import { t } from "./language";
import type { State } from "./messages";

export const SCHEME = "oriel-change";

/** One side of one file's change. It is the query of that side's address. */
interface Side {
  session: string;
  path: string;
  ask?: string;
  side: "before" | "after";
}

interface Review {
  path: string;
  hunks: string[];
}

const uriOf = (side: Side) =>
  vscode.Uri.from({ scheme: SCHEME, path: posix.join("/", side.path), query: JSON.stringify(side) });
const sideOf = (uri: vscode.Uri) => JSON.parse(uri.query) as Side;

export class Changes implements vscode.TextDocumentContentProvider, vscode.CodeLensProvider {
  readonly #changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.#changed.event;
  readonly #lensesChanged = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.#lensesChanged.event;
  #session = "";
  #ask: State["ask"] = null;
  /** For each file of that approval that the user has decided on, whether it is accepted. */
  readonly #verdicts = new Map<string, boolean>();

  constructor(private readonly agent: Agent) {}

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const side = sideOf(uri);
    return (await this.#sides(side))[side.side];
  }

  /** Each hunk under review has its own two buttons. */
  async provideCodeLenses({ uri }: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const { session, path, ask, side } = sideOf(uri);
    const reviews = side === "after" && !ask ? await this.#reviews(session) : [];
    return (reviews.find((it) => it.path === path)?.hunks ?? []).flatMap((hunk) => {
      const [head, ...lines] = hunk.split("\n");
      const line = Number(/ \+(\d+)/.exec(head)?.[1] ?? 1) - 1 + lines.findIndex((it) => !it.startsWith(" "));
      const range = new vscode.Range(Math.max(line, 0), 0, Math.max(line, 0), 0);
      const lens = (title: string, accept: boolean) =>
        new vscode.CodeLens(range, { title, command: "oriel.settle", arguments: [uri, accept, hunk] });
      return [lens(t("Accept hunk"), true), lens(t("Reject hunk"), false)];
    });
  }

  async show(path: string, ask?: string, preserveFocus = false): Promise<void> {
    const [before, after] = (["before", "after"] as const).map((side) => ({ session: this.#session, path, ask, side }));
    // It fails here, with its reason, if the file is no text.
    await this.#sides(after);
    const title = t(ask ? "{name} (proposed)" : "{name} (to review)", { name: posix.basename(path) });
    await vscode.commands.executeCommand("vscode.diff", uriOf(before), uriOf(after), title, { preserveFocus });
  }

  /** Opens what has come to wait for approval, and closes what is settled. */
  async update(session: string, { ask }: State): Promise<void> {
    const isNew = ask?.id !== this.#ask?.id;
    [this.#session, this.#ask] = [session, ask];
    if (isNew) this.#verdicts.clear();
    // The chat shows it too, also when it cannot be shown here.
    if (isNew && ask?.files?.length) await this.show(ask.files[0].path, ask.id, true).catch(() => {});
    await this.#refresh().catch(() => {});
  }

  /** Accepts or rejects the file at `uri`, or one hunk of it. */
  async settle(uri: vscode.Uri, accept: boolean, hunk?: string): Promise<void> {
    const { session, path, ask } = sideOf(uri);
    if (!ask) {
      await this.agent.api("POST", `sessions/${session}/reviews`, { accept, path, hunk });
      return this.#refresh();
    }
    const paths = (ask === this.#ask?.id && this.#ask.files?.map((it) => it.path)) || [path];
    this.#verdicts.set(path, accept);
    const next = paths.find((it) => !this.#verdicts.has(it));
    if (next) return this.show(next, ask);
    const files = paths.filter((it) => this.#verdicts.get(it));
    const answer =
      files.length === 0
        ? { answer: "reject" }
        : { answer: "once", files: files.length < paths.length ? files : undefined };
    await this.agent.api("POST", `sessions/${session}/answers`, { ask, ...answer });
  }

  async #refresh(): Promise<void> {
    for (const tab of vscode.window.tabGroups.all.flatMap((group) => group.tabs)) {
      if (!(tab.input instanceof vscode.TabInputTextDiff) || tab.input.modified.scheme !== SCHEME) continue;
      const { session, path, ask } = sideOf(tab.input.modified);
      const waits = ask ? ask === this.#ask?.id : (await this.#reviews(session)).some((it) => it.path === path);
      if (!waits) await vscode.window.tabGroups.close(tab, true);
      else if (!ask) [tab.input.original, tab.input.modified].forEach((uri) => this.#changed.fire(uri));
    }
    this.#lensesChanged.fire();
  }

  #sides({ session, path, ask }: Side): Promise<{ before: string; after: string }> {
    const query = new URLSearchParams(ask ? { path, ask } : { path });
    return this.agent.api("GET", `sessions/${session}/sides?${query.toString()}`);
  }

  async #reviews(session: string): Promise<Review[]> {
    return (await this.agent.api<{ reviews: Review[] }>("GET", `sessions/${session}/reviews`)).reviews;
  }
}
