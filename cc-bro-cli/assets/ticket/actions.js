// What can be done with a ticket, and which of that is the next step.

/** @import { ComponentChildren as Children } from "preact" */
/** @import { Diff, Merge, Ticket } from "../types.js" */

import { useState } from "preact/hooks";
import { merge, mergedNotice, progress, useRuns } from "../merging.js";
import { asFailure, call } from "../state/api.js";
import { act } from "../state/query.js";
import { Button, html, Problem } from "../ui/parts.js";
import { isBusy, isReview, needsChanges, needsRetry } from "../ui/summary.js";
import { DIALOGS } from "./dialogs.js";
import { followUpDraft } from "./drafts.js";

/** @typedef {{node: Children, next?: string, state?: string}} Outcome */

/**
 * What came of the last action. It holds until the ticket moves on from the state that the action left.
 * @param {Ticket} ticket
 */
function useOutcome(ticket) {
  const state = JSON.stringify([ticket.turn, ticket.status, ticket.state, ticket.merged, ticket.base]);
  const [outcome, setOutcome] = useState(/** @type {Outcome} */ ({ node: null }));
  outcome.state ??= state;
  return { outcome: outcome.state === state ? outcome : null, setOutcome };
}

/** @param {Ticket} ticket @param {boolean} hasWork */
function nextStep(ticket, hasWork) {
  if (ticket.state === "done") return "";
  const kind = ticket.turns.at(-1)?.error?.kind;
  if ((kind === "quota" || kind === "session_lost") && !isReview(ticket)) return "handOver";
  if (ticket.error) return ticket.turns.at(-1)?.error?.permanent ? "" : "retry";
  if (isReview(ticket)) return "done";
  if (ticket.check_passed === false) return "fix";
  if (needsChanges(ticket)) return "findings";
  if (ticket.review && !ticket.review.status) return "";
  return hasWork ? "merge" : "done";
}

/**
 * Puts words about the work into the follow-up, for the user to add to and send.
 * @param {string} name @param {string} about @param {string} text
 */
function addRemark(name, about, text) {
  const draft = followUpDraft(name);
  const others = draft.value.remarks.filter((remark) => remark.about !== about);
  draft.update({ remarks: [...others, { id: crypto.randomUUID(), about, quote: "", text }] });
  const box = document.querySelector("main .composer textarea");
  if (box instanceof HTMLElement) box.focus();
}

/**
 * The main buttons, the lesser ones, and the place for what comes of either.
 * @param {Ticket} ticket @param {Diff | undefined} diff
 */
export function useActions(ticket, diff) {
  const { name, review } = ticket;
  const { outcome, setOutcome } = useOutcome(ticket);
  const [dialog, setDialog] = useState(/** @type {keyof typeof DIALOGS | null} */ (null));
  const merges = useRuns(name);
  const hasWorktree = Boolean(ticket.worktree) && !ticket.worktree_absent;
  // The diff also sees edits by hand. After a merge it shows what landed.
  const hasWork = Boolean(hasWorktree && !ticket.merged && (diff ? diff.changes.length : ticket.unmerged));
  const next = outcome?.next ?? nextStep(ticket, hasWork);
  /** @param {Children} node */
  const show = (node) => setOutcome({ node });

  /** @param {string} key @param {string} label @param {() => unknown} action @param {string} [look] */
  function button(key, label, action, look = "") {
    /** @param {unknown} error */
    function report(error) {
      const isMendedBySync = key === "merge" && error && asFailure(error).hint?.includes("cc-bro sync");
      setOutcome({ node: html`<${Problem} error=${error} />`, next: isMendedBySync ? "sync" : undefined });
    }
    return html`<${Button} key=${key} class=${key === next ? "primary" : look} action=${action} report=${report}>${label}<//>`;
  }

  /** @param {keyof typeof DIALOGS} kind @param {string} label @param {string} [look] */
  const opener = (kind, label, look = "quiet") =>
    html`<${Button} key="open ${kind}" class=${look} action=${() => setDialog(kind)}>${label}<//>`;

  /** @param {Partial<Merge>} [options] */
  async function land(options) {
    const answer = await merge([name], options);
    if (!("tickets" in answer)) show(mergedNotice(answer));
  }

  const retry = async () => followUpDraft(name).update({ receipt: await act("retry", { name }) });
  const sync = async () => followUpDraft(name).update({ receipt: await act("sync", { name, message: "" }) });

  async function sendFindings() {
    if (!review) return;
    const { turns } = await call("show", { name: review.name, all: false });
    addRemark(name, `Findings of ${review.worker}`, turns.at(-1)?.reply ?? "");
  }

  function sendFailure() {
    addRemark(name, "The check failed", ticket.turns.findLast((turn) => turn.check)?.check?.output ?? "");
  }

  const isIdle = !isBusy(ticket) && merges.length === 0;
  const isWriter = !isReview(ticket);
  const canLand = isIdle && hasWork;
  const main = [
    isBusy(ticket) && button("stop", "Stop", () => act("stop", { name }), "danger"),
    isIdle && next === "handOver" && opener("handOver", "Hand over…", "primary"),
    isIdle && needsRetry(ticket) && button("retry", "Retry", retry),
    isIdle && ticket.check_passed === false && button("fix", "Send the failure back…", sendFailure),
    isIdle && isWriter && needsChanges(ticket) && button("findings", "Send the findings…", sendFindings),
    isIdle && isWriter && opener("review", "Review…", ""),
    isIdle && (Boolean(ticket.behind) || next === "sync") && button("sync", "Sync", sync),
    canLand && button("merge", "Merge", () => land()),
    isIdle && ticket.state !== "done" && button("done", "Done", () => act("done", { name, more: [] })),
  ];
  const lesser = [
    canLand && opener("merge", "Merge with options…"),
    canLand && opener("commit", "Commit…"),
    isWriter && next !== "handOver" && opener("handOver", "Hand over…"),
    (ticket.state !== "done" || hasWorktree) && isWriter && opener("drop", "Drop…", "quiet danger"),
  ];
  return {
    main: html`<div class="tools actions">${main}</div>`,
    lesser: html`<div class="tools lesser">${lesser}</div>`,
    outcome: html`
      <div role="status">${merges.map(progress)}${outcome?.node}</div>
      ${dialog && html`<${DIALOGS[dialog]} ticket=${ticket} close=${() => setDialog(null)} show=${show} merge=${land} />`}`,
  };
}
