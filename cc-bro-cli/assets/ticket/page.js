// One ticket: its conversation, its changes, and what can be done with it.

/** @import { ComponentChildren as Children } from "preact" */
/** @import { Receipt, Ticket } from "../types.js" */

import { useState } from "preact/hooks";
import { asFailure } from "../state/api.js";
import { useCell } from "../state/cell.js";
import { bind } from "../state/drafts.js";
import { href } from "../state/place.js";
import { refresh, useQuery } from "../state/query.js";
import { useWorkerChoice } from "../ui/choice.js";
import { Composer } from "../ui/composer.js";
import { count, number, percent } from "../ui/format.js";
import { Button, badge, checkbox, field, html, pending } from "../ui/parts.js";
import { badges, isBusy, isReview, reviewBadge, ticketLink, timing } from "../ui/summary.js";
import { useActions } from "./actions.js";
import { Changes } from "./diff.js";
import { followUpDraft } from "./drafts.js";
import { Question } from "./question.js";
import { Turn } from "./turn.js";

/** @param {Ticket} ticket */
function facts(ticket) {
  const context = ticket.turns.findLast((turn) => turn.context)?.context;
  const reviews = ticket.reviews?.map(
    (review) => html`<div class="tools">${ticketLink(review.name)}${reviewBadge(review)}</div>`,
  );
  /** @type {[string, Children][]} */
  const rows = [
    ["Worker", ticket.worker],
    ["Model", [ticket.model ?? "The CLI's default", ticket.effort && ` (${ticket.effort})`]],
    ["Access", ticket.access],
    ["Context", context && `${percent(context.used / context.size)} of ${number(context.size)} tokens`],
    ["Branch", ticket.worktree?.branch],
    [
      "Target",
      ticket.target && [
        ticket.target,
        Boolean(ticket.behind) && `, ${count(ticket.behind ?? 0, "commit")} ahead of this work`,
      ],
    ],
    ["Merged as", ticket.merged && html`<code>${ticket.merged.slice(0, 10)}</code>`],
    ["Forced past", ticket.forced?.join("; ")],
    ["Review of", ticket.review_of && ticketLink(ticket.review_of)],
    ["Reviews", reviews],
  ];
  return html`<dl>${rows.map(([term, value]) => value && html`<dt>${term}</dt><dd>${value}</dd>`)}</dl>`;
}

/** @param {{ticket: Ticket}} properties */
function TurnOptions({ ticket }) {
  const draft = followUpDraft(ticket.name);
  useCell(draft);
  const choice = useWorkerChoice(draft, { fixed: ticket });
  return html`
    <div class="panel options">
      ${choice.node}
      ${field("Check command", html`<input placeholder="As before" ...${bind(draft, "check")} />`)}
    </div>`;
}

/** @param {{ticket: Ticket}} properties */
function FollowUp({ ticket }) {
  const draft = followUpDraft(ticket.name);
  const { model, effort, check, queue } = useCell(draft);
  const [wantsOptions, setWantsOptions] = useState(false);
  // A choice that will apply is never out of sight.
  const showsOptions = wantsOptions || Boolean(model || effort || check);
  const message = {
    queue: isBusy(ticket) && queue,
    model: model || null,
    effort: effort || null,
    check: check || null,
  };

  /** The ticket keeps these choices. @param {string} _ @param {Receipt | null} receipt */
  const onSent = (_, receipt) => draft.update({ receipt, model: "", effort: "", check: "" });
  return html`
    <${Composer} label="Send a follow-up" draft=${draft} name=${ticket.name} ticket=${ticket} message=${message} onSent=${onSent}>
      ${!showsOptions && html`<button type="button" class="quiet" onClick=${() => setWantsOptions(true)}>Change the model or check</button>`}
      ${isBusy(ticket) && checkbox("After this turn", bind(draft, "queue"))}
    <//>
    <div onFocusIn=${() => setWantsOptions(true)}>${showsOptions && html`<${TurnOptions} ticket=${ticket} />`}</div>`;
}

/** @param {{ticket: Ticket}} properties */
function Turns({ ticket }) {
  const { receipt } = useCell(followUpDraft(ticket.name));
  const turns = ticket.turns.map((turn) => {
    const isCurrent = turn.turn === ticket.turn && ticket.state !== "done";
    return html`<${Turn} key=${turn.turn} turn=${turn} isCurrent=${isCurrent} receipt=${receipt?.turn === turn.turn ? receipt : null} />`;
  });
  return html`<div class="turns">${turns}</div>`;
}

/** @param {{ticket: Ticket}} properties */
function Loaded({ ticket }) {
  const { name, state } = ticket;
  const diff = useQuery(
    "diff",
    isReview(ticket) ? undefined : { name, turn: null, stat: false, paths: [], exact: false, abridged: false },
  );
  const actions = useActions(ticket, diff.data);
  let changes = pending({});
  if (isReview(ticket)) changes = html`<p class="empty">A review changes nothing.</p>`;
  else if (diff.error) changes = html`<p class="empty">${asFailure(diff.error).message}</p>`;
  else if (diff.data) changes = html`<${Changes} diff=${diff.data} />`;
  return html`
    <div class="heading">
      <div>
        <div class="tools">
          <h1>${name}</h1>
          ${badge(state === "review" ? "to decide" : state, state === "working" ? "busy" : "")}
          ${badges(ticket)}
        </div>
        <p class="dim">${ticket.title}</p>
      </div>
      ${actions.main}
    </div>
    ${actions.outcome}
    <div class="split">
      <section aria-label="Conversation">
        <${Turns} ticket=${ticket} />
        ${ticket.question && html`<${Question} key=${ticket.question.id} name=${name} question=${ticket.question} />`}
        <${FollowUp} ticket=${ticket} />
      </section>
      <section class="side" aria-label="Work">
        <div class="panel">${facts(ticket)}<p class="meta">${timing(ticket)}</p>${actions.lesser}</div>
        <div class="row"><h2>Changes</h2><${Button} class="quiet" action=${refresh}>Refresh<//></div>
        ${changes}
      </section>
    </div>`;
}

/** @param {{name: string}} properties */
export function TicketPage({ name }) {
  const query = useQuery("show", { name, all: true });
  return html`
    <a class="back" href=${href()}>← Board</a>
    ${query.data ? html`<${Loaded} ticket=${query.data} />` : html`<h1>${name}</h1>${pending(query)}`}`;
}
