// The tests share one window and one session, and run in order.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, afterEach, test } from "node:test";

import { call, edit, gate } from "../../oriel-cli/tests/browser/site.mjs";
import { code } from "./code.mjs";

const LONG = ["top", "middle", "end\n"].join(`\n${"same\n".repeat(9)}`);
// No name may be a fuzzy match for another, or the file picker can open the wrong one.
const files = {
  "a.txt": "one\ntwo\n",
  "long.txt": LONG,
  "bad.json": '{ "a": }\n',
  "sum.py": "",
  "notes.txt": "",
  "out.txt": "",
  "edit.txt": "hello\n",
};
const { page, view, replies, requests, pick, open, send, said, read, configure, group, close } = await code(files);
const { keyboard } = page;
const last = () => requests.at(-1).messages.at(-1).content;
const line = (text) => page.locator(".editor-instance .view-line", { hasText: text }).first();
const lens = (text) => page.locator(".codelens-decoration a", { hasText: text });
const action = (name) => page.locator(".editor-actions").getByRole("button", { name }).click();
after(close);
afterEach(async (t) => {
  replies.length = 0;
  if (!t.passed && process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${t.name}.png` });
});

test("a selection is sent", async () => {
  await page.getByRole("tab", { name: "Oriel" }).click();
  await view.getByText("What shall we work on?").waitFor();
  await open("a.txt");
  await keyboard.press("Control+a");
  await keyboard.press("Control+k");
  await keyboard.press("l");
  await view.getByRole("button", { name: "Remove a.txt:1-2" }).waitFor();
  replies.push(["They are numbers."]);
  await send("What are these?");
  await said("They are numbers.");
  assert.equal(last().match(/one\ntwo/g).length, 1);
});

test("an edit to an unsaved buffer is accepted in the diff editor, and another is rejected", async () => {
  await open("a.txt");
  await keyboard.press("Control+End");
  await keyboard.type("unsaved");
  await page.locator(".tab.dirty").waitFor();
  replies.push(edit("unsaved", "three"), edit("one", "zero"), ["One of two."]);
  await send("Count on");
  await page.locator(".monaco-diff-editor .view-line", { hasText: "three" }).waitFor();
  assert.equal(read("a.txt"), "one\ntwo\n");
  await action("Accept File");
  await page.locator(".monaco-diff-editor .view-line", { hasText: "zero" }).waitFor();
  await action("Reject File");
  await said("One of two.");
  await page.locator(".tab", { hasText: "proposed" }).waitFor({ state: "detached" });
  await line("three").waitFor();
  assert.equal(read("a.txt"), "one\ntwo\nthree");
});

test("a command's changes are rejected by hunk", async () => {
  replies.push(call("run_command", { command: "sed -i 's/top/TOP/; s/end/END/' long.txt" }), ["Shouted."]);
  await send("Shout");
  await view.getByRole("button", { name: "Allow", exact: true }).click();
  await said("Shouted.");
  await view.getByText("Review the edits to 1 file").click();
  await view.getByRole("button", { name: "long.txt" }).click();
  await lens("Reject hunk").nth(1).waitFor();
  await lens("Reject hunk").first().click();
  await lens("Reject hunk").nth(1).waitFor({ state: "detached" });
  await action("Accept File");
  await page.locator(".tab", { hasText: "to review" }).waitFor({ state: "detached" });
  assert.equal(read("long.txt"), LONG.replace("end", "END"));
});

test("what the user saves during a command is not undone with it", async () => {
  // With no pause, the command ends before VS Code has reported the save.
  const command = "until [ -s notes.txt ]; do :; done; echo changed > out.txt";
  replies.push(call("run_command", { command }), ["Waited."]);
  await send("Wait");
  await view.getByRole("button", { name: "Allow", exact: true }).click();
  await open("notes.txt");
  await keyboard.type("mine");
  await keyboard.press("Control+s");
  await said("Waited.");
  await send("/undo");
  await view.getByText("As they were then: out.txt").waitFor();
  assert.equal(read("notes.txt"), "mine");
  assert.equal(read("out.txt"), "");
});

test("an inline edit is rejected, and another is taken", async () => {
  await open("edit.txt");
  for (const [text, verdict, expected] of [
    ["HELLO", "Reject", "hello"],
    ["goodbye", "Accept", "goodbye"],
  ]) {
    replies.push([`\`\`\`\n${text}\n\`\`\``]);
    await line(/hello/).click();
    await keyboard.press("Control+a");
    await keyboard.press("Control+k");
    await keyboard.press("i");
    await page.getByText("What should change?").waitFor();
    await keyboard.type("Change it\n");
    await line(new RegExp(text)).waitFor();
    await lens(verdict).click();
    await lens(verdict).waitFor({ state: "detached" });
    await line(new RegExp(expected)).waitFor();
  }
  assert.match(last(), /<PART>hello\n<\/PART>[^]*Change it/);
});

test("a completion is taken", async () => {
  await open("sum.py");
  replies.push(...Array(5).fill(["a + b"]));
  await keyboard.insertText("total = ");
  await pick(">Trigger Inline Suggestion");
  await page.locator(".ghost-text-decoration").first().waitFor();
  await keyboard.press("Tab");
  await page.locator(".ghost-text-decoration").first().waitFor({ state: "detached" });
  await line(/total.=.a.\+.b/).waitFor();
  await open("a.txt");
});

test("a problem is sent with Fix this, and the agent can list it", async () => {
  await open("bad.json");
  await page.locator(".squiggly-error").waitFor();
  replies.push(call("editor_problems", {}), ["A value is missing."]);
  await keyboard.press("F8");
  await keyboard.press("Escape");
  await keyboard.press("Control+.");
  await page.locator(".action-widget").getByText("Fix this with Oriel").waitFor();
  await keyboard.press("Enter");
  await said("A value is missing.");
  assert.match(requests.at(-2).messages.at(-1).content, /Fix this problem in bad\.json:1/);
  assert.match(last(), /^bad\.json:1: error: Value expected/);
});

test("oriel in the terminal sees the selection, and the terminal's output is explained", async () => {
  await open("long.txt");
  await keyboard.press("Control+a");
  await pick(">Terminal: Create New Terminal");
  await page.locator(".xterm-rows", { hasText: /[$#]/ }).waitFor();
  replies.push(["SEEN"], ["It printed a word."]);
  await keyboard.type("oriel run '@universal Quote #selectedText'\n");
  await page.locator(".xterm-rows", { hasText: "SEEN" }).waitFor();
  assert.match(last(), /top\nsame/);
  await pick(">Terminal: Select All");
  await pick(">Oriel: Explain This Output");
  await said("It printed a word.");
  assert.match(last(), /SEEN/);
});

test("a killed agent resumes", async () => {
  replies.push(["Half an answer", gate()]);
  await send("Go");
  await view.getByText("Half an answer").waitFor();
  // Only the one that this test's editor has started.
  const agent = execFileSync("pgrep", ["-g", String(group), "-f", "serve --editor"]).toString();
  process.kill(Number(agent), "SIGKILL");
  await view.locator(".chat:not(.running)").waitFor();
  replies.push(["Back again."]);
  await send("Go on");
  await said("Back again.");
  assert.match(JSON.stringify(requests.at(-1).messages), /What are these[^]*Half an answer/);
});

test("the log hides the workspace, and the language can be chosen", async () => {
  await pick(">Oriel: Show the Log");
  await page.locator(".panel .view-line", { hasText: "[workspace]" }).first().waitFor();
  configure({ "oriel.language": "zh-CN" });
  await view.getByRole("button", { name: "发送" }).waitFor();
  await said("Back again.");
});
