// The dialog that starts a ticket: afresh, or by taking another's work over.

/** @import { Receipt, Ticket } from "./types.js" */

import { bind, useDraft } from "./state/drafts.js";
import { href } from "./state/place.js";
import { useQuery } from "./state/query.js";
import { followUpDraft } from "./ticket/drafts.js";
import { NO_CHOICE, useWorkerChoice } from "./ui/choice.js";
import { Composer, EMPTY_MESSAGE } from "./ui/composer.js";
import { checkbox, Dialog, field, html } from "./ui/parts.js";

const EMPTY = {
  ...EMPTY_MESSAGE,
  ...NO_CHOICE,
  isOpen: false,
  name: "",
  check: "",
  from: "",
  worktree: false,
  ask: false,
  network: false,
};

/** @param {Ticket} [source] */
export function useNewTicketDraft(source) {
  const handOver = source && { name: `${source.name}-2`, text: "Finish this work." };
  return useDraft(`new ticket ${source?.name ?? ""}`, { ...EMPTY, ...handOver });
}

/** @param {{source?: Ticket, close: () => void}} properties */
export function NewTicket({ source, close }) {
  const draft = useNewTicketDraft(source);
  const choice = useWorkerChoice(draft, { avoid: source?.worker });
  const mayUseNetwork = useQuery("settings", { global: false }).data?.settings.allow_network === true;
  const { name, check, worktree, ask, network } = draft.value;
  const from = source ? `ticket:${source.name}` : draft.value.from.trim();
  const message = {
    ...choice.chosen,
    worktree,
    from: from || null,
    check: check || null,
    ask: ask || null,
    network: (mayUseNetwork && network) || null,
  };

  /** @param {string} started @param {Receipt | null} receipt */
  function onSent(started, receipt) {
    // What was added while the message was on its way belongs to the ticket now.
    const { text, files } = draft.value;
    followUpDraft(started).update({ receipt, text, files });
    draft.clear();
    location.assign(href({ ticket: started }));
  }

  /** @param {"name" | "check" | "from"} key @param {string} placeholder */
  const input = (key, placeholder) =>
    html`<input placeholder=${placeholder} autocapitalize="off" ...${bind(draft, key)} />`;
  return html`
    <${Dialog} title=${source ? `Hand ${source.name} over` : "New ticket"} close=${close}>
      ${source && html`<p class="dim">The new ticket starts with this one's files, instructions and last reply.</p>`}
      <div class="fields">
        ${field("Name", input("name", "auth-fix"))}
        ${field("Check command", input("check", source ? "As before" : "The project's own"))}
        ${!source && field("Start from", input("from", "A branch, a ticket, or ."))}
      </div>
      ${choice.node}
      <div class="tools flags">
        ${checkbox("Own worktree", from ? { checked: true, disabled: true } : bind(draft, "worktree"))}
        ${checkbox("May ask me questions", bind(draft, "ask"))}
        ${mayUseNetwork && checkbox("May use the network", bind(draft, "network"))}
      </div>
      <${Composer} label="What should the worker do?" draft=${draft} name=${name.trim()} message=${message} onSent=${onSent} />
    <//>`;
}
