// A ticket's whole life on the board.

import assert from "node:assert/strict";
import { assertAccessible, ccBro, click, onBoard, see, sh } from "./browser.js";

const HOSTILE = '<img src=x onerror="alert(1)"><script>alert(2)</script>';

await onBoard(async (page, expectOutage) => {
  const column = (/** @type {string} */ name) => page.getByRole("region", { name });
  await see(column("Working"), "cc-bro say fix");
  assert.ok(!page.url().includes("token"));

  await click(page, "New ticket");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Name").fill("bad name");
  await dialog.getByLabel("Worker").first().selectOption("pi:local");
  await dialog.getByLabel("Check command").fill("echo all good");
  await dialog.getByLabel("Own worktree").check();
  await dialog.getByRole("textbox", { name: "What should" }).fill("[[write a.txt hello]] [[run sleep 4901]]");
  await click(dialog, "Send");
  await see(dialog, "not a valid ticket name");
  await assertAccessible(page);
  await dialog.getByLabel("Name").fill("fix");
  await click(dialog, "Send");
  await page.locator(".timeline li.running", { hasText: "sleep 4901" }).waitFor();

  const draft = page.getByRole("textbox", { name: "Send a follow-up" });
  await draft.fill("[[say **bold** answer]]");
  await draft.press("Control+Enter");
  await see(page, "on its way");
  await draft.fill("half a thought");
  await page.getByRole("link", { name: "← Board" }).click();
  await see(column("Working"), "bash: sleep 4901");
  await column("Working").getByRole("link").press("Enter");
  await click(page, "Stop");
  await see(page, "not delivered");
  sh("printf '#!/bin/sh\\n' > ../bin/sleep; chmod +x ../bin/sleep");
  await click(page, "Retry");
  await page.locator(".reply strong", { hasText: "bold" }).waitFor();
  await see(page, "Check passed");
  await see(page, "(40% cached)");
  await page.locator(".hunks .add", { hasText: "+hello" }).waitFor();
  assert.equal(await draft.inputValue(), "half a thought");

  expectOutage(true);
  ccBro("shutdown");
  await see(page, "Offline");
  ccBro("ls");
  await page.getByText("Live", { exact: true }).waitFor();
  expectOutage(false);
  assert.equal(await draft.inputValue(), "half a thought");

  await page.locator("input[type=file]").setInputFiles("../shot é.png");
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate(async () => {
    const canvas = new OffscreenCanvas(8, 8);
    canvas.getContext("2d")?.fillRect(0, 0, 4, 4);
    await navigator.clipboard.write([new ClipboardItem({ "image/png": canvas.convertToBlob() })]);
  });
  await draft.press("Control+V");
  await see(page, "image.png");
  await click(page, "Send");
  await see(page, "echo: half a thought");
  await page.waitForFunction(() => document.querySelectorAll("img.thumb")[1]?.clientWidth);
  await assertAccessible(page);

  await click(page, "Review…");
  await dialog.getByLabel("What to look at").fill("[[say Fine.\\nVERDICT: approve]]");
  await click(dialog, "Start review");
  await see(page, "approved");
  await page.getByRole("link", { name: "fix.review-1" }).click();
  await see(page, "verdict: approve");
  await page.getByRole("link", { name: "fix", exact: true }).click();
  await click(page, "Merge");
  await see(page, "Merged 1 file into main");
  assert.equal(sh("cat a.txt"), "hello");
  await click(page, "Done");
  await page.getByRole("link", { name: "Board", exact: true }).click();
  await see(column("Done"), "merged");

  const reply = `${HOSTILE} [link](javascript:alert(3)) ![remote](http://127.0.0.1:9/a.png)`;
  const run = `echo '${HOSTILE}' | tee '<img src=y>'`;
  ccBro("say", "hostile", `[[run ${run}]] [[say ${reply}]]`, "--title", HOSTILE, "--worker", "pi:local");
  await column("Review").getByRole("link", { name: HOSTILE }).click();
  await page.locator(".reply:not(.plain)", { hasText: "alert(2)" }).waitFor();
  await page.locator(".file", { hasText: "<img src=y>" }).locator(".add").waitFor();
  assert.equal(await page.locator("main :is(img, script, .reply a)").count(), 0);

  ccBro("say", "broken", "[[fail 401]]", "--bg", "--worker", "codex");
  await page.getByRole("link", { name: "Board", exact: true }).click();
  await page.locator(".card.failed").waitFor();
  await assertAccessible(page);
  await page.goBack();
  await page.setViewportSize({ width: 360, height: 700 });
  for (const next of ["Board", "Settings"]) {
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    await page.getByRole("link", { name: next, exact: true }).click();
    await (next === "Board"
      ? page.locator(".card.failed", { hasText: "scripted 401" }).waitFor()
      : see(page, "Allowlist"));
  }
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});
