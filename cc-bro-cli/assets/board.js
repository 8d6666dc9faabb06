// The four columns.

/** @import { Column, Columns, TicketSummary } from "./types.js" */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { QueueDialog, QueueReport } from "./merging.js";
import { NewTicket, useNewTicketDraft } from "./new-ticket.js";
import { bind, useDraft } from "./state/drafts.js";
import { href, keepFocus } from "./state/place.js";
import { useQuery } from "./state/query.js";
import { listed } from "./ui/format.js";
import { checkbox, html, lineCounts, options, pending, prose } from "./ui/parts.js";
import { badges, hasFailed, timing } from "./ui/summary.js";

const COLUMNS = /** @type {const} */ ([
  { state: "queued", title: "Queued", advice: "Turns wait here when every place is taken." },
  { state: "working", title: "Working", advice: 'Start one: `cc-bro say fix "Make the tests pass."`' },
  { state: "review", title: "Review", advice: "Finished turns wait here for your decision." },
  { state: "done", title: "Done", advice: "Accept a ticket with `cc-bro done NAME`." },
]);

export const NO_FILTER = { search: "", worker: "", only_failed: false, limit: 100 };

/** @param {TicketSummary} ticket */
const card = (ticket) => html`
  <a key=${ticket.name} data-key="card ${ticket.name}" href=${href({ ticket: ticket.name })}
    class="card ${ticket.state} ${hasFailed(ticket) ? "failed" : ""}">
    <div class="row"><strong class="name">${ticket.name}</strong>${ticket.lines && lineCounts(...ticket.lines)}</div>
    <p class="title">${ticket.title}</p>
    ${ticket.question && html`<p class="title asks">${ticket.question.text}</p>`}
    ${ticket.step && !ticket.question && html`<p class="now">${ticket.step}</p>`}
    ${ticket.error && html`<p class="why">${ticket.error}</p>`}
    <div class="badges">${badges(ticket)}</div>
    <p class="meta">${listed([ticket.worker, ticket.model])}</p>
    <p class="meta">${timing(ticket)}</p>
  </a>`;

/** @param {Column} column */
const total = ({ tickets, more }) => `${tickets.length}${more ? "+" : ""}`;

/** @param {Columns} columns */
function headline({ working, review }) {
  const failed = review.tickets.filter(hasFailed).length;
  const alarm = failed > 0 && html`<span class="alarm">, ${failed} failed</span>`;
  return html`${total(working)} working, ${total(review)} to decide${alarm}`;
}

export function Board() {
  const filter = useDraft("filter", NO_FILTER);
  const newTicket = useNewTicketDraft();
  const [isQueueing, setQueueing] = useState(false);
  const query = useQuery("columns", filter.value);
  const settings = useQuery("settings", { global: false });
  // The last result stays while the next search is under way.
  const shown = useRef(query.data);
  if (query.data || query.error) shown.current = query.data;
  useLayoutEffect(keepFocus);

  const columns = shown.current;
  const { search, worker, only_failed, limit } = filter.value;
  const isFiltered = Boolean(search || worker || only_failed);
  const allowed = /** @type {string[]} */ (settings.data?.settings.allow ?? []);
  const tickets = COLUMNS.flatMap(({ state }) => columns?.[state].tickets ?? []);
  const workers = [...new Set([...allowed, ...tickets.map((ticket) => ticket.worker), worker])].filter(Boolean).sort();
  const unmerged = columns?.review.tickets.filter((ticket) => ticket.unmerged) ?? [];

  /** @param {(typeof COLUMNS)[number]} kind @param {Column} column */
  const drawColumn = ({ state, title, advice }, column) => html`
    <section class="column ${state}" aria-label=${title}>
      <h2>${title}<span class="total">${total(column)}</span></h2>
      <div class="cards">
        ${column.tickets.map(card)}
        ${column.tickets.length === 0 && html`<p class="empty">${isFiltered ? "No ticket matches." : prose(advice)}</p>`}
        ${column.more && html`<button type="button" onClick=${() => filter.update({ limit: limit * 4 })}>Show older tickets</button>`}
      </div>
    </section>`;

  return html`
    <div class="heading">
      <div>
        <h1>Tickets</h1>
        <p class="dim">${columns && headline(columns)}</p>
      </div>
      <div class="tools filters">
        <input type="search" aria-label="Search tickets" placeholder="Search" ...${bind(filter, "search")} />
        <select aria-label="Only this worker" ...${bind(filter, "worker")}>${options(workers, "All workers")}</select>
        ${checkbox("Only failed", bind(filter, "only_failed"))}
        ${unmerged.length > 1 && html`<button type="button" onClick=${() => setQueueing(true)}>Merge several…</button>`}
        <button type="button" class="primary" onClick=${() => newTicket.update({ isOpen: true })}>New ticket</button>
      </div>
    </div>
    <${QueueReport} tickets=${tickets} />
    ${isQueueing && html`<${QueueDialog} tickets=${unmerged} close=${() => setQueueing(false)} />`}
    ${columns ? html`<div class="columns">${COLUMNS.map((kind) => drawColumn(kind, columns[kind.state]))}</div>` : pending(query)}
    ${newTicket.value.isOpen && html`<${NewTicket} close=${() => newTicket.update({ isOpen: false })} />`}`;
}
