// From finished work to the user's branch, on the board alone.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { assertAccessible, ccBro, click, gone, goTo, onBoard, openTicket, see, sh } from "./browser.js";

/** @param {string} name @param {string} text */
const start = (name, text) => ccBro("say", name, text, "--worktree", "--worker", "agy", "--title", name);

/** @param {Page} page @param {string} label */
const nextStepIs = (page, label) => page.locator(".actions .primary", { hasText: label }).waitFor();

/** @param {Page} page */
async function aQueueShowsItsProgressAndWhatWasLeftOut(page) {
  ccBro("config", "set", "setup", "echo preparing");
  start("a", "[[write shared.txt from a]]");
  start("b", "[[write b.txt from b]]");
  start("c", "[[write shared.txt from c]]");
  const gate = `${sh("cd ..; pwd")}/go`;
  ccBro("config", "set", "check", `until test -e ${gate}; do sleep 0.02; done`);
  await see(page, "3 to decide");
  await click(page, "Merge several…");
  await click(page, "Tick all that are ready");
  await assertAccessible(page);
  await click(page, "Merge 3 tickets");
  await see(page, "check: until test -e");
  sh(`touch ${gate}`);
  const report = page.getByRole("region", { name: "Last merge" });
  await see(report, "shared.txt");
  assert.equal(await report.getByText("Merged 1 file into main.").count(), 2);
  assert.equal(sh("cat shared.txt b.txt"), "from a\nfrom b");
  await see(page.locator('[data-key="card c"]'), "2 behind main");
  await assertAccessible(page);
}

/** @param {Page} page */
async function aConflictLeadsToSync(page) {
  await openTicket(page, "c");
  await see(page, "main, 2 commits ahead");
  await page.locator(".timeline summary", { hasText: "echo preparing" }).last().click();
  await see(page.locator(".timeline pre"), "preparing");
  await click(page, "Merge");
  await nextStepIs(page, "Sync");
  await click(page, "Sync");
  // The stand-in leaves the markers in, so a follow-up must resolve them.
  await nextStepIs(page, "Retry");
  await page.getByRole("textbox", { name: "Send a follow-up" }).fill("[[write shared.txt from both]]");
  await click(page, "Send");
  await nextStepIs(page, "Merge");
  await click(page, "Merge with options…");
  await page.getByLabel("Commit message").fill("Join both");
  await click(page.getByRole("dialog"), "Merge");
  await see(page, "Merged 1 file into main.");
  assert.equal(sh("git log -1 --format=%s; cat shared.txt"), "Join both\nfrom both");
  await nextStepIs(page, "Done");
  await goTo(page, "Board");
  await see(page, "Merged since.");
}

/** @param {Page} page */
async function findingsGoBackToTheWriter(page) {
  start("d", "[[write d.txt draft]]");
  await openTicket(page, "d");
  await click(page, "Review…");
  await page.getByLabel("What to look at").fill("[[say It is only a draft.\\nVERDICT: changes]]");
  await click(page, "Start review");
  await nextStepIs(page, "Send the findings…");
  await click(page, "Send the findings…");
  await see(page.locator(".composer"), "It is only a draft.");
  await page.keyboard.type("[[write d.txt final]]");
  await click(page, "Send");
  await see(page, "changes asked, out of date");
  assert.match(ccBro("show", "d", "--all").turns[1].messages[0].text, /Findings of pi:local:\nIt is only a draft/);
}

/** @param {Page} page */
async function workCanBeCommittedOrDropped(page) {
  await click(page, "Commit…");
  await page.getByLabel("Branch").fill("for-review");
  await click(page.getByRole("dialog"), "Commit");
  await see(page, "Committed 1 file on for-review.");
  assert.equal(sh("git show for-review:d.txt"), "final");
  const { path } = ccBro("show", "d").worktree;
  await click(page, "Drop…");
  await click(page.getByRole("dialog"), "Drop");
  await see(page, "Dropped.");
  await gone(page, "Merge with options…");
  await see(page, "+final");
  sh(`! test -e ${path}`);
}

await onBoard(async (page) => {
  for (const test of [
    aQueueShowsItsProgressAndWhatWasLeftOut,
    aConflictLeadsToSync,
    findingsGoBackToTheWriter,
    workCanBeCommittedOrDropped,
  ]) {
    await test(page);
  }
});
