// Unsaved changes to one layer of the settings. Each remembers the value that it was based on, so a
// change made elsewhere is merged or shown, and never overwritten unseen.

/** @import { Draft } from "../state/drafts.js" */
/** @import { JsonValue, Settings } from "../types.js" */

/**
 * @typedef {object} Edit
 * @property {JsonValue} base What was stored when the user began.
 * @property {string | string[] | null} value Text as typed, the ticked items, or null to inherit.
 */

export const NO_EDITS = { edits: /** @type {Record<string, Edit>} */ ({}) };

/** A value as a field shows it. @param {JsonValue} value */
export const asText = (value) => (Array.isArray(value) ? value.join("\n") : String(value ?? ""));

/** @param {JsonValue} value */
const asList = (value) => (Array.isArray(value) ? value.map(String) : []);

/** @param {string[]} list @param {string[]} others */
const without = (list, others) => list.filter((item) => !others.includes(item));

/** @param {JsonValue} a @param {JsonValue} b */
const same = (a, b) => (a === null) === (b === null) && asText(a) === asText(b);

/** A project's hidden models add to the global ones. Every other value replaces. @param {string} key */
const addsToGlobal = (key) => key.endsWith(".hidden");

export class Edits {
  /**
   * @param {Draft<typeof NO_EDITS>} draft
   * @param {Settings} stored
   * @param {Settings | null} parent The global settings, if `stored` is a project's.
   */
  constructor(draft, stored, parent) {
    this.draft = draft;
    this.stored = stored;
    this.parent = parent;
  }

  get all() {
    return this.draft.value.edits;
  }

  /** What this layer itself stores. @param {string} key @returns {JsonValue} */
  own(key) {
    const isOwn = this.stored.sources[key] === (this.parent ? "project" : "global");
    return isOwn ? (this.stored.settings[key] ?? null) : null;
  }

  /** What applies if this layer has no value. The runner does not tell a default that is overridden. @param {string} key */
  inherited(key) {
    if (this.parent) return this.parent.settings[key] ?? null;
    return this.own(key) === null ? (this.stored.settings[key] ?? null) : null;
  }

  /** Whether this layer will have a value of its own. @param {string} key */
  isOwn(key) {
    const edit = this.all[key];
    return (edit ? this.toSave(key, edit) : this.own(key)) !== null;
  }

  /** @param {string} key */
  text(key) {
    const edit = this.all[key];
    return asText((edit ? edit.value : this.own(key)) ?? this.inherited(key));
  }

  /** @param {string} key */
  storedList(key) {
    return asList(addsToGlobal(key) ? this.own(key) : (this.own(key) ?? this.inherited(key)));
  }

  /** The user's ticks, applied to the list as it is stored now. @param {string} key */
  list(key) {
    const edit = this.all[key];
    if (!edit) return this.storedList(key);
    if (edit.value === null) return addsToGlobal(key) ? [] : asList(this.inherited(key));
    const added = without(asList(edit.value), asList(edit.base));
    const removed = without(asList(edit.base), asList(edit.value));
    return [...new Set([...without(this.storedList(key), removed), ...added])];
  }

  /** @param {string} key @param {Edit | null} edit */
  put(key, edit) {
    const { [key]: _replaced, ...others } = this.all;
    this.draft.update({ edits: edit ? { ...others, [key]: edit } : others });
  }

  /** @param {string} key @param {string | null} value */
  set(key, value) {
    const earlier = this.all[key];
    const base = earlier && !Array.isArray(earlier.value) ? earlier.base : this.own(key);
    this.put(key, same(value, this.own(key)) ? null : { base, value });
  }

  /** @param {string} key @param {string[]} items @param {boolean} isPresent */
  toggle(key, items, isPresent) {
    const value = [...without(this.list(key), items), ...(isPresent ? items : [])];
    const base = this.storedList(key);
    this.put(key, same(value.toSorted(), base.toSorted()) ? null : { base, value });
  }

  /** Bases an edit on what is stored now, so that saving replaces that. @param {string} key @param {string} [appended] */
  rebase(key, appended) {
    const edit = this.all[key];
    if (!edit) return;
    const value = appended ? [asText(edit.value), appended].filter(Boolean).join("\n") : edit.value;
    this.put(key, { base: this.own(key), value });
  }

  /** The keys that were changed both here and elsewhere, and that cannot be merged. */
  conflicts() {
    return Object.keys(this.all).filter((key) => {
      const { base, value } = /** @type {Edit} */ (this.all[key]);
      return !Array.isArray(value) && !same(base, this.own(key)) && !same(value, this.own(key));
    });
  }

  /** In words, what was changed elsewhere in each list that the user has edited. */
  mergedChanges() {
    return Object.entries(this.all).flatMap(([key, { base, value }]) => {
      if (!Array.isArray(value)) return [];
      const added = without(this.storedList(key), asList(base)).map((item) => `${item} was added`);
      const removed = without(asList(base), this.storedList(key)).map((item) => `${item} was removed`);
      const changes = [...added, ...removed];
      return changes.length > 0 ? [`Elsewhere, \`${key}\` was changed: ${changes.join(", ")}. Saving keeps that.`] : [];
    });
  }

  /** @param {string} key @param {Edit} edit @returns {JsonValue} */
  toSave(key, { value }) {
    if (value === null) return null;
    if (Array.isArray(value)) return this.list(key);
    const inherited = this.inherited(key);
    if (Array.isArray(this.stored.settings[key]))
      return value
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean);
    if (value.trim()) return value;
    // Blank text switches off what the project would inherit, such as a global check.
    return this.parent && typeof inherited === "string" && inherited ? "" : null;
  }

  /** @returns {[string, JsonValue][]} */
  changes() {
    return Object.entries(this.all).map(([key, edit]) => [key, this.toSave(key, edit)]);
  }
}
