// Writing a message. It is kept until it is known to have arrived, and never arrives twice.

/** @import { ComponentChildren as Children } from "preact" */
/** @import { Draft } from "../state/drafts.js" */
/** @import { Message, Receipt, Ticket } from "../types.js" */

import { useEffect, useRef, useState } from "preact/hooks";
import { call, Unanswered } from "../state/api.js";
import { bind } from "../state/drafts.js";
import { refresh, useQuery } from "../state/query.js";
import { Button, html, notice, Problem } from "./parts.js";

/** @typedef {{id: string, name: string}} Attached */

/** Words about the work that go out with the message: a comment on a line, or a review's findings. */
/** @typedef {{id: string, about: string, quote: string, text: string}} Remark */

/** A send that has had no answer yet. @typedef {object} Attempt
 * @property {string} name The ticket.
 * @property {string} text All that was sent.
 * @property {string} typed The part of that from the text box.
 * @property {string[]} parts The IDs of its files and remarks.
 * @property {number} copiesBefore How often the ticket had that text before.
 */

export const EMPTY_MESSAGE = {
  text: "",
  files: /** @type {Attached[]} */ ([]),
  remarks: /** @type {Remark[]} */ ([]),
  attempt: /** @type {Attempt | null} */ (null),
};

/** Attached files by ID. A reload keeps only their names. @type {Map<string, File>} */
const contents = new Map();

/** The drafts that are on their way, whichever page is shown. @type {Set<unknown>} */
const sending = new Set();

/** @param {Attached} attached @returns {Promise<[string, string]>} */
function encode({ id, name }) {
  const file = contents.get(id);
  if (!file) throw new Error(`${name} did not outlast the reload. Remove it, and attach it again.`);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve([name, String(reader.result).split(",").pop() ?? ""]);
    reader.onerror = () => reject(new Error(`Cannot read ${name}.`));
    reader.readAsDataURL(file);
  });
}

/** Counts as the runner does. @param {Ticket | undefined} ticket @param {string} text */
function countCopies(ticket, text) {
  const turns = ticket?.turns.filter((turn) => !turn.retried_as) ?? [];
  return turns.flatMap((turn) => turn.messages ?? []).filter((message) => message.text === text).length;
}

/** @param {typeof EMPTY_MESSAGE} draft */
function wholeText({ text, remarks }) {
  const quoted = remarks.map(({ about, quote, text }) => [`${about}:`, quote && `> ${quote}`, text]);
  const paragraphs = [text, ...quoted.map((lines) => lines.filter(Boolean).join("\n"))];
  return paragraphs.filter((paragraph) => paragraph.trim()).join("\n\n");
}

/**
 * @param {object} properties
 * @param {string} properties.label
 * @param {Draft<typeof EMPTY_MESSAGE>} properties.draft
 * @param {string} properties.name The ticket.
 * @param {Ticket} [properties.ticket] Absent for a new one.
 * @param {Partial<Message>} properties.message The rest of the message.
 * @param {(name: string, receipt: Receipt | null) => void} properties.onSent
 * @param {Children} [properties.children]
 */
export function Composer({ label, draft, name, ticket, message, onSent, children }) {
  const [error, setError] = useState(/** @type {unknown} */ (null));
  const picker = useRef(/** @type {HTMLInputElement | null} */ (null));
  const { files, remarks, attempt } = draft.value;
  const isInDoubt = attempt !== null && !sending.has(draft);
  const target = useQuery("show", isInDoubt ? { name: attempt.name, all: true } : undefined);

  /** Whatever was typed or attached while it was on its way stays. @param {Attempt} sent @param {Receipt | null} receipt */
  function arrived(sent, receipt) {
    const { text, files, remarks } = draft.value;
    for (const id of sent.parts) contents.delete(id);
    draft.update({
      text: text.startsWith(sent.typed) ? text.slice(sent.typed.length) : text,
      files: files.filter(({ id }) => !sent.parts.includes(id)),
      remarks: remarks.filter(({ id }) => !sent.parts.includes(id)),
      attempt: null,
    });
    setError(null);
    onSent(sent.name, receipt);
  }

  useEffect(() => {
    const isStillInDoubt = isInDoubt && draft.value.attempt === attempt && !sending.has(draft);
    if (isStillInDoubt && countCopies(target.data, attempt.text) > attempt.copiesBefore) arrived(attempt, null);
  });

  async function send() {
    if (sending.has(draft)) return;
    const { text: typed, files, remarks, attempt: earlier } = draft.value;
    const text = wholeText(draft.value);
    const repeated = earlier?.name === name && earlier.text === text ? earlier : null;
    const parts = [...files, ...remarks].map(({ id }) => id);
    const sent = { name, text, typed, parts, copiesBefore: repeated?.copiesBefore ?? countCopies(ticket, text) };
    sending.add(draft);
    try {
      const encoded = await Promise.all(files.map(encode));
      draft.update({ attempt: sent });
      const receipt = await call("send", {
        name,
        message: { ...message, text },
        files: encoded,
        is_new: !ticket,
        copies_before: repeated?.copiesBefore ?? null,
      });
      arrived(sent, receipt);
      await refresh();
    } catch (caught) {
      if (!(caught instanceof Unanswered && caught.wasSent)) draft.update({ attempt: earlier });
      throw caught;
    } finally {
      sending.delete(draft);
    }
  }

  /** @param {FileList | null | undefined} added */
  function attach(added) {
    const attached = [...(added ?? [])].map((file) => {
      const id = crypto.randomUUID();
      contents.set(id, file);
      return { id, name: file.name };
    });
    if (attached.length > 0) draft.update({ files: [...draft.value.files, ...attached] });
  }

  /** @param {KeyboardEvent & {currentTarget: HTMLElement}} event */
  function onKeyDown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    const button = event.currentTarget.querySelector(".send");
    if (button instanceof HTMLElement) button.click();
  }

  /** @param {{currentTarget: HTMLInputElement}} event */
  function onPick({ currentTarget }) {
    attach(currentTarget.files);
    currentTarget.value = "";
  }

  /** @param {Attached} file */
  const chip = (file) => html`
    <button type="button" class="badge ${contents.has(file.id) ? "" : "bad"}"
      onClick=${() => draft.update({ files: files.filter((other) => other !== file) })}>
      ${file.name}${!contents.has(file.id) && " (attach it again)"} ✕
    </button>`;

  /** @param {Remark} remark */
  const remarkRow = (remark) => html`
    <div class="remark row">
      <p><b>${remark.about}</b> ${remark.text}</p>
      <button type="button" class="quiet" aria-label="Remove: ${remark.about}"
        onClick=${() => draft.update({ remarks: remarks.filter((other) => other !== remark) })}>✕</button>
    </div>`;

  return html`
    <div class="composer" onKeyDown=${onKeyDown}>
      <textarea rows="3" aria-label=${label} placeholder=${label} data-key="composer" ...${bind(draft, "text")}
        onPaste=${(/** @type {ClipboardEvent} */ event) => attach(event.clipboardData?.files)} />
      ${remarks.map(remarkRow)}
      <div class="badges">${files.map(chip)}</div>
      <div class="row">
        <div class="tools">
          <button type="button" onClick=${() => picker.current?.click()}>Attach</button>
          <input type="file" multiple hidden ref=${picker} onChange=${onPick} />
          ${children}
        </div>
        <${Button} class="primary send" title="Ctrl+Enter" action=${send} report=${setError}>Send<//>
      </div>
      <div role="status">
        ${isInDoubt && notice("warn", ["cc-bro did not confirm this message. Sending it again is safe: it arrives once."])}
      </div>
      <${Problem} error=${error} />
    </div>`;
}
