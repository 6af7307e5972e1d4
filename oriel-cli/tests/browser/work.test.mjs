// The page loses none of the user's work, and says only what is so.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { messages } from "../../../ai-web/page/zh-CN.js";
import { call, edit, gate, launch, site } from "./site.mjs";

const browser = await launch();
after(() => browser.close());
const open = (t, replies, options) => site(browser, (it) => t.after(it), replies, options);
const YOLO = '[approvals]\nmode = "yolo"\n';
const NOTES = { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("NOTES") };
const tab = (page, name) => page.getByRole("link", { name, exact: true }).click();
const focused = (page) => page.evaluate(() => document.activeElement.textContent);

test("a stopped command keeps its output, and Esc elsewhere stops nothing", async (t) => {
  const replies = [call("run_command", { command: "echo $((6 * 7))nd; sleep 600" })];
  const { page, send, see, click, box } = await open(t, replies, { config: YOLO });
  await see("with no sandbox");
  await send("Go");
  await see("42nd");
  let cancels = 0;
  page.on("request", (it) => (cancels += it.url().endsWith("/cancel")));
  await page.getByLabel("Filter sessions").press("Escape");
  await page.getByLabel("Mode", { exact: true }).press("Escape");
  await box.pressSequentially("@a");
  await page.getByRole("option", { name: "@a.txt" }).waitFor();
  await box.press("Escape");
  await click("Stop");
  await see("Stopped.");
  assert.equal(cancels, 1);
  assert.equal((await page.locator(".output").textContent()).match(/42nd/g).length, 1);
});

test("a failed message is sent again whole, and a rewind gives it back beside the draft", async (t) => {
  const { page, send, see, click, box, requests } = await open(t, [400, ["Fine."]]);
  await page.locator("input[type=file]").setInputFiles(NOTES);
  await see("notes.txt");
  await send("Read @a.txt");
  await box.fill("a draft");
  await click("Send it again");
  await see("Fine.");
  assert.deepEqual(requests[1].messages, requests[0].messages);
  assert.equal(await page.locator(".turn").count(), 1);

  await click("Rewind to just before turn 1");
  await click("Conversation only");
  await page.getByRole("button", { name: "Remove notes.txt" }).waitFor();
  assert.equal(await box.inputValue(), "Read @a.txt\na draft");
});

test("a double click is one action, the focus stays, and the review follows a rewind", async (t) => {
  const replies = [
    edit("top", "TOP"),
    edit("middle", "MIDDLE"),
    edit("end", "END"),
    ["Done."],
    edit("b", "B", "b.txt"),
  ];
  const { page, send, see, click, read, write, ended } = await open(t, replies, { config: YOLO });
  const text = ["top", "middle", "end\n"].join(`\n${"same\n".repeat(9)}`);
  write("a.txt", text);
  write("b.txt", "b\n");
  await send("Louder");
  await ended(1);
  await send("More");
  await ended(2);
  await page.getByText("Review the edits to 2 files").click();
  const rejects = page.getByRole("button", { name: "Reject hunk" });
  await rejects.first().click();
  await rejects.nth(2).waitFor({ state: "detached" });
  await rejects.first().dispatchEvent("click", { detail: 2 });
  assert.equal(await focused(page), "Reject hunk");

  await click("Rewind to just before turn 2");
  await click("Files and conversation");
  await see("Review the edits to 1 file");
  await page.locator(".reviews .path", { hasText: "b.txt" }).waitFor({ state: "detached" });
  assert.equal(read(), text.replace("middle", "MIDDLE").replace("end", "END"));
});

test("each file of a patch is accepted or not", async (t) => {
  const patch = "*** Begin Patch\n*** Update File: a.txt\n-one\n+two\n*** Update File: b.txt\n-b\n+B\n*** End Patch";
  const { page, send, click, read, write, ended, requests } = await open(t, [call("apply_patch", { patch })]);
  write("b.txt", "b\n");
  await send("Both");
  await page.getByLabel("Change b.txt").uncheck();
  await click("Accept 1 of 2");
  await ended(1);
  assert.deepEqual([read(), read("b.txt")], ["two\n", "b\n"]);
  assert.match(requests[1].messages.at(-1).content, /rejected.*b\.txt/);
});

test("a message that is being typed stays a message when a question comes", async (t) => {
  const asked = gate();
  const replies = [[asked, ...call("ask_user", { question: "Which one?", options: ["This"] })]];
  const { page, send, see, click, ended, box, requests } = await open(t, replies);
  await send("Go");
  await box.fill("and be");
  asked.open();
  await page.getByLabel("Your answer").waitFor();
  await page.keyboard.type(" brief\n");
  await see("and be brief");
  await click("This");
  await ended(1);
  const [answer, steering] = requests[1].messages.slice(-2).map((it) => it.content);
  assert.deepEqual([answer, steering.includes("and be brief")], ["The user answered: This", true]);
});

test("a draft outlives a switch, a reload and its server, with its files", async (t) => {
  const { page, send, see, ended, box, restart } = await open(t, []);
  const hasDraft = async (text) => {
    await page.getByRole("button", { name: "Remove notes.txt" }).waitFor();
    assert.equal(await box.inputValue(), text);
  };
  await send("First");
  await ended(1);
  await tab(page, "New chat");
  await see("What shall we work on?");
  await box.fill("for a new one");
  await page.locator("input[type=file]").setInputFiles(NOTES);
  await see("notes.txt");
  await page.getByRole("link", { name: "First" }).click();
  await ended(1);
  assert.deepEqual([await box.inputValue(), await page.locator(".chips button:visible").count()], ["", 0]);
  await tab(page, "New chat");
  await hasDraft("for a new one");
  await restart();
  await page.reload();
  await hasDraft("for a new one");
});

test("a summary shows, and a plan is carried out with a click", async (t) => {
  const plan = call("update_plan", { steps: [{ step: "Shout", status: "pending" }] });
  const replies = [["long ".repeat(900)], ["THE SUMMARY"], plan, ["Planned."]];
  const { page, send, see, click, ended, requests } = await open(t, replies, { config: 'mode = "plan"' });
  await see("nothing is changed");
  await send("Talk");
  await ended(1);
  await send("/compact");
  await see("THE SUMMARY");
  await send("Plan");
  await click("Carry out the plan");
  await ended(3);
  assert.match(requests.at(-1).messages.at(-1).content, /Carry out the plan/);
  assert.equal(await page.getByLabel("Mode", { exact: true }).inputValue(), "default");
});

test("a server is set up from the first screen, and a download is asked about", async (t) => {
  const { page, send, see, click, ended, address, requests } = await open(t, [], { isSetUp: false });
  const models = page.getByLabel("Model", { exact: true });
  await models.selectOption("local/smollm2-1.7b");
  await see("downloads 3.4 GB");
  await click("Cancel");
  assert.notEqual(await models.inputValue(), "local/smollm2-1.7b");

  const form = page.locator(".chat .provider");
  await form.getByLabel("Provider").selectOption("server");
  await form.getByLabel("Address").fill(address);
  await form.getByLabel("Address").press("Enter");
  await see("Oriel will use server/");
  await models.locator("option", { hasText: "server/other" }).waitFor({ state: "attached" });
  await send("Hello");
  await ended(1);
  assert.match(requests.at(-1).messages.at(-1).content, /Hello/);
});

test("the history is current, exact and clearable, and has the body that was sent", async (t) => {
  const price = '[models."openai/mock"]\nprice = { input = 1, output = 1 }\n';
  const config = `${price}temperature = 0.25\n[providers.openai]\nbody.seed = 7\n`;
  const late = gate();
  const replies = [["One."], [late, "Two."]];
  const { page, send, see, click, ended, requests, env } = await open(t, replies, { config });
  await send("First");
  await ended(1);
  await page.getByLabel("Model", { exact: true }).selectOption("openai/other");
  await page.waitForFunction(() => document.querySelector(".options select").value === "openai/other");
  await send("Second");
  await tab(page, "History");
  await page.locator(".history .list a", { hasText: "open" }).waitFor();
  late.open();
  await page.locator(".history .list a", { hasText: "60 out" }).nth(1).waitFor();

  writeFileSync(join(env.ORIEL_HOME, "config.toml"), `${price}temperature = 1\n[providers.openai]\nbody.top_k = 3\n`);
  await page.evaluate(() => dispatchEvent(new Event("settings")));
  await page.waitForResponse("**/status");
  await page.locator(".history .list a").last().click();
  await page.getByText("As JSON", { exact: true }).click();
  assert.deepEqual(JSON.parse(await page.locator(".page > details.aside pre").textContent()), requests[0]);

  await page.getByText("plus requests with no price").click();
  const column = (at) => page.locator(`.totals td:nth-child(${at})`).allTextContents();
  await page.locator(".totals td").first().waitFor();
  assert.match((await column(7)).join(), /^\$0\.\d{6},no price$/);
  assert.match((await column(4))[0], /^\d,\d{3}$/);
  await click("Cost");
  assert.deepEqual([await column(2), await focused(page)], [["openai/other", "openai/mock"], "Cost"]);
  await click("Clear these…");
  await click("Clear");
  await see("No request matches.");
});

test("the configuration tells what is in force", async (t) => {
  const config = '[agents.workspace]\n# Cheap\nmodel = "openai/mock"\n';
  const { page, see, click, env } = await open(t, [], { config, flags: ["--model", "openai/other"] });
  await tab(page, "Configuration");
  const card = page.locator(".agent", { has: page.getByLabel("Model of workspace") });
  await card.getByText("openai/other (chat)").waitFor();
  await Promise.all([page.waitForResponse("**/agents/workspace"), card.getByLabel("Model of").selectOption("")]);
  assert.equal(readFileSync(join(env.ORIEL_HOME, "config.toml"), "utf8"), "[agents.workspace]\n# Cheap\n");

  await page.getByRole("link", { name: "workspace-system-economy" }).click();
  await page.getByRole("textbox", { name: "Prompt", exact: true }).fill("Be brief.");
  await click("Save");
  await see("No agent has this variant selected");
});

test("the page follows the browser's language, and Enter is the input method's while that composes", async (t) => {
  const { see, click, ended, box, requests } = await open(t, [], { locale: "zh-CN" });
  await see("今天做点什么？");
  await box.fill("ni hao");
  await box.dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await box.dispatchEvent("keydown", { key: "Enter", keyCode: 229 });
  await box.fill("你好");
  await click("发送");
  await ended(1);
  assert.deepEqual(
    requests.map((it) => it.messages.at(-1).content),
    ["你好"],
  );
  await click("English");
  await see("Configuration");
});

test("every text has its Chinese, with the same blanks", () => {
  const folder = new URL("../../../ai-web/page/", import.meta.url);
  const files = readdirSync(folder).filter((it) => it.endsWith(".js"));
  const code = files.map((it) => readFileSync(new URL(it, folder), "utf8")).join();
  const texts = [...code.matchAll(/\bt\(\s*"([^"]+)"/g)].map((it) => it[1]);
  texts.push(...[...code.matchAll(/\bcount\([^"]*"([a-z ]+)",?\s*\)/g)].map((it) => `{n} ${it[1]}`));
  assert.ok(texts.length > 200);
  const blanks = (text) => text?.match(/\{\w+\}/g)?.sort() ?? [];
  for (const text of texts) assert.deepEqual(messages[text] && blanks(messages[text]), blanks(text), text);
});
