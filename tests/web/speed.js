// The board's part of the benchmark. Prints the median of each timing, in milliseconds, as JSON.

import { ccBro, click, onBoard, sh } from "./browser.js";

const median = (/** @type {number[]} */ times) => times.sort((a, b) => a - b)[times.length >> 1];

await onBoard(async (page) => {
  /** The time since the page began to load, at the frame after `selector` has matched. @param {string} selector */
  const painted = (selector) =>
    page.evaluate(async (selector) => {
      while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      return { sinceLoad: performance.now(), at: Date.now() };
    }, selector);
  const [served, paint, step] = /** @type {number[][]} */ ([[], [], []]);
  for (let round = 0; round < 9; round++) {
    await page.reload();
    paint.push((await painted(".card")).sinceLoad);
    const calls = () => performance.getEntriesByType("resource").filter((it) => it.name.endsWith("/api/call"));
    served.push(Math.max(...(await page.evaluate(`(${calls})().map((it) => it.duration)`))));
  }
  for (let round = 0; round < 9; round++) {
    const seen = painted(".card .now");
    ccBro("say", "stepper", "[[sleep 0.3]] [[run sleep 0.5]]", "--bg");
    const { at } = await seen;
    const entry = ccBro("show", "stepper", "--all").turns.at(-1).steps[0];
    step.push(at - Date.parse(entry.at));
    sh("cc-bro wait stepper");
    await page.locator(".card .now").waitFor({ state: "detached" });
  }
  /** How long a ticket takes to open, and the longest task that blocks the page meanwhile. @param {string} name @param {string} selector */
  async function open(name, selector) {
    await page.evaluate(
      "window.longest = 0; new PerformanceObserver((list) => list.getEntries().forEach((it) => { longest = Math.max(longest, it.duration) })).observe({ type: 'longtask' })",
    );
    const start = Date.now();
    await page.evaluate((name) => location.assign(`${location.hash.split("&")[0]}&ticket=${name}`), name);
    const took = (await painted(selector)).at - start;
    if (name === "steps") await click(page, "Show earlier steps");
    await page.mouse.wheel(0, 5000);
    await painted(selector);
    return [took, await page.evaluate("longest")];
  }
  ccBro("say", "steps", "[[steps 5000]]");
  ccBro("say", "diff", "[[run seq 20000 > numbers]]");
  const [steps, diff] = [await open("steps", ".timeline li"), await open("diff", ".hunks .add")];
  console.log(JSON.stringify({ served: median(served), paint: median(paint), step: median(step), steps, diff }));
});
