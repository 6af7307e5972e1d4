// A real VS Code with the packaged extension, the real binary and a scripted model, in Chromium.
// `ORIEL` names the binary, and `CODE_SERVER` a conda environment that has code-server.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { launch, model } from "../../oriel-cli/tests/browser/site.mjs";

export async function code(files) {
  const [folder, replies, requests] = [mkdtempSync(join(tmpdir(), "oriel-code-")), [], []];
  const write = (name, text) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  };
  for (const [name, text] of Object.entries(files)) write(`shop/${name}`, text);
  const quiet = { "chat.disableAIFeatures": true, "workbench.startupEditor": "none", "files.autoSave": "off" };
  const layout = {
    "terminal.integrated.gpuAcceleration": "off",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
  };
  write("data/User/settings.json", JSON.stringify({ ...quiet, ...layout }));
  // Unlike the user's, this file is watched.
  const configure = (more) =>
    write("data/Machine/settings.json", JSON.stringify({ "oriel.completion": true, ...more }));
  configure({});
  write("home/config.toml", "completion.languages = { json = false, plaintext = false }");
  // The editor takes the PATH of a login shell.
  for (const name of [".profile", ".bashrc"]) write(name, `PATH="${dirname(process.env.ORIEL)}:$PATH"; unset HISTFILE`);
  write("server.yaml", "auth: none");

  const server = await model(replies, requests);
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    SHELL: "/bin/bash",
    EXTENSIONS_GALLERY: "{}",
    ORIEL_HOME: join(folder, "home"),
    OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`,
    OPENAI_MODEL: "mock",
  };
  const node = join(process.env.CODE_SERVER, "bin/node");
  const entry = join(process.env.CODE_SERVER, "share/code-server/out/node/entry.js");
  const words = [
    entry,
    "--config=server.yaml",
    `--user-data-dir=${folder}/data`,
    `--extensions-dir=${folder}/extensions`,
  ];
  const vsix = fileURLToPath(new URL("../oriel.vsix", import.meta.url));
  execFileSync(node, [...words, "--install-extension", vsix], { cwd: folder, env });
  const off = ["telemetry", "update-check", "workspace-trust", "proxy"].map((it) => `--disable-${it}`);
  const options = { cwd: folder, env, detached: true, stdio: ["ignore", "pipe", "ignore"] };
  const editor = spawn(node, [...words, "--bind-addr=127.0.0.1:0", ...off], options);
  let address;
  for await (const line of createInterface(editor.stdout)) if ((address = /http:\/\/127[\d.:]+/.exec(line)?.[0])) break;
  editor.stdout.resume();

  const browser = await launch(["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]);
  const page = await browser.newPage({
    viewport: { width: 1280, height: 800 },
    permissions: ["clipboard-read", "clipboard-write"],
  });
  page.setDefaultTimeout(40_000);
  await page.goto(`${address}/?folder=${encodeURIComponent(join(folder, "shop"))}`);
  const view = page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");

  /** Picks a file, or a command if `text` starts with `>`. */
  const pick = async (text) => {
    await page.locator(".command-center-center").click();
    await page.locator(".quick-input-widget input").fill(text);
    await page
      .locator(".quick-input-widget .monaco-list-row", { hasText: text.replace(/^>/, "") })
      .first()
      .click();
  };
  return {
    page,
    view,
    folder,
    replies,
    requests,
    pick,
    configure,
    group: editor.pid,
    read: (name) => readFileSync(join(folder, "shop", name), "utf8"),
    async open(name) {
      await pick(name);
      await page.locator(`.editor-instance [data-uri$="${name}"] .view-line`).first().click();
    },
    async send(text) {
      await view.locator(".composer textarea").fill(text);
      await view.locator(".composer textarea").press("Enter");
    },
    said: (text) => view.locator(".chat:not(.running) .markdown", { hasText: text }).waitFor(),
    async close() {
      await browser.close();
      process.kill(-editor.pid, "SIGKILL");
      await once(editor, "exit");
      server.closeAllConnections();
      server.close();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
