// Settings: edits over the stored values, saved in one step.

/** @import { Note } from "../types.js" */

import { useState } from "preact/hooks";
import { call } from "../state/api.js";
import { useDraft } from "../state/drafts.js";
import { currentProject, href } from "../state/place.js";
import { act, refresh, useQuery } from "../state/query.js";
import { Button, html, notice, Problem, pending, prose, section } from "../ui/parts.js";
import { asText, Edits, NO_EDITS } from "./edits.js";
import { generalSections } from "./general.js";
import { Models } from "./models.js";
import { Templates } from "./templates.js";
import { Workers } from "./workers.js";

/** The same edits, over what is stored at this moment. @param {Edits} edits */
async function overLatest(edits) {
  const stored = await call("settings", { global: !edits.parent });
  return new Edits(edits.draft, stored, edits.parent);
}

/** @param {{edits: Edits}} properties */
function Proposals({ edits }) {
  const notes = useQuery("notes", null).data?.notes ?? [];
  const [error, setError] = useState(/** @type {unknown} */ (null));

  /** @param {Note} note */
  async function accept({ id, worker, text }) {
    const key = `workers.${worker}.note`;
    const wasInConflict = edits.conflicts().includes(key);
    await call("decide_note", { id, accept: true });
    // The stored note has gained this text, so an unsaved edit of it must too.
    if (!wasInConflict) (await overLatest(edits)).rebase(key, text);
    await refresh();
  }

  /** @param {Note} note */
  const row = (note) => html`
    <div class="panel row" key=${note.id}>
      <p><strong>${note.worker}:</strong> ${note.text}</p>
      <div class="tools">
        <${Button} action=${() => act("decide_note", { id: note.id, accept: false })} report=${setError}>Dismiss<//>
        <${Button} class="primary" action=${() => accept(note)} report=${setError}>Accept<//>
      </div>
    </div>`;
  const about = "A manager suggested these. They count only once you accept them.";
  return notes.length > 0 && section("Proposed notes", about, [notes.map(row), html`<${Problem} error=${error} />`]);
}

/** @param {Edits} edits @param {string} key */
function conflict(edits, key) {
  const theirs = edits.own(key);
  return html`
    <div class="notice warn row" role="alert" key=${key}>
      <p><code>${key}</code> was changed elsewhere${theirs === null ? ": it was reset." : `, to: ${asText(theirs)}`}</p>
      <div class="tools">
        <${Button} action=${() => edits.put(key, null)}>Take that<//>
        <${Button} action=${() => edits.rebase(key)}>Keep mine<//>
      </div>
    </div>`;
}

/** @param {{edits: Edits}} properties */
function SaveBar({ edits }) {
  const [failure, setFailure] = useState({ error: /** @type {unknown} */ (null), edits: edits.all });
  const keys = Object.keys(edits.all);
  if (keys.length === 0) return null;
  const conflicts = edits.conflicts();

  async function save() {
    const latest = await overLatest(edits);
    if (latest.conflicts().length > 0) return refresh();
    const sent = latest.all;
    const request = { changes: latest.changes(), revision: latest.stored.revision, global: !edits.parent };
    const saved = new Edits(edits.draft, await act("configure", request), edits.parent);
    // What was typed while the request was on its way stays.
    for (const key of Object.keys(sent)) {
      if (saved.all[key] === sent[key]) saved.put(key, null);
      else saved.rebase(key);
    }
  }

  /** @param {unknown} error */
  const report = (error) => setFailure({ error, edits: edits.all });
  return html`
    <div class="savebar">
      ${conflicts.map((key) => conflict(edits, key))}
      ${notice("warn", edits.mergedChanges().map(prose))}
      ${failure.edits === edits.all && html`<${Problem} error=${failure.error} />`}
      <div class="row">
        <span>Unsaved: ${keys.join(", ")}</span>
        <div class="tools">
          <${Button} action=${() => edits.draft.clear()}>Discard<//>
          <${Button} class="primary" disabled=${conflicts.length > 0} action=${save} report=${report}>Save<//>
        </div>
      </div>
    </div>`;
}

/** @param {{global: boolean}} properties */
export function Settings({ global }) {
  const draft = useDraft("settings", NO_EDITS, global ? "" : currentProject());
  const stored = useQuery("settings", { global });
  const parent = useQuery("settings", { global: true });
  const roster = useQuery("roster", { query: { full: true, hidden: true }, global });
  const edits = stored.data && parent.data && new Edits(draft, stored.data, global ? null : parent.data);
  const workers = roster.data?.workers;

  /** @param {string} label @param {string} scope */
  const tab = (label, scope) =>
    html`<a href=${href({ settings: scope })} aria-current=${global === (scope === "global") ? "page" : undefined}>${label}</a>`;
  /** @param {Edits} edits */
  const body = (edits) => html`
    ${!global && html`<${Proposals} edits=${edits} />`}
    ${workers ? html`<${Workers} workers=${workers} edits=${edits} />` : html`<div class="group">${pending(roster, "Asking the installed CLIs…")}</div>`}
    ${generalSections(edits)}
    <${Templates} />
    ${workers && html`<${Models} workers=${workers} edits=${edits} />`}
    <${SaveBar} edits=${edits} />`;
  return html`
    <div class="settings">
      <div class="heading">
        <div>
          <h1>Settings</h1>
          <p class="dim">${global ? "Every project inherits these." : "These override the global settings for this project."}</p>
        </div>
        <nav class="tabs" aria-label="Scope">${currentProject() && tab("This project", "project")}${tab("Global", "global")}</nav>
      </div>
      ${edits ? body(edits) : pending(stored.error ? stored : parent)}
    </div>`;
}
