// The pieces that pages are made of. Strings always become text, so nothing from a worker is read as markup.

/** @import { ComponentChildren as Children } from "preact" */

import htm from "htm";
import { h } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { asFailure, link, Unanswered } from "../state/api.js";
import { Cell, useCell } from "../state/cell.js";
import { duration, moment } from "./format.js";

export const html = htm.bind(h);

/** @param {Children} text @param {string} [tone] */
export const badge = (text, tone = "") => html`<span class="badge ${tone}">${text}</span>`;

/** Text with `code` in backticks. @param {string} text */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));

/** @param {string} tone @param {Children[]} lines */
export function notice(tone, lines) {
  const shown = lines.filter(Boolean);
  return shown.length > 0 && html`<div class="notice ${tone}">${shown.map((line) => html`<p>${line}</p>`)}</div>`;
}

/** @param {number | null} added @param {number | null} removed */
export function lineCounts(added, removed) {
  if (added === null) return html`<span class="dim">binary or large</span>`;
  return html`<span class="lines"><ins>+${added}</ins><del>−${removed}</del></span>`;
}

/** @param {string[]} values @param {string} [blank] The label of a first, empty choice. */
export const options = (values, blank) => [
  blank !== undefined && html`<option value="">${blank}</option>`,
  values.map((value) => html`<option key=${value} value=${value}>${value}</option>`),
];

/** @param {string} label @param {Children} control @param {string} [help] */
export const field = (label, control, help) => html`
  <div class="field">
    <label><span>${label}</span>${control}</label>
    ${help && html`<small>${prose(help)}</small>`}
  </div>`;

/** @param {Children} label @param {object} properties */
export const checkbox = (label, properties) =>
  html`<label class="check"><input type="checkbox" ...${properties} />${label}</label>`;

/** @param {string} title @param {string} about @param {Children} content */
export const section = (title, about, content) => html`
  <section class="group" aria-label=${title}>
    <h2>${title}</h2>
    <p class="dim">${prose(about)}</p>
    ${content}
  </section>`;

/**
 * An error with its next step. One about a lost connection goes away when that is back.
 * @param {{error: unknown, isPast?: boolean}} properties The next step of a past error no longer applies.
 */
export function Problem({ error, isPast }) {
  const { epoch } = useCell(link);
  if (!error || (error instanceof Unanswered && error.epoch < epoch)) return null;
  const { message, hint, resets_at, problems = [] } = asFailure(error);
  return html`
    <div class="notice bad" role=${isPast ? undefined : "alert"}>
      ${problems.length === 0 && html`<p>${message}</p>`}
      ${problems.map((problem) => html`<p><code>${problem.field}</code> ${problem.message}</p>`)}
      ${!isPast && resets_at && html`<p>The quota is renewed on ${moment(resets_at)}.</p>`}
      ${!isPast && hint && html`<p class="dim">${prose(hint)}</p>`}
    </div>`;
}

/** Stands in for an answer that has not come. @param {{error?: unknown}} query @param {string} [text] */
export const pending = ({ error }, text = "Loading…") =>
  error ? html`<${Problem} error=${error} />` : html`<p class="dim">${text}</p>`;

/**
 * A button that ignores clicks while its action runs. `report` gets the action's error, and null before each try.
 * @param {{action: () => unknown, report?: (error: unknown) => void, children: Children}} properties
 */
export function Button({ action, report = (error) => error && reportError(error), children, ...rest }) {
  const [isBusy, setBusy] = useState(false);
  /** @param {MouseEvent} event */
  async function onClick(event) {
    // The first click of a double click may have put another button under the pointer.
    if (isBusy || event.detail > 1) return;
    setBusy(true);
    report(null);
    try {
      await action();
    } catch (error) {
      report(error);
    }
    setBusy(false);
  }
  return html`<button type="button" aria-busy=${isBusy || undefined} onClick=${onClick} ...${rest}>${children}</button>`;
}

/** A modal dialog, open for as long as it is drawn. @param {{title: string, close: () => void, children: Children}} properties */
export function Dialog({ title, close, children }) {
  const element = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    // Closing gives the focus back to the button that opened it.
    return () => dialog?.close();
  }, []);
  return html`
    <dialog ref=${element} aria-label=${title} onClose=${close}>
      <h2>${title}</h2>
      ${children}
      <button type="button" class="quiet close" aria-label="Close" onClick=${close}>✕</button>
    </dialog>`;
}

/**
 * A dialog with one action, which closes it by succeeding.
 * @param {{title: string, verb: string, tone?: string, action: () => unknown, close: () => void, children?: Children}} properties
 */
export function Confirm({ title, verb, tone = "primary", action, close, children }) {
  const [error, setError] = useState(/** @type {unknown} */ (null));
  async function confirm() {
    await action();
    close();
  }
  return html`
    <${Dialog} title=${title} close=${close}>
      ${children}
      <${Problem} error=${error} />
      <div class="tools end">
        <button type="button" onClick=${close}>Cancel</button>
        <${Button} class=${tone} action=${confirm} report=${setError}>${verb}<//>
      </div>
    <//>`;
}

/** The time, renewed each second. */
export const now = new Cell(Date.now());
setInterval(() => now.set(Date.now()), 1000);

/** A duration that goes on counting: from `since`, or up from `elapsed`. @param {{since?: string, elapsed?: number}} properties */
export function Clock({ since, elapsed = 0 }) {
  useCell(now);
  const start = useMemo(() => (since ? Date.parse(since) : Date.now() - elapsed), [since, elapsed]);
  return duration(Date.now() - start);
}
