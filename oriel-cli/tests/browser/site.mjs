// The real binary with a scripted model, and a real Chromium on its page.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

const { chromium } = createRequire(import.meta.url)("playwright-core");

export function launch(flags = []) {
  const executablePath = execFileSync("which", ["chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--disable-sync", ...flags] });
}

export const call = (name, given) => [
  { tool_calls: [{ index: 0, id: "c", function: { name, arguments: JSON.stringify(given) } }] },
];
export const edit = (old_text, new_text, path = "a.txt") => call("edit_file", { path, old_text, new_text });

/** A reply is a list of texts, deltas, and promises to wait for, or else a status to fail with. */
export async function model(replies, requests) {
  const server = createServer(async (request, response) => {
    if (request.method === "GET") return response.end(JSON.stringify({ data: [{ id: "mock" }, { id: "other" }] }));
    const body = await json(request);
    requests.push(body);
    if (typeof replies[0] === "number") return response.writeHead(replies.shift()).end('{"error":{"message":"No."}}');
    response.setHeader("content-type", "text/event-stream");
    const send = (data) => response.write(`data: ${JSON.stringify(data)}\n\n`);
    for await (const piece of replies.shift() ?? ["Done."]) {
      if (piece) send({ choices: [{ delta: typeof piece === "string" ? { content: piece } : piece }] });
    }
    const size = (messages) => Math.round(JSON.stringify([body.tools, messages]).length / 4);
    const cached = { cached_tokens: body.messages.length > 2 ? size(body.messages.slice(0, -2)) : 0 };
    const usage = { prompt_tokens: size(body.messages), completion_tokens: 60, prompt_tokens_details: cached };
    send({ choices: [{ delta: {}, finish_reason: "stop" }], usage });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

/** `cleanUp` takes what has to be done at the end. The `options` that are not named here are the browser's. */
export async function site(browser, cleanUp, replies, { config = "", flags = [], isSetUp = true, ...options } = {}) {
  const [folder, requests, problems] = [mkdtempSync(join(tmpdir(), "oriel-")), [], []];
  const [work, server] = [join(folder, "shop"), await model(replies, requests)];
  mkdirSync(work);
  writeFileSync(join(work, "a.txt"), "one\n");
  mkdirSync(join(folder, "home"));
  writeFileSync(join(folder, "home/config.toml"), config);
  const address = `http://127.0.0.1:${server.address().port}/v1`;
  const env = {
    PATH: process.env.PATH,
    ORIEL_FIND_OLLAMA: "off",
    HF_HUB_OFFLINE: "1",
    ORIEL_HOME: join(folder, "home"),
    ORIEL_SERVE_TOKEN: "a-token-for-the-tests",
    ...(isSetUp && { OPENAI_BASE_URL: address, OPENAI_MODEL: "mock" }),
  };
  let host;
  const start = async (port) => {
    host = spawn(process.env.ORIEL, ["serve", "--port", port, ...flags], {
      cwd: work,
      env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    return (await once(createInterface(host.stdout), "line"))[0];
  };
  const stop = async (signal) => host.kill(signal) && once(host, "exit");
  const url = await start("0");

  const context = await browser.newContext({ viewport: { width: 1100, height: 800 }, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(15_000);
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (it) => /Content Security|Trusted/.test(it.text()) && problems.push(it.text()));
  page.on("request", (it) => it.url().startsWith(new URL(url).origin) || problems.push(it.url()));
  cleanUp(async () => {
    await context.close();
    await stop("SIGTERM");
    server.closeAllConnections();
    server.close();
    rmSync(folder, { recursive: true });
    if (problems.length > 0) throw new Error(problems.join("\n"));
  });
  await page.goto(url);
  await page.waitForURL(/chat\/\w/);

  const box = page.locator(".composer textarea");
  return {
    page,
    box,
    url,
    work,
    env,
    address,
    requests,
    read: (name = "a.txt") => readFileSync(join(work, name), "utf8"),
    write: (name, text) => writeFileSync(join(work, name), text),
    see: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    click: (name) => page.getByRole("button", { name, exact: true }).first().click(),
    ended: (turns) =>
      page
        .locator(".chat:not(.running) .turn footer")
        .nth(turns - 1)
        .waitFor({ state: "attached" }),
    send: async (text) => (await box.fill(text), box.press("Enter")),
    restart: async () => (await stop("SIGKILL"), start(new URL(url).port)),
  };
}

export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = () => resolve()));
  return Object.assign(opened, { open });
}
