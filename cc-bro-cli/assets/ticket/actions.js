// What can be done with a ticket, and which of that is the next step.

/** @import { ComponentChildren as Children } from "preact" */
/** @import { Diff, Ticket } from "../types.js" */

import { useState } from "preact/hooks";
import { call } from "../state/api.js";
import { bind, useDraft } from "../state/drafts.js";
import { act } from "../state/query.js";
import { NO_CHOICE, useWorkerChoice } from "../ui/choice.js";
import { count } from "../ui/format.js";
import { Button, Confirm, field, html, notice, Problem } from "../ui/parts.js";
import { followUpDraft } from "./drafts.js";

/**
 * What came of the last action. It is shown until the ticket moves on from the state that the action left.
 * @param {Ticket} ticket
 */
function useOutcome(ticket) {
  const state = JSON.stringify([ticket.turn, ticket.status, ticket.state, ticket.merged]);
  const [outcome, setOutcome] = useState(/** @type {{node: Children, state?: string}} */ ({ node: null }));
  outcome.state ??= state;
  /** @param {Children} node */
  const show = (node) => setOutcome({ node });
  return { node: outcome.state === state && outcome.node, show };
}

/** @param {Ticket} ticket @param {boolean} hasWork */
function nextStep(ticket, hasWork) {
  const { review } = ticket;
  if (ticket.state === "done") return "";
  if (ticket.error) return "retry";
  if (ticket.review_of) return "done";
  if (ticket.check_passed === false) return "fix";
  if (review?.verdict === "changes" && !review.outdated) return "findings";
  if (review && !review.status) return "";
  return hasWork ? "merge" : "done";
}

/** @param {{ticket: Ticket, close: () => void}} properties */
function ReviewDialog({ ticket, close }) {
  const draft = useDraft(`review ${ticket.name}`, { ...NO_CHOICE, focus: "" });
  const choice = useWorkerChoice(draft, { avoid: ticket.worker });
  async function start() {
    const receipt = await act("review", { name: ticket.name, request: { ...choice.chosen, text: draft.value.focus } });
    followUpDraft(receipt.name).update({ receipt });
    draft.clear();
  }
  return html`
    <${Confirm} title="Review ${ticket.name}" verb="Start review" action=${start} close=${close}>
      ${choice.node}
      ${field("What to look at most (optional)", html`<textarea rows="2" ...${bind(draft, "focus")} />`)}
    <//>`;
}

/** Puts words about the work into the follow-up, for the user to add to and send. @param {string} name @param {string} about @param {string} text */
function addRemark(name, about, text) {
  const draft = followUpDraft(name);
  const others = draft.value.remarks.filter((remark) => remark.about !== about);
  draft.update({ remarks: [...others, { id: crypto.randomUUID(), about, quote: "", text }] });
  const box = document.querySelector("main .composer textarea");
  if (box instanceof HTMLElement) box.focus();
}

/** @param {Ticket} ticket @param {Diff | undefined} diff */
export function useActions(ticket, diff) {
  const { name, review } = ticket;
  const outcome = useOutcome(ticket);
  const [dialog, setDialog] = useState("");
  const close = () => setDialog("");
  const hasWork = Boolean(ticket.worktree && !ticket.merged && diff?.changes.length);
  const next = ticket.worktree && !diff && !ticket.error ? "" : nextStep(ticket, hasWork);

  /** @param {string} key @param {string} label @param {() => unknown} action @param {string} [tone] */
  function button(key, label, action, tone = "") {
    /** @param {unknown} error */
    const report = (error) => outcome.show(html`<${Problem} error=${error} />`);
    return html`<${Button} key=${key} class=${key === next ? "primary" : tone} action=${action} report=${report}>${label}<//>`;
  }

  async function retry() {
    followUpDraft(name).update({ receipt: await act("retry", { name }) });
  }

  async function merge() {
    const { files, into, warnings = [] } = await act("merge", { name });
    outcome.show([notice("good", [`Merged ${count(files.length, "file")} into ${into}.`]), notice("warn", warnings)]);
  }

  async function sendFindings() {
    if (!review) return;
    const { turns } = await call("show", { name: review.name, all: false });
    addRemark(name, `Findings of ${review.worker}`, turns.at(-1)?.reply ?? "");
  }

  const sendFailure = () => addRemark(name, "The check failed", ticket.turns.at(-1)?.check?.output ?? "");

  const isBusy = ticket.state === "working" || ticket.state === "queued";
  const buttons = isBusy
    ? [button("stop", "Stop", () => act("stop", { name }), "danger")]
    : [
        ticket.error && button("retry", "Retry", retry),
        ticket.check_passed === false && button("fix", "Send the failure back…", sendFailure),
        !ticket.review_of && review?.verdict === "changes" && button("findings", "Send the findings…", sendFindings),
        !ticket.review_of && button("review", "Review…", () => setDialog("review")),
        hasWork && button("merge", "Merge", merge),
        ticket.state !== "done" && button("done", "Done", () => act("done", { name })),
      ];
  return {
    buttons: html`<div class="tools actions">${buttons}</div>`,
    outcome: html`
      <div role="status">${outcome.node}</div>
      ${dialog === "review" && html`<${ReviewDialog} ticket=${ticket} close=${close} />`}`,
  };
}
