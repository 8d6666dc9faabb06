// The board and a ticket's page stay true, and lose nothing that was typed.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { ccBro, click, gone, goTo, live, onBoard, openTicket, see, sh } from "./browser.js";

/** @typedef {(page: Page, expectOutage: (now: boolean) => void) => Promise<void>} Case */

/** @param {Page} page */
const followUp = (page) => page.getByRole("textbox", { name: "Send a follow-up" });

/** @param {Page} page @param {string} name */
const column = (page, name) => page.getByRole("region", { name, exact: true });

/** @param {Page} page @param {string} name */
const button = (page, name) => page.getByRole("button", { name, exact: true });

/** The text of each message that a ticket has had. @param {string} name @returns {string[]} */
const messages = (name) =>
  ccBro("show", name, "--all").turns.flatMap((/** @type {{messages: {text: string}[]}} */ turn) =>
    turn.messages.map((message) => message.text),
  );

/** @type {Case} */
async function aNewTicketKeepsItsDraftAndNeverJoinsAnOldOne(page) {
  ccBro("say", "old", "first");
  sh("echo uncommitted >> README.md");
  const task = page.getByRole("textbox", { name: "What should" });
  await click(page, "New ticket");
  await page.getByLabel("Name").fill("old");
  await page.getByLabel("Own worktree").check();
  await task.fill("a new task");
  await page.keyboard.press("Escape");
  await task.waitFor({ state: "detached" });
  await click(page, "New ticket");
  await page.reload();
  assert.equal(await task.inputValue(), "a new task");
  await click(page, "Send");
  await see(page, "there is already a ticket named old");
  assert.deepEqual(messages("old"), ["first"]);
  await page.getByLabel("Name").fill("new");
  await click(page, "Send");
  await see(page, "echo: a new task");
  await see(page.locator(".notice.warn"), "uncommitted");
  sh("git checkout README.md");
}

/** @type {Case} */
async function mergeIsOfferedWheneverThereIsWork(page) {
  await see(page, "No file has changed.");
  assert.equal(await button(page, "Merge").count(), 0);
  ccBro("say", "new", "[[run chmod +x README.md; ln -s README.md 'link é']]");
  await see(page, "now executable");
  await see(page, "symbolic link to README.md");
  await click(page, "Merge");
  await see(page, "Merged 2 files into main");
  await button(page, "Merge").waitFor({ state: "detached" });
  sh(`echo by hand > ${ccBro("show", "new").worktree.path}/hand.txt`);
  await click(page, "Refresh");
  await button(page, "Merge").waitFor();
  await gone(page, "Merged 2 files");
}

/** @type {Case} */
async function commentsGoBackAsOneMessage(page) {
  const file = page.locator(".file", { hasText: "hand.txt" });
  await file.getByRole("button", { name: "Comment on line 1" }).click();
  await page.keyboard.type("Say who.");
  await click(file, "Comment on this file");
  await page.keyboard.type("Rename it.");
  await click(file, "Add to the follow-up");
  await followUp(page).fill("Two things.");
  await page.reload();
  await click(page, "Change the model or check");
  await page.getByLabel("Check command").fill("echo broken; false");
  await page.getByLabel("Model").selectOption({ index: 2 });
  const model = await page.getByLabel("Model").inputValue();
  await click(page, "Send");
  await see(page, "Check failed");
  assert.equal(
    messages("new").at(-1),
    "Two things.\n\nhand.txt, line 1:\n> by hand\nSay who.\n\nhand.txt:\nRename it.",
  );
  assert.ok(ccBro("show", "new").model.startsWith(model));
  assert.equal(await page.locator(".actions .primary").innerText(), "Send the failure back…");
}

/** @type {Case} */
async function noticesEndWithTheirTruth(page) {
  ccBro("say", "old", "[[freeze]]", "--bg");
  await openTicket(page, "old");
  await followUp(page).fill("later");
  await click(page, "Send");
  await see(page, "Queued: ");
  const stop = await button(page, "Stop").boundingBox();
  assert.ok(stop);
  await page.mouse.click(stop.x + stop.width / 2, stop.y + 5);
  await button(page, "Done").waitFor();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await gone(page, "Queued: ");
  await see(page, "cc-bro retry old");
  assert.equal(ccBro("show", "old").state, "review");
  ccBro("say", "old", "again");
  await gone(page, "cc-bro retry old");
}

/** @type {Case} */
async function aMessageArrivesOnce(page, expectOutage) {
  expectOutage(true);
  // The runner takes the message, and its answer is lost. The page cannot read the ticket either.
  await page.route("**/api/call", (route) => route.abort());
  await page.route("**/api/send", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await followUp(page).fill("only once");
  await click(page, "Send");
  await see(page, "did not confirm");
  ccBro("wait", "old");
  await click(page, "Send");
  await gone(page, "did not confirm");
  await page.unroute("**/api/call");
  await see(page, "echo: only once");

  // Where it can read the ticket, the page finds that out by itself.
  await page.route("**/api/send", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await followUp(page).fill("only once");
  await click(page, "Send");
  await page.waitForFunction(() => !document.querySelector("textarea")?.value);
  await gone(page, "The connection ended");
  assert.equal(messages("old").filter((text) => text === "only once").length, 2);
}

/** @type {Case} */
async function anOutageLeavesNoTrace(page, expectOutage) {
  await followUp(page).fill("kept");
  ccBro("shutdown");
  await see(page, "Offline");
  await click(page, "Send");
  await see(page, "cc-bro is not running");
  ccBro("say", "unseen", "hello");
  await live(page);
  await gone(page, "cc-bro is not running");
  assert.equal(await followUp(page).inputValue(), "kept");

  await goTo(page, "Board");
  const card = page.locator(".card", { hasText: "unseen" });
  await card.waitFor();
  ccBro("shutdown");
  await see(page, "Offline");
  await card.click();
  ccBro("ls");
  await see(page, "echo: hello");
  expectOutage(false);
}

/** @type {Case} */
async function manyTabsShareOneConnection(page) {
  await goTo(page, "Board");
  const address = await page
    .locator(".card", { hasText: "unseen" })
    .evaluate((/** @type {HTMLAnchorElement} */ card) => card.href);
  const tabs = [];
  for (let count = 0; count < 7; count++) {
    const tab = await page.context().newPage();
    await tab.goto(address);
    await live(tab);
    tabs.push(tab);
  }
  // The first tab holds the stream, and must hand it on.
  await page.reload();
  ccBro("say", "unseen", "to every tab");
  for (const tab of tabs) await see(tab, "echo: to every tab");
  for (const tab of tabs) await tab.close();
}

/** @type {Case} */
async function whatDoesNotExistCannotBeSentTo(page) {
  await openTicket(page, "nowhere");
  await see(page, "there is no ticket");
  assert.equal(await followUp(page).count(), 0);
  sh("mkdir ../second; cd ../second; cc-bro init --allow agy");
  await page.locator("#project option", { hasText: "second" }).waitFor({ state: "attached" });
}

/** @type {Case} */
async function theTitleAndTheDesktopTellWhatWaits(page) {
  await goTo(page, "Board");
  await page.waitForFunction(() => document.title === "(3) cc-bro");
  // Headless Chromium has no desktop, and always has the focus.
  await page.evaluate(`
    window.told = [];
    window.Notification = class {
      static permission = "granted";
      static requestPermission = async () => "granted";
      constructor(title) { told.push(title); }
    };
    document.hasFocus = () => false;`);
  await page.getByLabel("Notify me").check();
  ccBro("say", "fourth", "hello");
  await page.waitForFunction(() => document.title === "(4) cc-bro");
  assert.deepEqual(await page.evaluate("told"), ["fourth needs you"]);
}

/** @type {Case} */
async function aLongQueueHidesNothingAndMovesKeepThePlace(page) {
  await page.locator(".card", { hasText: "fourth" }).focus();
  ccBro("done", "fourth");
  await see(column(page, "Done"), "fourth");
  assert.match(await page.locator(":focus").innerText(), /^fourth/);

  ccBro("config", "set", "concurrency", "1");
  sh("for n in $(seq 0 101); do cc-bro say q$n '[[freeze]]' --bg; done");
  await see(column(page, "Queued"), "100+");
  await see(column(page, "Working"), "q0");
  await see(column(page, "Review"), "unseen");

  const card = page.locator('[data-key="card q60"]');
  await card.focus();
  const scroll = await page.evaluate(() => scrollY);
  assert.ok(scroll > 1000);
  await card.press("Enter");
  await followUp(page).waitFor();
  await page.goBack();
  await card.and(page.locator(":focus")).waitFor();
  assert.ok(await card.evaluate((card) => card.getBoundingClientRect().top < innerHeight && scrollY > 1000));

  await page.getByLabel("Search tickets").fill("Q1 freeze");
  await see(column(page, "Queued"), /^q1$/);
  assert.equal(await page.locator(".card").count(), 13);
  await page.getByLabel("Search tickets").fill("");
  await page.getByLabel("Only failed").check();
  await see(column(page, "Queued"), "No ticket matches.");
  assert.deepEqual(await page.locator(".card .name").allInnerTexts(), ["new"]);
}

await onBoard(async (page, expectOutage) => {
  for (const test of [
    aNewTicketKeepsItsDraftAndNeverJoinsAnOldOne,
    mergeIsOfferedWheneverThereIsWork,
    commentsGoBackAsOneMessage,
    noticesEndWithTheirTruth,
    aMessageArrivesOnce,
    anOutageLeavesNoTrace,
    manyTabsShareOneConnection,
    whatDoesNotExistCannotBeSentTo,
    theTitleAndTheDesktopTellWhatWaits,
    aLongQueueHidesNothingAndMovesKeepThePlace,
  ]) {
    await test(page, expectOutage);
  }
});
