// Merging one ticket or a queue of them, and showing how that goes on whichever page is open.

/** @import { Merge, Merged, MergeEntry, TicketSummary, Update } from "./types.js" */

import { Cell, useCell } from "./state/cell.js";
import { bind, useDraft } from "./state/drafts.js";
import { currentProject } from "./state/place.js";
import { act } from "./state/query.js";
import { count } from "./ui/format.js";
import { badge, Confirm, checkbox, html, notice, Problem } from "./ui/parts.js";
import { badges, isReadyToMerge, ticketLink } from "./ui/summary.js";

/** @typedef {{project: string, names: string[], steps: Record<string, string>}} Run */

/** The merges that this tab has under way. */
const runs = new Cell(/** @type {Run[]} */ ([]));

/** The results of this tab's last queue. */
const lastQueue = new Cell({
  project: "",
  entries: /** @type {MergeEntry[]} */ ([]),
  error: /** @type {unknown} */ (null),
});

const DEFAULTS = { into: null, message: null, sync: false, dry_run: false, force: false, no_verify: false };

/** @param {string[]} names @param {Partial<Merge>} [options] */
export async function merge(names, options) {
  /** @type {Run} */
  const run = { project: currentProject(), names, steps: {} };
  /** @param {Update} update */
  function onUpdate(update) {
    if (update.type === "step" && update.state === "running")
      run.steps[update.name] = `${update.tool}: ${update.detail}`;
    else if (update.type === "started") run.steps[update.name] = "back with its worker";
    else if (update.type === "merged") run.steps[update.name] = "landed";
    else return;
    runs.set([...runs.value]);
  }
  runs.set([...runs.value, run]);
  try {
    return await act("merge", { ...DEFAULTS, ...options, names }, onUpdate);
  } finally {
    runs.set(runs.value.filter((other) => other !== run));
  }
}

/** The runs in this project, or only those with one ticket. @param {string} [name] */
export function useRuns(name) {
  return useCell(runs).filter((run) => run.project === currentProject() && (!name || run.names.includes(name)));
}

/** @param {Run} run */
export const progress = (run) => html`
  <div class="notice busy">
    <p>Merging ${count(run.names.length, "ticket")}…</p>
    ${run.names.map((name) => html`<p><b>${name}</b> <code>${run.steps[name] ?? "in the queue"}</code></p>`)}
  </div>`;

/** @param {Merged} merged */
export function mergedNotice({ name, into, files, dry_run, warnings = [], forced = [], ignored = [] }) {
  let text = `${dry_run ? "Would merge" : "Merged"} ${count(files.length, "file")} into ${into}.`;
  if (files.length === 0) text = `${into} already has all of ${name}.`;
  const cautions = [
    ...warnings,
    forced.length > 0 && `Forced: ${forced.join("; ")}.`,
    ignored.length > 0 && `Ignored by Git, and so only in the worktree: ${ignored.join(", ")}.`,
  ];
  return [notice("good", [text]), notice("warn", cautions)];
}

/** @param {string[]} names @param {boolean} sync */
async function runQueue(names, sync) {
  const project = currentProject();
  lastQueue.set({ project, entries: [], error: null });
  try {
    const answer = await merge(names, { sync });
    lastQueue.set({
      project,
      entries: "tickets" in answer ? answer.tickets : [{ ...answer, landed: true }],
      error: null,
    });
  } catch (error) {
    lastQueue.set({ project, entries: [], error });
  }
}

/** @param {{tickets: TicketSummary[], close: () => void}} properties */
export function QueueDialog({ tickets, close }) {
  const draft = useDraft("merge queue", { names: /** @type {string[]} */ ([]), sync: false });
  const names = draft.value.names.filter((name) => tickets.some((ticket) => ticket.name === name));

  /** @param {TicketSummary} ticket */
  function row(ticket) {
    const place = names.indexOf(ticket.name) + 1;
    const onInput = () =>
      draft.update({ names: place ? names.filter((name) => name !== ticket.name) : [...names, ticket.name] });
    return html`
      <div class="tools" key=${ticket.name}>
        ${checkbox(ticket.name, { checked: place > 0, onInput })}
        ${place > 0 && badge(`#${place}`, "busy")}
        <span class="meta">into ${ticket.target}</span>
        ${badges(ticket)}
      </div>`;
  }

  function start() {
    if (names.length === 0) throw new Error("Tick the tickets to merge.");
    runQueue(names, draft.value.sync);
    draft.update({ names: [] });
  }

  const oldestFirst = tickets.filter(isReadyToMerge).toReversed();
  const tickReady = () => draft.update({ names: oldestFirst.map(({ name }) => name) });
  return html`
    <${Confirm} title="Merge several tickets" verb="Merge ${count(names.length, "ticket")}" action=${start} close=${close}>
      <p class="dim">They are stacked in the order that you tick them, and checked together. Those at fault are left out.</p>
      <div class="choices">${tickets.map(row)}</div>
      <div class="row">
        ${checkbox("Give one that conflicts or fails back to its worker, once", bind(draft, "sync"))}
        <button type="button" class="quiet" onClick=${tickReady}>Tick all that are ready</button>
      </div>
    <//>`;
}

/** @param {{tickets: TicketSummary[]}} properties Those on the board, by which a failure is known to be past. */
export function QueueReport({ tickets }) {
  const underWay = useRuns();
  const { project, entries, error } = useCell(lastQueue);
  const hasResult = project === currentProject() && (entries.length > 0 || Boolean(error));

  /** @param {MergeEntry} entry */
  function outcome(entry) {
    if (!("error" in entry)) return mergedNotice(entry);
    const isMergedNow = tickets.some((ticket) => ticket.name === entry.name && ticket.merged);
    return isMergedNow ? notice("good", ["Merged since."]) : html`<${Problem} error=${entry.error} />`;
  }

  const result = html`
    <section class="panel queue" aria-label="Last merge">
      <div class="row">
        <h2>Last merge</h2>
        <button type="button" class="quiet" onClick=${() => lastQueue.set({ project, entries: [], error: null })}>Dismiss</button>
      </div>
      <dl>${entries.map((entry) => html`<dt>${ticketLink(entry.name)}</dt><dd>${outcome(entry)}</dd>`)}</dl>
      <${Problem} error=${error} />
    </section>`;
  return html`<div role="status">${underWay.map(progress)}</div>${hasResult && result}`;
}
