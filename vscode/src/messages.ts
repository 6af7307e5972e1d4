// What the sidebar and the extension say to each other. The sidebar has no network of its own.

export type Upload = { name: string; text: string };

/** The part of a session's state that the extension acts on. */
export interface State {
  ask: { id: string; files?: { path: string }[] } | null;
}

export type FromView =
  | { type: "ready" }
  | { type: "fetch"; id: number; path: string; method: string; body?: string }
  | { type: "abort"; id: number }
  | { type: "state"; session: string; state: State }
  | { type: "diff"; path: string; ask?: string };

export type ToView =
  | { type: "response"; id: number; status: number }
  | { type: "chunk"; id: number; text: string }
  | { type: "end"; id: number; error?: string }
  | { type: "compose"; text: string; files: Upload[]; sends: boolean }
  | { type: "new" };
