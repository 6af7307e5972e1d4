// Gives the page the extension in the place of the network.

import { host } from "../../ai-web/page/host.js";
import type { FromView, ToView } from "../src/messages";

declare function acquireVsCodeApi(): {
  postMessage(message: FromView): void;
  getState(): { session: string } | undefined;
  setState(state: { session: string }): void;
};

export const editor = acquireVsCodeApi();
const listeners = new Map<number, (message: ToView) => void>();
// An answer to an earlier load of the page must not be taken for one of ours.
let lastId = Date.now();

host.fetch = (path, { method = "GET", body, signal }) =>
  new Promise((resolve, reject) => {
    const id = ++lastId;
    const stream = new TextEncoderStream();
    const writer = stream.writable.getWriter();
    const end = (error?: string) => {
      listeners.delete(id);
      (error === undefined ? writer.close() : writer.abort(new Error(error))).catch(() => {});
      reject(new Error(error));
    };
    listeners.set(id, (message) => {
      if (message.type === "response") resolve(new Response(stream.readable, { status: message.status }));
      else if (message.type === "chunk") writer.write(message.text).catch(() => {});
      else if (message.type === "end") end(message.error);
    });
    signal?.addEventListener("abort", () => {
      if (listeners.has(id)) editor.postMessage({ type: "abort", id });
      end("aborted");
    });
    editor.postMessage({ type: "fetch", id, path, method, body: typeof body === "string" ? body : undefined });
  });
host.explainsFailures = true;
host.takesFocus = () => document.hasFocus();
host.showDiff = (path, ask) => editor.postMessage({ type: "diff", path, ask });
host.update = (session, state) => {
  editor.setState({ session });
  editor.postMessage({ type: "state", session, state });
};

addEventListener("message", ({ data }: MessageEvent<ToView>) => {
  if (data.type === "compose") void host.compose?.(data.text, data.files, data.sends);
  else if (data.type === "new") location.hash = "#/chat/new";
  else listeners.get(data.id)?.(data);
});

// The editor takes a link to a fragment for one to an element, and would only scroll.
addEventListener(
  "click",
  ({ target }) => {
    const address = target instanceof Element && target.closest("a")?.getAttribute("href");
    if (address && address.startsWith("#/")) location.hash = address;
  },
  true,
);

location.hash = `#/chat/${editor.getState()?.session ?? "new"}`;
