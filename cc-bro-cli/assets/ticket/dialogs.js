// The actions on a ticket that ask something first.

/** @import { ComponentChildren as Children } from "preact" */
/** @import { Merge, Ticket } from "../types.js" */

import { NewTicket } from "../new-ticket.js";
import { bind, useDraft } from "../state/drafts.js";
import { act } from "../state/query.js";
import { NO_CHOICE, useWorkerChoice } from "../ui/choice.js";
import { count } from "../ui/format.js";
import { Confirm, checkbox, field, html, notice } from "../ui/parts.js";
import { followUpDraft } from "./drafts.js";

/**
 * @typedef {object} Properties
 * @property {Ticket} ticket
 * @property {() => void} close
 * @property {(outcome: Children) => void} show Shows what came of it, on the ticket's page.
 * @property {(options: Partial<Merge>) => Promise<void>} merge
 */

/** @param {Properties} properties */
function Review({ ticket, close }) {
  const draft = useDraft(`review ${ticket.name}`, { ...NO_CHOICE, focus: "" });
  const choice = useWorkerChoice(draft, { avoid: ticket.worker });
  async function start() {
    const receipt = await act("review", {
      name: ticket.name,
      base: null,
      request: { ...choice.chosen, text: draft.value.focus },
    });
    followUpDraft(receipt.name).update({ receipt });
    draft.clear();
  }
  return html`
    <${Confirm} title="Review ${ticket.name}" verb="Start review" action=${start} close=${close}>
      ${choice.node}
      ${field("What to look at most (optional)", html`<textarea rows="2" ...${bind(draft, "focus")} />`)}
    <//>`;
}

/** @param {Properties} properties */
function MergeWithOptions({ ticket, close, merge }) {
  const empty = { message: "", into: "", sync: false, dry_run: false, force: false, no_verify: false };
  const draft = useDraft(`merge ${ticket.name}`, empty);
  const { message, into, dry_run } = draft.value;
  async function run() {
    await merge({ ...draft.value, message: message || null, into: into || null });
    // An override is chosen for one merge, and must not wait, ticked, for the next.
    if (dry_run) draft.update({ dry_run: false });
    else draft.clear();
  }
  return html`
    <${Confirm} title="Merge ${ticket.name}" verb=${dry_run ? "Try it" : "Merge"} action=${run} close=${close}>
      ${field("Commit message", html`<textarea rows="2" placeholder=${ticket.title} ...${bind(draft, "message")} />`)}
      ${field("Into", html`<input placeholder=${ticket.target} ...${bind(draft, "into")} />`)}
      <div class="choices">
        ${checkbox("Give it back to its worker once, if it conflicts or fails", bind(draft, "sync"))}
        ${checkbox("Only try: move no branch", bind(draft, "dry_run"))}
        ${checkbox("Land despite an unfinished turn, its failed check, or a review's findings", bind(draft, "force"))}
        ${checkbox("Skip the commit hooks", bind(draft, "no_verify"))}
      </div>
    <//>`;
}

/** @param {Properties} properties */
function Commit({ ticket, close, show }) {
  const draft = useDraft(`commit ${ticket.name}`, { message: "", branch: "", no_verify: false });
  async function run() {
    const { message, branch, no_verify } = draft.value;
    const done = await act("commit", {
      name: ticket.name,
      message: message || null,
      branch: branch || null,
      no_verify,
    });
    let text = `Committed ${count(done.files.length, "file")} on ${done.branch}.`;
    if (done.files.length === 0) text = `${done.branch} already has all of ${done.name}.`;
    show([notice("good", [text]), notice("warn", done.warnings ?? [])]);
    draft.clear();
  }
  return html`
    <${Confirm} title="Commit ${ticket.name}" verb="Commit" action=${run} close=${close}>
      ${field("Commit message", html`<textarea rows="2" placeholder=${ticket.title} ...${bind(draft, "message")} />`)}
      ${field("Branch", html`<input placeholder=${ticket.worktree?.branch} ...${bind(draft, "branch")} />`)}
      ${checkbox("Skip the commit hooks", bind(draft, "no_verify"))}
    <//>`;
}

/** @param {Properties} properties */
function Drop({ ticket, close, show }) {
  async function run() {
    const { tickets } = await act("drop", { names: [ticket.name] });
    const { saved, warnings = [] } = tickets[0] ?? {};
    show([notice("good", ["Dropped.", saved && `Its ignored files are in ${saved}.`]), notice("warn", warnings)]);
  }
  const effect = ticket.worktree
    ? "This stops it, and removes its worktree and branch, merged or not. Its history and its diff stay."
    : "This stops it. It worked in your own checkout, where no file is touched.";
  return html`<${Confirm} title="Drop ${ticket.name}?" verb="Drop" tone="danger" action=${run} close=${close}><p>${effect}</p><//>`;
}

/** @param {Properties} properties */
const HandOver = ({ ticket, close }) => html`<${NewTicket} source=${ticket} close=${close} />`;

export const DIALOGS = { handOver: HandOver, review: Review, merge: MergeWithOptions, commit: Commit, drop: Drop };
