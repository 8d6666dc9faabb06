// Settings: a draft over the stored values, saved in one step.

import { call, href, place } from "./api.js";
import { badge, button, fill, h, options, problem, prose } from "./dom.js";
import { templatesSection } from "./templates.js";
import { workerSections } from "./workers.js";

/** Unsaved changes to one layer of the settings. `null` goes back to the inherited value. */
export class Draft {
  /** @type {Map<string, Value>} */
  changes = new Map();
  /** Each is called after every change. @type {(() => void)[]} */
  listeners = [];

  /** @param {boolean} global @param {Settings} stored @param {Settings} shared The global settings. */
  constructor(global, stored, shared) {
    this.global = global;
    this.stored = stored;
    this.shared = shared;
  }

  /** @param {string} key */
  isOwn(key) {
    return this.changes.has(key)
      ? this.changes.get(key) !== null
      : this.stored.sources[key] === (this.global ? "global" : "project");
  }

  /** @param {string} key @returns {Value} */
  get(key) {
    if (this.changes.has(key))
      return this.changes.get(key) ?? (this.global ? null : (this.shared.settings[key] ?? null));
    return this.stored.settings[key] ?? null;
  }

  /** @param {string} key @param {Value} value */
  set(key, value) {
    this.changes.set(key, value);
    for (const listener of this.listeners) listener();
  }

  /** @param {string} key */
  list(key) {
    const value = this.get(key);
    return Array.isArray(value) ? value : [];
  }

  /** @param {string} key @param {string} item @param {boolean} present */
  toggle(key, item, present) {
    this.set(key, [...this.list(key).filter((it) => it !== item), ...(present ? [item] : [])]);
  }

  /** Says where a value comes from, and offers to inherit it again. @param {string} key @param {() => void} show */
  origin(key, show) {
    const node = h("span", "origin");
    const reset = button(
      "Reset",
      node,
      () => {
        this.set(key, null);
        show();
      },
      "quiet",
    );
    const draw = () => {
      const inherited = !this.global && this.shared.sources[key] === "global" ? "from global" : "default";
      fill(node, this.isOwn(key) ? [badge(this.global ? "set" : "this project", "busy"), reset] : inherited);
    };
    this.listeners.push(draw);
    draw();
    return node;
  }

  /** A labelled control for one key. @param {string} key @param {string} label @param {string} help @param {string | string[]} kind An input's type, `lines`, or choices. */
  field(key, label, help, kind = "text") {
    const listed = (/** @type {string[]} */ choices) => [...new Set(["", ...choices, String(this.get(key) ?? "")])];
    const control = Array.isArray(kind)
      ? h("select", {}, options(listed(kind).map((it) => [it, { "": "Not set", true: "Yes", false: "No" }[it] ?? it])))
      : kind === "lines"
        ? h("textarea", { rows: 2 })
        : h("input", { type: kind });
    const show = () => {
      control.value = String(this.get(key) ?? "");
    };
    control.id = `${this.global}-${key}`;
    control.oninput = () => this.set(key, control.value || null);
    show();
    return h(
      "div",
      "field",
      h("div", "row", h("label", { htmlFor: control.id }, label), this.origin(key, show)),
      control,
      help && h("small", {}, prose(help)),
    );
  }
}

/** @param {string} title @param {string} about @param {(Child | Child[])[]} content */
export const section = (title, about, ...content) =>
  h("section", { className: "group", ariaLabel: title }, h("h2", {}, title), h("p", "dim", prose(about)), ...content);

/** @param {Draft} draft */
const general = (draft) =>
  section(
    "Turns",
    "How work runs, unless a message says otherwise.",
    h(
      "div",
      "panel",
      draft.field("rules", "Rules", "Managers see these in the roster and in every receipt.", "lines"),
      h(
        "div",
        "fields",
        draft.field("access", "Default access", "", ["read-only", "edit", "full"]),
        draft.field("allow_full", "Permit full access", "A CLI's unconfined mode.", ["true", "false"]),
        draft.field("check", "Check command", "Runs the worker's code with your rights."),
        draft.field("concurrency", "Turns at once", "", "number"),
        draft.field("idle_seconds", "Keep a worker warm (seconds)", "", "number"),
        draft.field("stall_seconds", "Fail without progress (seconds)", "0 waits for ever.", "number"),
      ),
    ),
  );

/** @param {() => Promise<void>} reload */
async function proposals(reload) {
  /** @type {{notes: {id: number, worker: string, text: string}[]}} */
  const { notes } = await call("notes");
  const outlet = h("div");
  const decide = (/** @type {number} */ id, /** @type {boolean} */ accept) => () =>
    call({ decide_note: { id, accept } }).then(() => reload());
  const rows = notes.map(({ id, worker, text }) =>
    h(
      "div",
      "panel row",
      h("p", {}, h("strong", {}, `${worker}: `), text),
      h(
        "div",
        "tools",
        button("Dismiss", outlet, decide(id, false)),
        button("Accept", outlet, decide(id, true), "primary"),
      ),
    ),
  );
  return (
    rows.length > 0 &&
    section("Proposed notes", "A manager suggested these. They count only once you accept them.", rows, outlet)
  );
}

/** @param {boolean} global @returns {View} */
export function settingsView(global) {
  const [body, outlet] = [h("div", {}, h("p", "empty", "Asking the installed CLIs…")), h("div")];
  const unsaved = h("span");
  /** @type {Draft | undefined} */
  let draft;

  /** Reads everything again. Unsaved changes stay on top. */
  async function reload(refresh = false) {
    const read = (/** @type {boolean} */ global) => /** @type {Promise<Settings>} */ (call({ settings: { global } }));
    const next = new Draft(global, await read(global), await read(true));
    next.changes = draft?.changes ?? next.changes;
    const [workers, notes] = await Promise.all([workerSections(next, refresh, reload), !global && proposals(reload)]);
    const showBar = () => {
      bar.hidden = next.changes.size === 0;
      fill(unsaved, `${next.changes.size} unsaved`);
    };
    next.listeners.push(showBar);
    draft = next;
    showBar();
    fill(body, notes, workers.installed, general(next), workers.models);
  }

  const discard = () => {
    draft?.changes.clear();
    return reload();
  };
  async function save() {
    try {
      await call({ configure: { changes: [...(draft?.changes ?? [])], revision: draft?.stored.revision, global } });
      await discard();
    } catch (error) {
      if (/** @type {Failure} */ (error).kind !== "conflict") throw error;
      const warning = h("p", {}, "These settings were changed elsewhere since this page read them. Nothing was saved.");
      fill(
        outlet,
        h(
          "div",
          { className: "notice warn row", role: "alert" },
          warning,
          button("Reload, keeping my edits", outlet, reload),
        ),
      );
    }
  }
  const bar = h(
    "div",
    { className: "savebar", hidden: true },
    outlet,
    h(
      "div",
      "row",
      unsaved,
      h("div", "tools", button("Discard", outlet, discard), button("Save", outlet, save, "primary")),
    ),
  );
  const tab = (/** @type {string} */ label, /** @type {boolean} */ isGlobal) =>
    h(
      "a",
      { href: href({ settings: isGlobal ? "global" : "project" }), ariaCurrent: isGlobal === global ? "page" : null },
      label,
    );
  const about = global ? "Every project inherits these." : "These override the global settings for this project.";
  const node = h(
    "div",
    "settings",
    h(
      "div",
      "heading",
      h("div", {}, h("h1", {}, "Settings"), h("p", "dim", about)),
      h(
        "nav",
        { className: "tabs", ariaLabel: "Scope" },
        Boolean(place().get("project")) && tab("This project", false),
        tab("Global", true),
      ),
    ),
    body,
    templatesSection(reload),
    bar,
  );
  reload().catch((error) => fill(body, problem(error)));
  return { node, refresh() {} };
}
