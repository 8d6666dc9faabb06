// Takes the pictures for the docs, and checks that both themes apply.

import assert from "node:assert/strict";
import { ccBro, onBoard, see, sh } from "./browser.js";

const say = (/** @type {string} */ name, /** @type {string} */ text, /** @type {string[]} */ ...options) =>
  ccBro("say", name, text, "--worker", "codex", ...options);

sh(
  "printf 'pub fn expired(now: u64, until: u64) -> bool {\\n    now > until\\n}\\n' > auth.rs; git add .; git commit -qm auth",
);
say("typos", "Fix the typos in the README.", "--worktree", "--model", "gpt-6-luna");
sh("cc-bro merge typos && cc-bro done typos");
say(
  "auth-fix",
  "A token still works in the second that it expires. Fix it.",
  "--worktree",
  "--check",
  "grep -q '>=' auth.rs",
);
ccBro("review", "auth-fix", "--by", "pi:local");
ccBro("done", "auth-fix.review-1");
sh("cc-bro say upgrade-deps 'Upgrade the dependencies.' --worker codex || true");
ccBro("config", "set", "concurrency", "2");
say("slow-query", "Find out why the orders page is slow.", "--bg", "--worktree");
ccBro("say", "flaky-test", "Make the checkout test reliable.", "--worker", "pi:local", "--bg", "--worktree");
say("changelog", "Draft the release notes.", "--bg");

await onBoard(async (page) => {
  const backgrounds = new Set();
  const shoot = async (/** @type {string} */ name, fullPage = false) => {
    for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
      await page.emulateMedia({ colorScheme });
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor));
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}.png`, fullPage });
    }
  };
  await page.setViewportSize({ width: 1280, height: 560 });
  await see(page, "cargo bench");
  await see(page, "cargo test");
  await shoot("board");
  await page.locator(".card", { hasText: "A token still" }).click();
  await page.locator(".hunks").waitFor();
  await shoot("ticket", true);
  await page.setViewportSize({ width: 380, height: 700 });
  await shoot("phone", true);
  await page.setViewportSize({ width: 1100, height: 700 });
  await page.getByRole("link", { name: "Settings" }).click();
  await see(page, "Allowlist");
  await page.getByLabel("Search models").fill("6.");
  await shoot("settings", true);
  assert.equal(backgrounds.size, 2);
});
