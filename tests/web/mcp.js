// Every MCP tool, through the official TypeScript SDK.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { ccBro, sh } from "./browser.js";

/** @param {string} [cwd] Where the server starts. @param {string[]} [roots] */
async function connect(cwd, roots) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: roots ? { roots: {} } : {} });
  if (roots) {
    const answer = { roots: roots.map((root) => ({ uri: pathToFileURL(root).href })) };
    client.setRequestHandler(ListRootsRequestSchema, () => answer);
  }
  const env = /** @type {Record<string, string>} */ (process.env);
  await client.connect(new StdioClientTransport({ command: "cc-bro", args: ["mcp"], env, cwd }));
  return client;
}

let client = await connect();

/** @param {string} name @param {Record<string, unknown>} given @param {import("@modelcontextprotocol/sdk/shared/protocol.js").RequestOptions} [options] */
async function use(name, given, options) {
  const result = await client.callTool({ name, arguments: given }, undefined, options);
  return { ...JSON.parse(/** @type {{text: string}[]} */ (result.content)[0].text), isError: result.isError };
}

const { tools } = await client.listTools();

// The manual lists every tool, under the annotations that it has.
const manual = readFileSync(new URL("../../docs/managers.md", import.meta.url), "utf8");
const rows = [...manual.matchAll(/^\| (`.+`) \| (.+) \|$/gm)];
const documented = rows.flatMap(([, names = "", words = ""]) =>
  names.split(", ").map((name) => [name.slice(1, -1), words.split(",")[0]]),
);
const annotated = tools.map(({ name, annotations = {} }) => {
  const { readOnlyHint, destructiveHint, openWorldHint } = annotations;
  if (readOnlyHint) return [name, "Read-only"];
  if (destructiveHint) return [name, openWorldHint ? "Destructive and open-world" : "Destructive"];
  return [name, openWorldHint ? "Open-world" : "Not destructive"];
});
assert.deepEqual(Object.fromEntries(annotated), Object.fromEntries(documented));
assert.ok(JSON.stringify(tools).length < 8000);
await assert.rejects(use("fly", {}), { code: -32602 });
assert.deepEqual(await use("roster", {}), { ...ccBro("roster"), isError: false });

for (const given of [{ check: "touch pwned" }, { access: "full" }, { bg: "yes" }, { name: undefined }]) {
  assert.ok((await use("say", { name: "t", message: "hi", worker: "pi:local", ...given })).error.hint);
}
assert.deepEqual((await use("ls", {})).tickets, []);

const gate = `until test -e ${sh("cd ..; pwd")}/go; do sleep 0.02; done`;
const message = `[[run ${gate}]] [[write a.txt hi]] [[say Written.]]`;
const receipt = await use("say", { name: "t", message, worker: "pi:local", worktree: true, bg: true });
assert.equal(receipt.outcome, "started");
const bounded = await use("wait", { name: "t", timeout: 0.1 });
assert.deepEqual([bounded.status, bounded.isError], ["running", false]);
const cancel = new AbortController();
await assert.rejects(use("wait", { name: "t" }, { signal: cancel.signal, onprogress: () => cancel.abort() }), /abort/i);
await client.close();

client = await connect();
assert.equal((await use("show", { name: "t" })).status, "running");
assert.deepEqual((await use("stop", { name: "t" })).stopped, [1]);
assert.equal((await use("wait", { any: ["t"] })).isError, true);
sh("touch ../go");
assert.deepEqual(await use("retry", { name: "t" }), { ...ccBro("wait", "t"), isError: false });
assert.match((await use("diff", { name: "t" })).patch, /\+hi/);
assert.equal((await use("review", { name: "t", by: "codex", focus: "[[say VERDICT: approve]]" })).verdict, "approve");
assert.equal((await use("say", { name: "t", message: "[[say 7]]", schema: '{"type": "integer"}' })).answer, 7);
assert.deepEqual((await use("merge", { name: "t" })).files, ["a.txt"]);
assert.equal((await use("done", { name: "t" })).state, "done");
const escalate = '[[call exec await tools.exec_command({cmd: "true", sandbox_permissions: "require_escalated"})]]';
const asked = await use("say", { name: "q", message: escalate, worker: "codex", ask: true });
assert.deepEqual([asked.status, asked.question.kind, asked.isError], ["running", "permission", false]);
assert.equal((await use("answer", { name: "q", allow: true })).error.kind, "not_allowed");
assert.deepEqual((await use("answer", { name: "q", deny: true, question: asked.question.id })).denied, ["shell: true"]);
await use("note", { worker: "codex", text: "Thorough." });
assert.deepEqual([ccBro("notes").notes.length, ccBro("config", "get", "workers.codex.note").value], [1, null]);
await client.close();

// A server that was started outside any project works in the first of the client's roots that is one.
const outside = sh("cd ../tmp; pwd");
const other = sh("mkdir '../other é'; cd '../other é'; cc-bro init --allow codex >/dev/null; pwd");
client = await connect(outside, [outside, other, process.cwd()]);
await use("note", { worker: "codex", text: "Elsewhere." });
assert.match(sh("cd '../other é'; cc-bro notes"), /Elsewhere/);
await client.close();
client = await connect(outside);
assert.match((await use("ls", {})).error.hint, /cc-bro init/);
await client.close();
