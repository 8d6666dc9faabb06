// A worker that asks, and one that runs out of allowance.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { assertAccessible, ccBro, click, gone, goTo, onBoard, openTicket, see, sh } from "./browser.js";

/** @param {Page} page */
async function questionsAreCountedAndAnswered(page) {
  await click(page, "New ticket");
  await page.getByLabel("Name").fill("asker");
  await page.getByLabel("May ask me questions").check();
  await page.getByRole("textbox", { name: "What should" }).fill("please leave");
  await click(page, "Send");
  const question = page.getByRole("region", { name: "Question" });
  await see(question, "touch ../outside");
  await page.waitForFunction(() => document.title.startsWith("(1) "));
  await assertAccessible(page);
  sh("! test -e ../outside");
  await click(question, "Allow");
  await see(page, "Went on.");
  await gone(page, "asks you");
  await see(page.locator(".timeline"), "allow");
  sh("test -e ../outside");

  ccBro("say", "chooser", "please choose", "--worker", "codex", "--model", "gpt-5.5", "--ask", "--bg");
  await goTo(page, "Board");
  await page.locator(".card", { hasText: "asks you" }).click();
  await click(question, "blue");
  await see(page.locator(".reply"), "blue");
}

/** @param {Page} page */
async function aSpentWorkerHandsOver(page) {
  ccBro("say", "spender", "please spend", "--worker", "codex", "--worktree", "--bg");
  await openTicket(page, "spender");
  await see(page, "The quota is renewed on Mar 17, 2030");
  await page.locator(".actions .primary", { hasText: "Hand over…" }).click();
  await page.locator("dialog select").first().waitFor();
  await click(page.getByRole("dialog"), "Send");
  await page.getByRole("heading", { name: "spender-2" }).waitFor();
  await see(page.locator(".reply"), "done");
  assert.equal(ccBro("show", "spender-2").worker, "pi:local");

  await goTo(page, "Usage");
  await see(page, "allowance spent");
  assert.equal(
    await page.getByRole("meter", { name: "Quota (5 h)" }).evaluate((/** @type {HTMLMeterElement} */ bar) => bar.value),
    100,
  );
  const { turns, input } = ccBro("usage").total;
  await see(page.getByRole("row", { name: `Total ${turns}` }), input.toLocaleString("en"));
  await assertAccessible(page);
  await page.screenshot({ path: `${process.env.SCREENSHOTS}/usage-light.png` });
}

await onBoard(async (page) => {
  await questionsAreCountedAndAnswered(page);
  await aSpentWorkerHandsOver(page);
});
