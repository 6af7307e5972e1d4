import assert from "node:assert/strict";
import { after, test } from "node:test";

import { call, edit, gate, launch, site } from "./site.mjs";

const browser = await launch();
after(() => browser.close());
const open = (t, replies, options) => site(browser, (it) => t.after(it), replies, options);

test("ask, stream, approve, reject, reload mid-turn and stop", async (t) => {
  const rest = gate();
  const answer = ["1. **First**\n\n```rust\nfn a() {}\nfn b", rest, "() {}\n```\n\nThe end", gate()];
  const { page, send, see, click, read, requests, box } = await open(t, [
    edit("one", "two"),
    edit("two", "three"),
    answer,
  ]);
  await send("Count up");
  await page.locator(".ask .added", { hasText: "two" }).waitFor();
  await click("Accept");
  await page.locator(".ask .added", { hasText: "three" }).waitFor();

  await box.fill("half typed");
  await page.reload();
  await page.getByLabel("Reason for the model").fill("Two will do");
  assert.equal(await box.inputValue(), "half typed");
  await click("Reject");
  await see("fn b");
  assert.equal(read(), "two\n");
  assert.match(requests[2].messages.at(-1).content, /Two will do/);

  await page.reload();
  await see("fn b");
  rest.open();
  await see("The end");
  await click("Stop");
  await see("Stopped.");
  assert.equal(await page.locator("figure.code pre").textContent(), "fn a() {}\nfn b() {}\n");
  assert.equal(await page.locator("ol > li strong").textContent(), "First");
  assert.equal(await page.locator(".t-keyword").count(), 2);
});

test("an edited prompt is in the next request, and its errors are shown in place", async (t) => {
  const { page, send, see, click, ended, requests } = await open(t, []);
  await page.getByRole("link", { name: "Configuration" }).click();
  await page.locator(".agent").getByRole("link", { name: "workspace-system", exact: true }).click();
  const editor = page.getByRole("textbox", { name: "Prompt", exact: true });
  await editor.fill("Answer in Latin.\n{{tooday}}");
  await click("Save");
  assert.equal(await page.locator(".lines .wrong").textContent(), "{{tooday}}");
  await see("Line 2");
  await editor.fill("Answer in Latin.");
  await editor.press("Control+s");
  await see("It holds from its next use");
  await click("Compare");
  await page.locator(".diff .added", { hasText: "Latin" }).waitFor();

  await page.getByRole("link", { name: "Chat", exact: true }).click();
  await send("Hello");
  await ended(1);
  assert.equal(requests[0].messages[0].content, "Answer in Latin.");

  await page.getByRole("link", { name: "Requests" }).click();
  await page.locator(".history .list a").click();
  await page.locator(".part", { hasText: "Answer in Latin." }).waitFor();
  assert.equal(await page.locator(".chart .bars a").count(), 1);
  await page.getByRole("link", { name: "workspace-system" }).click();
  await click("Reset");
  await page.getByRole("dialog").getByRole("button", { name: "Reset" }).click();
  await see("Yours is kept as");
  assert.doesNotMatch(await editor.inputValue(), /Latin/);
});

test("text from models, files and tools stays text", async (t) => {
  const markup = `<img src=x onerror="document.title='owned'"><script>document.title='owned'</script>`;
  const answer = [
    `${markup}\n\n[a](javascript:alert(1)) ![b](http://pictures.test/c.png)\n\n\`\`\`"><b>\n${markup}\n\`\`\``,
  ];
  const replies = [
    call("read_file", { path: "a.txt" }),
    call("run_command", { command: `echo \u202e\r '${markup}'` }),
    answer,
  ];
  const { page, send, see, click, write, ended } = await open(t, replies);
  write("a.txt", markup);
  await send(`${markup} @a.txt`);
  await see("echo \\u{202e}\\u{d}");
  await click("Allow");
  await ended(1);
  for (const summary of await page.locator(".turn summary:visible").all()) await summary.click();
  assert.equal(await page.locator("main img, main script, main b").count(), 0);
  assert.deepEqual(await page.locator(".markdown a").evaluateAll((all) => all.map((it) => it.href)), [
    "http://pictures.test/c.png",
  ]);
  assert.doesNotMatch(await page.title(), /owned/);
});

test("a narrow sidebar works by keyboard alone", async (t) => {
  const question = call("ask_user", { question: "Which one?", options: ["This", "That"] });
  const replies = [
    edit("one", "two"),
    question,
    [`| a | b |\n|-|-|\n| ${"wide".repeat(40)} | 1 |\n\n${"x".repeat(300)}`, gate()],
  ];
  const { page, see, box, read, requests } = await open(t, replies, { viewport: { width: 300, height: 600 } });
  const { keyboard } = page;
  await keyboard.type("Fix @a.");
  await page.getByRole("option", { name: "@a.txt" }).waitFor();
  await keyboard.press("Enter");
  assert.equal(await box.inputValue(), "Fix @a.txt ");
  await keyboard.press("Enter");
  await see("Accept");
  await keyboard.press("Alt+y");
  await see("Which one?");
  await page.getByRole("button", { name: "That" }).waitFor();
  await keyboard.press("Shift+Tab");
  await keyboard.press("Enter");
  await see("xxxx");
  await keyboard.press("Escape");
  await see("Stopped.");
  assert.equal(read(), "two\n");
  assert.equal(requests[2].messages.at(-1).content, "The user answered: That");

  for (const tab of ["Chat", "History", "Configuration"]) {
    await page.getByRole("link", { name: tab, exact: true }).press("Enter");
    await page.locator({ Chat: ".turn", History: ".history .list a", Configuration: ".agent" }[tab]).first().waitFor();
    const spills = (all) => all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.className);
    assert.deepEqual(await page.locator("html, .scroll:visible").evaluateAll(spills), []);
  }
});

test("menus, attachments, review by hunk and rewind", async (t) => {
  const plan = call("update_plan", { steps: [{ step: "Shout", status: "in_progress" }] });
  const { page, send, see, click, read, write, ended, box, requests } = await open(t, [
    plan,
    edit("top", "TOP"),
    edit("end", "END"),
  ]);
  const text = `top\n${"same\n".repeat(9)}end\n`;
  write("a.txt", text);
  for (const [label, value] of [
    ["Model", "openai/other"],
    [/^Approval/, "auto"],
  ]) {
    await Promise.all([
      page.waitForResponse((it) => it.request().method() === "PATCH"),
      page.getByLabel(label, { exact: true }).selectOption(value),
    ]);
  }
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("NOTES") });
  await see("notes.txt");
  await send("Louder");
  await ended(1);
  assert.equal(requests[0].model, "other");
  assert.match(requests[0].messages[1].content, /NOTES/);
  await page.locator(".plan li.in_progress", { hasText: "Shout" }).waitFor();

  await page.getByText("Review the edits to 1 file").click();
  await click("Reject hunk");
  await page.getByRole("button", { name: "Reject hunk" }).first().waitFor({ state: "detached" });
  assert.equal(read(), text.replace("end", "END"));
  await click("Rewind to just before turn 1");
  await click("Files and conversation");
  await see("As they were then: a.txt");
  await page.locator(".turn").waitFor({ state: "detached" });
  assert.deepEqual([read(), await box.inputValue()], [text, "Louder"]);
});

test("the page outlives its server, and a long session is loaded from its end", async (t) => {
  const replies = [...Array(30).fill(["Fine."]), ["Cut short", gate()]];
  const { page, send, see, ended, restart } = await open(t, replies);
  for (let turn = 1; turn <= 30; turn++) {
    await send(`Question ${turn}`);
    await ended(turn);
  }
  await send("Question 31");
  await see("Cut short");
  await restart();
  await page.locator(".chat:not(.running)").waitFor();
  await send("Question 32");
  await ended(32);
  assert.equal(await page.getByText("Cut short").count(), 1);

  await page.reload();
  await ended(25);
  await page.getByRole("button", { name: "Show earlier (7 turns)" }).click();
  await ended(32);
  const expected = Array.from({ length: 32 }, (_, at) => `Question ${at + 1}`);
  assert.deepEqual(await page.locator(".message").allTextContents(), expected);
});

test("the last session that is picked is opened, and words answer a question", async (t) => {
  const question = call("ask_user", { question: "Which colour?", options: [] });
  const { page, send, see, ended, requests } = await open(t, [["One."], ["Two."], question]);
  const first = page.url().split("/").pop();
  await send("First");
  await ended(1);
  await send("/clear");
  await see("What shall we work on?");
  await send("Second");
  await ended(1);

  const [late, asked] = [gate(), gate()];
  await page.route(`**/sessions/${first}`, (route) => (asked.open(), late.then(() => route.continue())));
  await page.getByRole("link", { name: "First" }).click();
  await asked;
  await page.getByRole("link", { name: "Second" }).click();
  await Promise.all([page.waitForResponse((it) => it.url().endsWith(first)), late.open()]);
  await send("Paint");
  await page.getByLabel("Your answer").waitFor();
  await page.keyboard.type("/blue\n");
  await ended(2);
  const sent = requests.at(-1).messages;
  assert.deepEqual([sent[1].content, sent.at(-1).content], ["Second", "The user answered: /blue"]);
});

test("an agent is switched off, and a part of an unknown kind is shown", async (t) => {
  const { page, send, see } = await open(t, []);
  await page.getByRole("link", { name: "Configuration" }).click();
  await page.getByRole("switch", { name: "Use universal" }).click();
  await page.locator(".agent.off", { hasText: "universal" }).waitFor();
  await page.getByRole("link", { name: "Chat", exact: true }).click();
  await send("@universal hello");
  await see("switched off");

  const shown = await page.evaluate(async () => {
    const transcript = new (await import("./transcript.js")).Transcript({});
    const changes = [
      { type: "turn_started", content: [1, { input: "" }] },
      { type: "part", content: { type: "custom", content: { kind: "weather", data: { degrees: 3 } } } },
      { type: "part", content: { type: "from_the_future" } },
    ];
    transcript.apply({ changes });
    return [...transcript.root.querySelectorAll("summary")].map((it) => it.textContent);
  });
  assert.deepEqual(shown, ["weather", "from_the_future"]);
});
