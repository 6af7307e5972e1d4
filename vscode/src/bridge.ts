// Lets `oriel` in the integrated terminal see the selection: a WebSocket on loopback, announced by a lock file.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import * as vscode from "vscode";
import { WebSocketServer } from "ws";

import { type Editor, openFiles } from "./editor";

interface Request {
  id?: number;
  params?: { name?: string };
}

export async function startBridge(context: vscode.ExtensionContext, editor: Editor): Promise<vscode.Disposable> {
  const authToken = randomBytes(16).toString("hex");
  const verifyClient = ({ req }: { req: IncomingMessage }) =>
    req.headers["x-claude-code-ide-authorization"] === authToken;
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0, verifyClient, maxPayload: 1 << 16 });
  server.on("connection", (socket) => {
    socket.on("error", () => socket.terminate());
    socket.on("message", (data: Buffer) => {
      const { id, params } = JSON.parse(data.toString()) as Request;
      const text = JSON.stringify(answer(params?.name, editor));
      if (id !== undefined)
        socket.send(JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text }] } }));
    });
  });
  await once(server, "listening");

  const folder = join(context.globalStorageUri.fsPath, "editors");
  const lock = join(folder, `${(server.address() as AddressInfo).port}.lock`);
  const workspaceFolders = (vscode.workspace.workspaceFolders ?? []).map((it) => it.uri.fsPath);
  await mkdir(folder, { recursive: true });
  await writeFile(
    lock,
    JSON.stringify({ authToken, pid: process.pid, workspaceFolders, ideName: vscode.env.appName }),
    { mode: 0o600 },
  );
  context.environmentVariableCollection.replace("ORIEL_EDITORS", folder);
  return new vscode.Disposable(() => {
    server.close();
    rmSync(lock, { force: true });
  });
}

function answer(tool: string | undefined, { active }: Editor): object {
  if (tool === "getOpenEditors") return { tabs: openFiles().map((uri) => ({ fileName: uri.fsPath })) };
  if (tool !== "getLatestSelection" || !active) return { success: false };
  const { start, end, isEmpty } = active.selection;
  const place = ({ line, character }: vscode.Position) => ({ line, character });
  return {
    filePath: active.document.uri.fsPath,
    text: active.document.getText(active.selection),
    selection: { start: place(start), end: place(end), isEmpty },
  };
}
