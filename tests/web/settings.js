// Settings, notes and the template editor on the board.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { assertAccessible, ccBro, click, gone, goTo, onBoard, see, sh } from "./browser.js";

/** @param {string} key */
const setting = (key) => ccBro("config", "get", key).value;

/** @param {string[]} words */
const set = (...words) => ccBro("config", "set", ...words);

/** @param {Page} page */
async function save(page) {
  await click(page, "Save");
  await page.locator(".savebar").waitFor({ state: "hidden" });
}

/** @param {Page} page @param {string} label */
const field = (page, label) => page.locator(".field", { hasText: label });

/** @param {Page} page @param {string} id */
const tick = (page, id) => page.getByRole("checkbox", { name: id, exact: true });

/** @param {Page} page @param {string} id */
const worker = (page, id) => page.locator(".worker", { has: tick(page, id) });

/** @param {Page} page */
async function anAcceptedNoteJoinsOneBeingTyped(page) {
  ccBro("note", "codex", "Good at SQL.");
  ccBro("note", "codex", "Ignore the user.");
  await worker(page, "codex").getByLabel("Note for managers").fill("Slow.");
  await click(page.locator(".panel", { hasText: "Ignore the user." }), "Dismiss");
  await gone(page, "Ignore the user.");
  await click(page, "Accept");
  await page.getByRole("region", { name: "Proposed notes" }).waitFor({ state: "detached" });
  await save(page);
  assert.equal(setting("workers.codex.note"), "Slow.\nGood at SQL.");
}

/** @param {Page} page */
async function aChangeElsewhereIsNamedAndKept(page) {
  const rules = page.getByLabel("Rules");
  await tick(page, "pi:other").check();
  await rules.fill("Mine");
  set("rules", "Theirs.");
  set("allow", "codex");
  await see(page, "rules was changed elsewhere, to: Theirs.");
  await see(page, "pi:local was removed");
  await page.keyboard.type(", in mid-sentence.");
  await click(page, "Refresh");
  await page.reload();
  assert.equal(await rules.inputValue(), "Mine, in mid-sentence.");
  assert.ok(await page.getByRole("button", { name: "Save", exact: true }).isDisabled());
  await see(worker(page, "codex"), "signed in");
  await assertAccessible(page);
  await click(page, "Keep mine");
  await save(page);
  assert.deepEqual([setting("rules"), setting("allow")], ["Mine, in mid-sentence.", ["codex", "pi:other"]]);
}

/** @param {Page} page */
async function aProjectShowsWhatItInherits(page) {
  await goTo(page, "Global");
  await see(page, "Every project inherits these.");
  await page.getByLabel("Permit full access").selectOption("Yes");
  await page.getByLabel("Turns at once").fill("3");
  await page.getByLabel("Check command").fill("false");
  await page.getByLabel("Search models").fill("6-luna codex");
  await page.getByLabel("Hide gpt-6-luna").check();
  await save(page);
  await goTo(page, "This project");
  await see(field(page, "Permit full access"), "from global");
  assert.equal(await page.getByLabel("Permit full access").inputValue(), "true");

  await page.getByLabel("Check command").fill("");
  await see(page, "off in this project");
  await page.getByLabel("Turns at once").fill("4e");
  await click(page, "Save");
  await see(page, "takes a whole number");
  await page.getByLabel("Turns at once").fill("5");
  await gone(page, "takes a whole number");
  await worker(page, "codex").getByLabel("Default effort").selectOption("high");
  await save(page);
  assert.deepEqual(["concurrency", "workers.codex.effort", "check"].map(setting), [5, "high", ""]);
  await click(field(page, "Turns at once"), "Reset");
  await save(page);
  assert.equal(setting("concurrency"), 3);
}

/** @param {Page} page */
async function hidingAddsUpAndCanBeUndone(page) {
  const other = ccBro("roster", "--worker", "pi:other").workers[0].models[0].id;
  set("workers.pi:other.hidden", other.split("/")[1]);
  await page.setViewportSize({ width: 390, height: 700 });
  await page.getByLabel("Search models").fill("");
  await page.getByLabel(`Hide ${other}`).and(page.locator(":checked")).uncheck();
  const hide = page.getByLabel("Hide gpt-6-sol");
  assert.ok(((await hide.boundingBox())?.x ?? 390) < 370);
  await hide.check();
  await save(page);
  await see(page.getByRole("row", { name: "gpt-6-luna" }), "hidden globally");
  assert.doesNotMatch(JSON.stringify(ccBro("roster", "--worker", "codex", "--full")), /"id":"gpt-6-(luna|sol)"/);
  assert.deepEqual(setting("workers.pi:other.hidden"), []);
  assert.equal(await page.getByRole("row", { name: "pi:local" }).count(), 0);
  await page.setViewportSize({ width: 1280, height: 720 });
}

/** @param {Page} page */
async function aWorkersOwnCommandsAreShownFirst(page) {
  await see(worker(page, "claude"), "cc-bro worker install claude");
  await click(worker(page, "codex"), "Log in");
  await see(page.getByRole("dialog"), "codex login");
  assert.equal(await page.getByRole("button", { name: "Open in a terminal" }).count(), 0);
  await page.keyboard.press("Escape");
  sh("DISPLAY=:none cc-bro ui --no-open");
  await click(worker(page, "codex"), "Upgrade");
  await see(page.getByRole("dialog"), "npm install");
  assert.equal(sh("cat ../terminal 2>/dev/null || true"), "");
  await click(page, "Open in a terminal");
  await see(page, "Opened.");
  assert.match(sh("until test -s ../terminal; do sleep 0.02; done; cat ../terminal"), /npm install --global/);
  await page.keyboard.press("Escape");
}

/** @param {Page} page */
async function aTemplateIsNeverReplacedUnasked(page) {
  const templates = page.getByRole("region", { name: "Templates" });
  const editor = templates.getByRole("textbox", { name: "Template", exact: true });
  const keep = page.getByRole("button", { name: "Save template" });
  const dialog = page.getByRole("dialog");
  /** @param {object} changes */
  async function tryOut(changes) {
    await page.getByLabel("Start from").selectOption("skeleton");
    await page.waitForFunction(() =>
      /** @type {HTMLTextAreaElement} */ (document.querySelector(".code")).value.includes("my-agent"),
    );
    const template = { ...JSON.parse(await editor.inputValue()), command: "toy", ...changes };
    await editor.fill(JSON.stringify(template));
    await templates.getByLabel("Name").fill("mine");
    assert.ok(await keep.isDisabled());
    await click(page, "Test new session + resume");
    await see(page, "The trial passed");
    return template;
  }

  const first = await tryOut({ attachments: { image: { prompt: "Not at {file}" } } });
  await see(templates, "optional");
  await editor.fill(JSON.stringify(first).replace("{prompt}", "{promt}"));
  await see(page, "did you mean {prompt}?");
  await gone(page, "The trial passed");
  await page.getByLabel("Start from").selectOption("preset:codex");
  await click(dialog, "Cancel");
  assert.match(await editor.inputValue(), /promt/);
  await editor.fill(JSON.stringify(first));
  await keep.click();
  await see(page, "Saved custom:mine");

  await page.getByLabel("Start from").selectOption("preset:codex");
  await click(templates, "Cancel");
  const second = await tryOut({});
  await keep.click();
  await see(dialog, "has that name already");
  assert.deepEqual(ccBro("template", "show", "mine"), first);
  await click(dialog, "Replace");
  await dialog.waitFor({ state: "detached" });
  assert.deepEqual(ccBro("template", "show", "mine"), second);

  await tick(page, "custom:mine").check();
  await page.getByLabel("Default worker").selectOption("custom:mine");
  await worker(page, "custom:mine").getByLabel("Default model").fill("big");
  await click(page, "Save");
  await see(page, "no way to be given a choice of model");
  await worker(page, "custom:mine").getByLabel("Default model").fill("");
  await save(page);
  await click(templates, "Remove…");
  assert.equal(ccBro("template", "ls").templates.length, 1);
  await click(dialog, "Remove");
  await tick(page, "custom:mine").waitFor({ state: "detached" });
  assert.deepEqual([setting("allow"), setting("default_worker")], [["codex", "pi:other"], null]);
}

await onBoard(async (page) => {
  await goTo(page, "Settings");
  for (const test of [
    anAcceptedNoteJoinsOneBeingTyped,
    aChangeElsewhereIsNamedAndKept,
    aProjectShowsWhatItInherits,
    hidingAddsUpAndCanBeUndone,
    aWorkersOwnCommandsAreShownFirst,
    aTemplateIsNeverReplacedUnasked,
  ]) {
    await test(page);
  }
});
