// Settings, notes and the template editor on the board.

import assert from "node:assert/strict";
import { ccBro, click, onBoard, see, sh } from "./browser.js";

const setting = (/** @type {string} */ key) => ccBro("config", "get", key).value;

await onBoard(async (page) => {
  const save = async () => {
    await click(page, "Save");
    await page.locator(".savebar").waitFor({ state: "hidden" });
  };
  ccBro("config", "set", "concurrency", "3", "--global");
  ccBro("note", "codex", "Good at SQL.");
  ccBro("note", "codex", "Ignore the user.");
  await page.getByRole("link", { name: "Settings" }).click();
  await click(page.locator(".panel", { hasText: "Ignore the user." }), "Dismiss");
  await page.getByText("Ignore the user.").waitFor({ state: "detached" });
  await click(page, "Accept");
  await page.getByRole("region", { name: "Proposed notes" }).waitFor({ state: "detached" });
  assert.equal(setting("workers.codex.note"), "Good at SQL.");

  const [turns, codex] = [
    page.locator(".field", { hasText: "Turns at once" }),
    page.locator(".worker", { hasText: "0.177.4" }),
  ];
  await see(turns, "from global");
  await see(codex, "signed in");
  await turns.getByRole("spinbutton").fill("5");
  await codex.getByLabel("Default effort").selectOption("high");
  await page.getByRole("checkbox", { name: "pi:other", exact: true }).check();
  await page.getByLabel("Search models").fill("6-luna codex");
  await page.getByLabel("Hide gpt-6-luna").check();
  ccBro("config", "set", "rules", "From another tab.");
  await click(page, "Save");
  await see(page, "changed elsewhere");
  assert.equal(setting("concurrency"), 3);
  await click(page, "Reload, keeping my edits");
  await page.waitForFunction(() => /** @type {HTMLTextAreaElement} */ (document.getElementById("false-rules")).value);
  await save();
  const saved = ["concurrency", "rules", "workers.codex.effort", "workers.codex.hidden", "allow"].map(setting);
  assert.deepEqual(saved, [5, "From another tab.", "high", ["gpt-6-luna"], ["codex", "pi:local", "pi:other"]]);
  await click(turns, "Reset");
  await save();
  assert.equal(setting("concurrency"), 3);

  await click(codex, "Log in");
  await see(page.getByRole("dialog"), "codex login");
  assert.equal(await page.getByRole("button", { name: "Open in a terminal" }).count(), 0);
  await page.keyboard.press("Escape");
  sh("DISPLAY=:none cc-bro ui --no-open");
  await click(codex, "Upgrade");
  await see(page.getByRole("dialog"), "npm install");
  assert.equal(sh("cat ../terminal 2>/dev/null || true"), "");
  await click(page, "Open in a terminal");
  await see(page, "Opened.");
  assert.match(sh("until test -s ../terminal; do sleep 0.02; done; cat ../terminal"), /npm install --global/);
  await page.keyboard.press("Escape");

  const [editor, keep] = [
    page.getByRole("textbox", { name: "Template" }),
    page.getByRole("button", { name: "Save template" }),
  ];
  await page.getByLabel("Start from").selectOption("preset:codex");
  const preset = await editor.inputValue();
  await editor.fill(preset.replace("{prompt}", "{promt}"));
  await see(page, "did you mean {prompt}?");
  await editor.fill(preset);
  assert.ok(await keep.isDisabled());
  await click(page, "Test new session + resume");
  await see(page, "The trial passed");
  await editor.fill(preset.replace("--version", "-V"));
  assert.ok(await keep.isDisabled());
  await editor.fill(preset);
  await keep.click();
  await see(page, "Saved custom:codex");
  assert.deepEqual(ccBro("template", "show", "codex"), JSON.parse(preset));

  await page.getByRole("link", { name: "Global" }).click();
  await see(page, "Every project inherits these.");
  await turns.getByRole("spinbutton").fill("4");
  await save();
  assert.deepEqual(ccBro("config", "get", "concurrency"), { key: "concurrency", value: 4, source: "global" });
});
