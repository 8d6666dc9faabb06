// The dialog that starts a ticket.

/** @import { Receipt } from "./types.js" */

import { bind, useDraft } from "./state/drafts.js";
import { href } from "./state/place.js";
import { followUpDraft } from "./ticket/drafts.js";
import { NO_CHOICE, useWorkerChoice } from "./ui/choice.js";
import { Composer, EMPTY_MESSAGE } from "./ui/composer.js";
import { checkbox, Dialog, field, html } from "./ui/parts.js";

const EMPTY = { ...EMPTY_MESSAGE, ...NO_CHOICE, isOpen: false, name: "", check: "", worktree: false };

export const useNewTicketDraft = () => useDraft("new ticket", EMPTY);

export function NewTicket() {
  const draft = useNewTicketDraft();
  const choice = useWorkerChoice(draft);
  const { name, check, worktree } = draft.value;
  const message = { ...choice.chosen, worktree, check: check || null };

  /** @param {string} started @param {Receipt | null} receipt */
  function onSent(started, receipt) {
    // What was added while the message was on its way belongs to the ticket now.
    const { text, files } = draft.value;
    followUpDraft(started).update({ receipt, text, files });
    draft.clear();
    location.assign(href({ ticket: started }));
  }

  const nameInput = html`<input placeholder="auth-fix" maxlength="64" autocapitalize="off" ...${bind(draft, "name")} />`;
  return html`
    <${Dialog} title="New ticket" close=${() => draft.update({ isOpen: false })}>
      <div class="fields">
        ${field("Name", nameInput)}
        ${field("Check command", html`<input placeholder="The project's own" ...${bind(draft, "check")} />`)}
      </div>
      ${choice.node}
      <${Composer} label="What should the worker do?" draft=${draft} name=${name.trim()} message=${message} onSent=${onSent}>
        ${checkbox("Own worktree", bind(draft, "worktree"))}
      <//>
    <//>`;
}
