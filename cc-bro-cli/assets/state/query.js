// The page's one copy of the server's state. Whatever is shown is read again when it may have changed.

/** @import { Requests, Staleness } from "../types.js" */

import { useLayoutEffect } from "preact/hooks";
import { call, callForJson, Unanswered } from "./api.js";
import { Cell, useCell } from "./cell.js";
import { currentProject } from "./place.js";

/** Answers that no page shows are kept up to this number, so that going back draws at once. */
const MAX_UNUSED = 30;

/** @type {Map<string, Query>} */
const queries = new Map();

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

class Query {
  /** @type {Cell<{data?: any, error?: unknown}>} */
  result = new Cell({});
  users = 0;
  isStale = true;
  isLooping = false;
  json = "";
  /** Numbers the reads, so that a slow one cannot overwrite a later one. */
  started = 0;
  finished = 0;

  /** @param {keyof Requests} name @param {any} given @param {string} project */
  constructor(name, given, project) {
    this.name = name;
    this.given = given;
    this.project = project;
  }

  async read() {
    const number = ++this.started;
    this.isStale = false;
    let json = "";
    let error;
    try {
      json = await callForJson(this.name, this.given, this.project);
    } catch (caught) {
      error = caught;
    }
    if (number < this.finished) return;
    if (error instanceof Unanswered) {
      // What is shown stays, under the banner that says so.
      setTimeout(() => this.invalidate(), 1000);
      return;
    }
    this.finished = number;
    if (error) this.result.set({ error });
    else if (json !== this.json) this.result.set({ data: JSON.parse(json) });
    this.json = json;
  }

  invalidate() {
    this.isStale = true;
    this.readWhileStale();
  }

  /** A tab out of sight keeps only its title current. */
  get isWanted() {
    return this.users > 0 && (!document.hidden || this.name === "columns" || this.started === 0);
  }

  /** A slow read rests longer, so a busy ticket never hogs the page or the runner. */
  async readWhileStale() {
    if (this.isLooping) return;
    this.isLooping = true;
    while (this.isStale && this.isWanted) {
      const start = performance.now();
      await this.read();
      await sleep(Math.min(2 * (performance.now() - start), 1000));
    }
    this.isLooping = false;
  }

  /** @param {Staleness} stale */
  dependsOn(stale) {
    if (stale.scope === "everything") return true;
    if (stale.project !== this.project) return false;
    if (this.name === "columns") return true;
    if (stale.scope === "steps") return this.name === "show" && this.given.name === stale.name;
    // The end of one ticket's turn can change another's reviews, and a worker's record or quota.
    return this.name !== "diff" || this.given.name === stale.name;
  }
}

/** @param {Staleness} stale */
export function invalidate(stale) {
  for (const query of queries.values()) {
    if (query.dependsOn(stale)) query.invalidate();
  }
}

/** Resolves once everything that is shown has been read again. */
export async function refresh() {
  const shown = [];
  for (const query of queries.values()) {
    if (query.users > 0) shown.push(query.read());
    else query.isStale = true;
  }
  await Promise.all(shown);
}

/**
 * Makes a request that changes something. It settles once the page shows the result.
 * @type {typeof call}
 */
export const act = (name, given, onUpdate) => call(name, given, onUpdate).finally(refresh);

// Files, logins and installed CLIs change without the runner knowing.
addEventListener("focus", () => invalidate({ scope: "everything" }));
document.addEventListener("visibilitychange", () => {
  for (const query of queries.values()) query.readWhileStale();
});

function forgetUnused() {
  const unused = [...queries].filter(([, query]) => query.users === 0);
  for (const [key] of unused.slice(0, -MAX_UNUSED)) queries.delete(key);
}

const NOTHING = new Cell({});

/**
 * The current answer to a request: `data` or `error`, or neither until it first arrives.
 * @template {keyof Requests} Name
 * @param {Name} name
 * @param {Requests[Name]["arguments"] | undefined} given Without arguments, nothing is asked.
 * @returns {{data?: Requests[Name]["answer"], error?: unknown}}
 */
export function useQuery(name, given) {
  const key = JSON.stringify([name, given, currentProject()]);
  if (given !== undefined && !queries.has(key)) queries.set(key, new Query(name, given, currentProject()));
  const query = given === undefined ? undefined : queries.get(key);
  useLayoutEffect(() => {
    if (!query) return;
    query.users += 1;
    // Nothing tells of a file that was edited by hand, so what comes into view is read again.
    if (query.users === 1) query.invalidate();
    forgetUnused();
    return () => {
      query.users -= 1;
      queries.delete(key);
      queries.set(key, query);
    };
  }, [query]);
  return useCell(query?.result ?? NOTHING);
}
