// Five tickets, two of them in conflict, landed through MCP alone.

import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { sh } from "./browser.js";

const client = new Client({ name: "test", version: "1" });
const env = /** @type {Record<string, string>} */ (process.env);
await client.connect(new StdioClientTransport({ command: "cc-bro", args: ["mcp"], env }));

/** @param {string} name @param {Record<string, unknown>} given */
async function use(name, given) {
  const result = await client.callTool({ name, arguments: given });
  return { ...JSON.parse(/** @type {{text: string}[]} */ (result.content)[0].text), isError: result.isError };
}

const files = { a: "a", b: "b", c: "shared", d: "shared", e: "e" };
const names = Object.keys(files);
for (const [name, file] of Object.entries(files)) {
  await use("say", { name, message: `[[write ${file} ${name}]]`, worktree: true, bg: true });
}
for (const name of names) {
  assert.equal((await use("wait", { name })).status, "completed");
}
assert.match((await use("merge", { name: "a", force: true })).error.message, /no argument/);
assert.match((await use("commit", { name: "a", no_verify: true })).error.message, /no argument/);

// A merge that outlasts its call goes on, and the same call later has its result.
sh(`cc-bro config set check "until test -e $(cd ..; pwd)/go; do sleep 0.02; done"`);
const long = await use("merge", { names, timeout: 0.1 });
assert.deepEqual([long.status, long.isError], ["running", false]);
sh("touch ../go");
const queue = await use("merge", { names });
assert.deepEqual(
  queue.tickets.map((/** @type {{landed: boolean}} */ ticket) => ticket.landed),
  [true, true, true, false, true],
);
assert.deepEqual([queue.isError, queue.tickets[0].files], [true, ["a"]]);
assert.match(queue.tickets[3].error.hint, /sync d/);

assert.equal((await use("sync", { name: "d" })).reply, "Resolved.");
assert.equal((await use("commit", { name: "d", branch: "for-review" })).branch, "for-review");
assert.deepEqual((await use("merge", { name: "d" })).files, ["shared"]);
assert.equal(sh("cat shared; git rev-list --count main"), "both\n6");
assert.equal((await use("drop", { names })).tickets.length, 5);
await client.close();
