// What the browser tests share. They are started by tests/e2e/board.rs, inside a test world.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** @param {string[]} words */
export const ccBro = (...words) =>
  JSON.parse(execFileSync("cc-bro", ["--json", ...words], { encoding: "utf8", maxBuffer: 1 << 28 }));

/** @param {string} line */
export const sh = (line) => execFileSync("sh", ["-c", line], { encoding: "utf8" }).trim();

/**
 * Opens the board, and fails on any console error or any request that leaves it.
 * @param {(page: import("playwright-core").Page, expectOutage: (now: boolean) => void) => Promise<void>} test
 */
export async function onBoard(test) {
  const { url } = ccBro("ui", "--no-open");
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
  try {
    const context = await browser.newContext({ viewport: { width: 1280, height: 720 } });
    /** @type {string[]} */
    const errors = [];
    let outage = false;
    context.on("console", (message) => {
      if (message.type() === "error" && !(outage && message.text().includes("net::ERR_"))) errors.push(message.text());
    });
    context.on("weberror", (error) => errors.push(String(error.error())));
    context.on("dialog", (dialog) => errors.push(`a script ran: ${dialog.message()}`));
    context.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) errors.push(`asked for ${request.url()}`);
    });
    const page = await context.newPage();
    await page.goto(url);
    await page.getByText("Live", { exact: true }).waitFor();
    await test(page, (now) => {
      outage = now;
    })
      .catch(async (error) => {
        console.error(await page.locator("body").innerText());
        throw error;
      })
      .finally(() => assert.deepEqual(errors, []));
  } finally {
    await browser.close();
  }
}

/** @param {import("playwright-core").Page | import("playwright-core").Locator} scope @param {string} name */
export const click = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

/** @param {import("playwright-core").Page | import("playwright-core").Locator} scope @param {string | RegExp} text */
export const see = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

/** @param {import("playwright-core").Page | import("playwright-core").Locator} scope @param {string | RegExp} text */
export const gone = (scope, text) => scope.getByText(text).first().waitFor({ state: "hidden" });

/** @param {import("playwright-core").Page} page @param {string} name */
export const goTo = (page, name) => page.getByRole("link", { name, exact: true }).click();

/** @param {import("playwright-core").Page} page */
export const live = (page) => page.getByText("Live", { exact: true }).waitFor();

/** @param {import("playwright-core").Page} page @param {string} name */
export async function openTicket(page, name) {
  await page.evaluate((name) => location.assign(`${location.hash.split("&")[0]}&ticket=${name}`), name);
  await page.getByRole("heading", { name, exact: true }).waitFor();
}

/** Fails on whatever axe finds, in either theme. @param {import("playwright-core").Page} page */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    /** @type {import("axe-core").AxeResults} */
    const { violations } = await page.evaluate("axe.run({ preload: false })");
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    assert.deepEqual(found, []);
  }
}
