// What the user has typed and not yet sent. It outlasts a move, a closed dialog and a reload.

import { Cell, useCell } from "./cell.js";
import { currentProject } from "./place.js";

/** @template {object} T @extends {Cell<T>} */
export class Draft extends Cell {
  /** @param {string} key @param {T} empty */
  constructor(key, empty) {
    super({ ...empty, ...JSON.parse(sessionStorage.getItem(key) ?? "{}") });
    this.key = key;
    this.empty = empty;
  }

  /** @param {Partial<T>} changes */
  update(changes) {
    this.set({ ...this.value, ...changes });
    try {
      sessionStorage.setItem(this.key, JSON.stringify(this.value));
      unstored.delete(this.key);
    } catch {
      unstored.add(this.key);
    }
  }

  clear() {
    this.set(this.empty);
    sessionStorage.removeItem(this.key);
    unstored.delete(this.key);
  }
}

/** @type {Map<string, Draft<any>>} */
const drafts = new Map();

/** The drafts that were too large for the tab's storage. @type {Set<string>} */
const unstored = new Set();

addEventListener("beforeunload", (event) => {
  if (unstored.size > 0) event.preventDefault();
});

/**
 * @template {object} T
 * @param {string} name @param {T} empty @param {string} [project] Empty for a draft that all projects share.
 * @returns {Draft<T>}
 */
export function draftOf(name, empty, project = currentProject()) {
  const key = JSON.stringify([project, name]);
  const draft = drafts.get(key) ?? new Draft(key, empty);
  drafts.set(key, draft);
  return draft;
}

/** Like `draftOf`. The component is drawn again when the draft changes. @type {typeof draftOf} */
export function useDraft(name, empty, project) {
  const draft = draftOf(name, empty, project);
  useCell(draft);
  return draft;
}

/**
 * The properties that tie an input to one key of a draft.
 * @template {object} T
 * @param {Draft<T>} draft @param {keyof T} key
 */
export function bind(draft, key) {
  const value = draft.value[key];
  const property = typeof value === "boolean" ? "checked" : "value";
  /** @param {{currentTarget: HTMLInputElement}} event */
  const onInput = (event) => draft.update(/** @type {Partial<T>} */ ({ [key]: event.currentTarget[property] }));
  return { [property]: value, onInput };
}
