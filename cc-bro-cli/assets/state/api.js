// Requests to the runner.

/** @import { Error as Failure, Requests } from "../types.js" */

import { Cell } from "./cell.js";
import { currentProject } from "./place.js";

const given = new URLSearchParams(location.search).get("token");
if (given) {
  sessionStorage.setItem("token", given);
  history.replaceState(null, "", `/${location.hash}`);
}

/** The secret from the address that `cc-bro ui` printed. It lasts only as long as the tab. */
export const token = new Cell(sessionStorage.getItem("token") ?? "");

/** @typedef {"connecting" | "live" | "offline" | "refused"} LinkState */

/** The connection to the runner. `epoch` counts how often it has been made. */
export const link = new Cell({ state: /** @type {LinkState} */ ("connecting"), epoch: 0 });

/** A request that got no answer. It may have been carried out, unless it was never sent. */
export class Unanswered extends Error {
  epoch = link.value.epoch;

  /** @param {boolean} wasSent */
  constructor(wasSent) {
    super(wasSent ? "The connection ended before cc-bro answered." : "cc-bro is not running.");
    this.wasSent = wasSent;
    this.hint = wasSent
      ? "Once it is back, this page shows what came of it."
      : "Run `cc-bro ui`. Nothing that you typed is lost.";
  }
}

/** A request that the server turned away unread. */
export class Refused extends Error {}

const REFUSALS = new Map([
  [401, "This address is out of date. Open the one that cc-bro ui prints."],
  [413, "That is too large: attachments may total 32 MiB."],
]);

/** @param {unknown} error @returns {Pick<Failure, "message"> & Partial<Failure>} */
export const asFailure = (error) => /** @type {Failure} */ (error);

/** @param {string} text */
async function digestOf(text) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return btoa(String.fromCharCode(...new Uint8Array(digest)));
}

/** Whether the server knows the token's digest. While no runner is up, anyone could be listening on its port. */
export async function serverIsOurs() {
  const challenge = crypto.randomUUID();
  const expected = await digestOf(`${challenge} ${await digestOf(token.value)}`);
  try {
    const proofs = await fetch(`/proof/${challenge}`);
    return (await proofs.text()).split("\n").includes(expected);
  } catch {
    return false;
  }
}

/** @param {string} route @param {string | object} body */
export async function post(route, body) {
  if (link.value.state === "offline") throw new Unanswered(false);
  const response = await fetch(`/api/${route}`, {
    method: "POST",
    headers: { authorization: `Bearer ${token.value}`, "content-type": "application/json" },
    body: typeof body === "string" ? body : JSON.stringify(body),
  }).catch(() => null);
  if (!response) throw new Unanswered(true);
  if (!response.ok) throw new Refused(REFUSALS.get(response.status) ?? (await response.text()));
  return response;
}

/**
 * Reads a response: a line for each update, then one for the answer or the error. Returns the answer's JSON.
 * @param {Response} response @param {(update: any) => void} [onUpdate]
 */
export async function readAnswer(response, onUpdate) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let last = "";
  for (;;) {
    const chunk = await reader?.read().catch(() => null);
    if (chunk?.value === undefined) break;
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("~")) onUpdate?.(JSON.parse(line.slice(1)));
      else last = line;
    }
  }
  if (last.startsWith("=")) return last.slice(1);
  if (last.startsWith("!")) throw JSON.parse(last.slice(1));
  // An ending runner says "?" to a request that it has not acted on.
  throw new Unanswered(last !== "?");
}

/**
 * @param {keyof Requests} name @param {unknown} given @param {string} project
 * @param {(update: any) => void} [onUpdate]
 */
export async function callForJson(name, given, project, onUpdate) {
  const dir = project || "/";
  const response = await (name === "send"
    ? post("send", { dir, call: given })
    : post("call", { dir, call: { [name]: given } }));
  return readAnswer(response, onUpdate);
}

/**
 * Makes one request in the current project. To show an answer, use `useQuery`, which keeps it true.
 * @template {keyof Requests} Name
 * @param {Name} name @param {Requests[Name]["arguments"]} given @param {(update: any) => void} [onUpdate]
 * @returns {Promise<Requests[Name]["answer"]>}
 */
export async function call(name, given, onUpdate) {
  return JSON.parse(await callForJson(name, given, currentProject(), onUpdate));
}
