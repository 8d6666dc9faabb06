// What a card and a ticket's page both say about it.

/** @import { ReviewLink, TicketSummary } from "../types.js" */

import { href } from "../state/place.js";
import { duration } from "./format.js";
import { badge, Clock, html } from "./parts.js";

/** @param {TicketSummary} ticket */
export const isBusy = (ticket) => ticket.state === "queued" || ticket.state === "working";

/** A review of the user's own changes has no `review_of`. @param {TicketSummary} ticket */
export const isReview = (ticket) => Boolean(ticket.review_of) || ticket.review?.name === ticket.name;

/** @param {TicketSummary} ticket */
export const needsRetry = (ticket) => Boolean(ticket.error || ticket.unanswered?.length);

/** @param {TicketSummary} ticket */
export const needsChanges = ({ review }) => review?.verdict === "changes" && !review.outdated;

/** @param {TicketSummary} ticket */
export const hasFailed = (ticket) => needsRetry(ticket) || ticket.check_passed === false;

/** @param {TicketSummary} ticket */
export const isReadyToMerge = (ticket) => Boolean(ticket.unmerged) && !hasFailed(ticket) && !needsChanges(ticket);

/** @param {string} name */
export const ticketLink = (name) => html`<a href=${href({ ticket: name })}>${name}</a>`;

const VERDICTS = {
  approve: { text: "approved", tone: "good" },
  changes: { text: "changes asked", tone: "warn" },
  unknown: { text: "no clear verdict", tone: "warn" },
};

/** @param {ReviewLink} review */
export function reviewBadge({ verdict, status, outdated }) {
  let shown = { text: "in review", tone: "busy" };
  if (verdict) shown = VERDICTS[verdict];
  else if (status) shown = { text: `review ${status}`, tone: "bad" };
  return outdated ? badge(`${shown.text}, out of date`) : badge(shown.text, shown.tone);
}

/** @param {TicketSummary} ticket */
export const badges = (ticket) => [
  ticket.question && badge("asks you", "warn"),
  ticket.error && badge(ticket.status, "bad"),
  !ticket.error && ticket.unanswered?.map((turn) => badge(`turn ${turn} failed`, "bad")),
  ticket.check_outdated && badge("check out of date"),
  ticket.check_passed === true && badge("check passed", "good"),
  ticket.check_passed === false && badge("check failed", "bad"),
  ticket.review && reviewBadge(ticket.review),
  ticket.merged && (ticket.forced?.length ? badge("merged by force", "warn") : badge("merged", "good")),
  ticket.unmerged && ticket.state === "done" && badge("not merged", "warn"),
  ticket.unmerged && Boolean(ticket.behind) && badge(`${ticket.behind} behind ${ticket.target}`),
];

/** @param {TicketSummary} ticket */
export function timing({ state, elapsed_ms, quiet_ms, updated_at }) {
  if (state === "working") {
    return html`<${Clock} elapsed=${elapsed_ms} /> · active <${Clock} elapsed=${quiet_ms} /> ago`;
  }
  const age = html`<${Clock} since=${updated_at} />`;
  return state === "queued" ? html`waiting ${age}` : html`took ${duration(elapsed_ms ?? 0)} · ${age} ago`;
}
