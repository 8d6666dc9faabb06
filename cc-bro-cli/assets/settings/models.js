// The table of models, and hiding some of them.

/** @import { Limits, ModelRow, TrackRecord, WorkerInfo } from "../types.js" */
/** @import { Edits } from "./edits.js" */

import { bind, useDraft } from "../state/drafts.js";
import { count, duration, listed, number, percent } from "../ui/format.js";
import { badge, checkbox, html, section } from "../ui/parts.js";

/** The table shows this many. Searching finds the rest. */
const MAX_ROWS = 40;

/** @param {TrackRecord | null | undefined} record */
function trackRecord(record) {
  if (!record) return "—";
  const { turns, completed, accepted_first_try, median_ms } = record;
  const facts = [
    count(turns, "turn"),
    `${percent(completed)} completed`,
    accepted_first_try !== null && `${percent(accepted_first_try)} first try`,
    median_ms !== null && `median ${duration(median_ms)}`,
  ];
  return listed(facts, ", ");
}

/** @param {string} worker @param {ModelRow} model @param {Edits} edits */
function row(worker, model, edits) {
  const key = `workers.${worker}.hidden`;
  // A model may have been hidden by a short name, or with its whole family.
  const names = [model.id, ...(model.hidden_by ?? [])];
  const globalList = edits.parent?.settings[key];
  const isHiddenGlobally = Array.isArray(globalList) && names.some((name) => globalList.includes(name));
  const isHidden = isHiddenGlobally || names.some((name) => edits.list(key).includes(name));
  /** @param {{currentTarget: HTMLInputElement}} event */
  const onInput = ({ currentTarget: { checked } }) => edits.toggle(key, checked ? [model.id] : names, checked);
  const { input, context_tokens } = /** @type {ModelRow["capabilities"] & Partial<Limits>} */ (model.capabilities);
  const takes = Object.entries(input).map(([kind, support]) => {
    if (support === "unknown") return badge(`${kind}?`);
    return support && badge(kind, "good");
  });
  return html`
    <tr key="${worker} ${model.id}">
      <td><input type="checkbox" aria-label="Hide ${model.id}" checked=${isHidden} disabled=${isHiddenGlobally} onInput=${onInput} /></td>
      <td>
        <strong>${model.id}</strong> ${isHiddenGlobally && badge("hidden globally")}
        <div class="meta">${listed([worker, model.summary])}</div>
      </td>
      <td><div class="badges">${takes}</div></td>
      <td>${typeof context_tokens === "number" ? number(context_tokens) : html`<span class="dim">unknown</span>`}</td>
      <td>${trackRecord(model.record)}</td>
    </tr>`;
}

/** @param {{workers: WorkerInfo[], edits: Edits}} properties */
export function Models({ workers, edits }) {
  const filter = useDraft("model filter", { search: "", showsAll: false });
  const words = filter.value.search.toLowerCase().split(" ");
  const allowed = edits.list("allow");
  const showsAll = filter.value.showsAll || !edits.parent;
  const found = workers
    .filter(({ id }) => showsAll || allowed.includes(id))
    .flatMap(({ id, models = [] }) => models.map((model) => ({ id, model })))
    .filter(({ id, model }) =>
      words.every((word) => listed([id, model.id, model.summary]).toLowerCase().includes(word)),
    );
  const content = html`
    <div class="tools filters">
      <input type="search" placeholder="Search models" aria-label="Search models" ...${bind(filter, "search")} />
      ${edits.parent && checkbox("Include workers that are not allowed", bind(filter, "showsAll"))}
    </div>
    <div class="panel scroll" tabindex="0" role="group" aria-label="Table of models">
      <table>
        <thead><tr>${["Hide", "Model", "Takes", "Context", "Track record"].map((title) => html`<th>${title}</th>`)}</tr></thead>
        <tbody>${found.slice(0, MAX_ROWS).map(({ id, model }) => row(id, model, edits))}</tbody>
      </table>
    </div>
    ${found.length === 0 && html`<p class="meta">No model matches.</p>`}
    ${found.length > MAX_ROWS && html`<p class="meta">${found.length - MAX_ROWS} more. Search to narrow them down.</p>`}`;
  const about =
    "What each can receive through its worker; a question mark is unknown. A hidden model is left out of the roster, and refused.";
  return section("Models", about, content);
}
