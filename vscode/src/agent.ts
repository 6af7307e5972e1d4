// The `oriel serve --editor` process: found, started when it is first needed, and again after a crash.

import { type ChildProcess, spawn } from "node:child_process";
import { constants } from "node:fs";
import { access } from "node:fs/promises";
import { request } from "node:http";
import type { IncomingMessage } from "node:http";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import * as vscode from "vscode";

import { t } from "./language";
import { type Log, reason } from "./log";

/** With so many ends in a minute, it is left stopped until the minute is over. */
const MAX_CRASHES = 4;
const MINUTE = 60_000;

export type Answerer = (method: string, params: Record<string, string>) => Promise<unknown>;

export class Agent implements vscode.Disposable {
  #child: ChildProcess | undefined;
  #address: Promise<URL> | undefined;
  #crashes: number[] = [];
  #lastWords = "";
  #told = "";

  constructor(
    private readonly log: Log,
    private readonly answer: Answerer,
  ) {}

  /** `path` starts with `api/`. The token stays in here. */
  async request(method: string, path: string, body?: string, signal?: AbortSignal): Promise<IncomingMessage> {
    this.#address ??= this.#start().catch((error: unknown) => {
      this.#address = undefined;
      void this.#tell(reason(error));
      throw error;
    });
    const { port, hash } = await this.#address;
    const headers = { authorization: `Bearer ${hash.replace("#token=", "")}`, "content-type": "application/json" };
    // With no agent of the editor's, so that its proxy never sees this.
    const options = { host: "127.0.0.1", port, path: `/${path}`, method, headers, signal, agent: false };
    return new Promise((resolve, reject) => {
      const gone = () => reject(new Error(t("Oriel has stopped, and is starting again.")));
      request(options, resolve).on("error", gone).end(body);
    });
  }

  async api<T>(method: string, path: string, body?: object, signal?: AbortSignal): Promise<T> {
    const response = await this.request(method, `api/${path}`, body && JSON.stringify(body), signal);
    const answer = await json(response);
    if ((response.statusCode ?? 500) < 300) return answer as T;
    throw new Error((answer as { error: { message: string } }).error.message);
  }

  /** The next request starts it anew. */
  restart(): void {
    this.dispose();
    [this.#crashes, this.#told] = [[], ""];
  }

  /** It stores its turns and ends when its input does. */
  dispose(): void {
    this.#child?.stdin?.end();
    [this.#child, this.#address] = [undefined, undefined];
  }

  async #start(): Promise<URL> {
    const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
    if (!cwd) throw new Error(t("Open a folder to use Oriel."));
    this.#crashes = this.#crashes.filter((time) => time > Date.now() - MINUTE);
    if (this.#crashes.length >= MAX_CRASHES) throw this.#failure();
    const program = await findProgram();
    this.log.write(`Starting ${program} in ${cwd}`);
    const child = (this.#child = spawn(program, ["serve", "--editor", "--port", "0"], { cwd, windowsHide: true }));
    child.stdin.on("error", (error) => this.log.write(reason(error)));
    createInterface(child.stderr).on("line", (line) => this.log.write((this.#lastWords = line)));
    return new Promise((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        if (line.startsWith("http://")) resolve(new URL(line));
        else if (line.startsWith("{")) void this.#reply(child, line);
      });
      child.on("error", (error) => (this.#lastWords = error.message));
      child.on("close", (status, signal) => {
        this.log.write(`It has ended (${signal ?? status}).`);
        reject(this.#failure());
        if (this.#child !== child) return;
        this.#crashes.push(Date.now());
        [this.#child, this.#address] = [undefined, undefined];
      });
    });
  }

  #failure(): Error {
    return new Error(t("Oriel does not start: {reason}", { reason: this.#lastWords }));
  }

  async #reply(child: ChildProcess, line: string): Promise<void> {
    const { id, method, params } = JSON.parse(line) as { id: number; method: string; params: Record<string, string> };
    const reply = await this.answer(method, params).then(
      (result) => ({ id, result }),
      (error: unknown) => ({ id, error: reason(error) }),
    );
    // Half a surrogate pair is no text to the agent's parser.
    const wellFormed = (_: string, it: unknown) => (typeof it === "string" ? Buffer.from(it).toString() : it);
    child.stdin?.write(`${JSON.stringify(reply, wellFormed)}\n`);
  }

  async #tell(problem: string): Promise<void> {
    if (problem === this.#told) return;
    this.#told = problem;
    const [choose, showLog] = [t("Choose the program"), t("Show the log")];
    const choice = await vscode.window.showErrorMessage(problem, choose, showLog);
    if (choice === showLog) this.log.show();
    const [file] = (choice === choose && (await vscode.window.showOpenDialog())) || [];
    if (file) await vscode.workspace.getConfiguration("oriel").update("path", file.fsPath, true);
  }
}

async function findProgram(): Promise<string> {
  const given = vscode.workspace.getConfiguration("oriel").get("path", "").trim();
  const path = given.replace(/^~(?=[\\/])/, homedir());
  const name = process.platform === "win32" ? "oriel.exe" : "oriel";
  // A relative folder would be the workspace, which could then bring a program of its own.
  const folders = [...(process.env.PATH ?? "").split(delimiter), join(homedir(), ".cargo", "bin")].filter(isAbsolute);
  for (const file of isAbsolute(path) ? [path] : folders.map((folder) => join(folder, path || name))) {
    if (
      await access(file, constants.X_OK).then(
        () => true,
        () => false,
      )
    )
      return file;
  }
  throw new Error(
    t(
      "The program `oriel` was not found. Install it with `cargo install --locked --path oriel-cli` in a checkout of Oriel, or set `oriel.path`.",
    ),
  );
}
