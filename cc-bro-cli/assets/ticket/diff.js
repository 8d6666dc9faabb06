// A ticket's changes, file by file, and the user's comments on them.

/** @import { Change, Diff } from "../types.js" */
/** @import { Row, Section } from "./patch.js" */

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useCell } from "../state/cell.js";
import { badge, html, lineCounts, notice } from "../ui/parts.js";
import { followUpDraft } from "./drafts.js";
import { modeNotes, numberedRows, sectionsByPath } from "./patch.js";

/** Lines are drawn in blocks of this many, and only when scrolled to. */
const BLOCK = 100;

/** Files start open until this many lines are showing. */
const OPEN_LINES = 1500;

/** @param {{rows: Row[], isFirst: boolean, comment: (row: Row) => void}} properties */
function Block({ rows, isFirst, comment }) {
  const [isNear, setNear] = useState(isFirst);
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    if (isNear || !element.current) return;
    /** @type {IntersectionObserverCallback} */
    const onChange = (entries) => setNear(entries.some((entry) => entry.isIntersecting));
    const observer = new IntersectionObserver(onChange, { root: element.current.parentElement, rootMargin: "2000px" });
    observer.observe(element.current);
    return () => observer.disconnect();
  }, [isNear]);

  /** @param {Row} row */
  const numberButton = (row) => html`
    <button type="button" tabindex="-1" data-line=${row.line} aria-label="Comment on line ${row.line}"
      onClick=${() => comment(row)} />`;
  /** @param {Row} row */
  const draw = (row) => html`<div class=${row.kind}>${row.line !== null && numberButton(row)}${row.text}</div>`;
  return html`<div class="block" ref=${element}>${isNear && rows.map(draw)}</div>`;
}

/** Adds the comment that is being written to the follow-up. @param {string} ticket */
function keepComment(ticket) {
  const draft = followUpDraft(ticket);
  const { comment, remarks } = draft.value;
  const added = comment?.text.trim() ? [{ id: crypto.randomUUID(), ...comment }] : [];
  draft.update({ comment: null, remarks: [...remarks, ...added] });
}

/** @param {{ticket: string, path: string}} properties */
function CommentBox({ ticket, path }) {
  const draft = followUpDraft(ticket);
  const { comment } = useCell(draft);
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    if (!comment?.text) box.current?.focus();
  }, [comment?.about]);
  if (comment?.path !== path) return null;
  /** @param {{currentTarget: HTMLTextAreaElement}} event */
  const onInput = (event) => draft.update({ comment: { ...comment, text: event.currentTarget.value } });
  return html`
    <div class="comment">
      <label>${comment.about}<textarea rows="2" ref=${box} value=${comment.text} onInput=${onInput} /></label>
      <div class="tools end">
        <button type="button" onClick=${() => draft.update({ comment: null })}>Cancel</button>
        <button type="button" onClick=${() => keepComment(ticket)}>Add to the follow-up</button>
      </div>
    </div>`;
}

/** @param {{ticket: string, change: Change, sections: Section[], startsOpen: boolean}} properties */
function File({ ticket, change: { path, kind, from, added, removed }, sections, startsOpen }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const rows = useMemo(() => (isOpen ? numberedRows(sections) : []), [sections, isOpen]);
  const mode = modeNotes(sections);

  /** @param {Row} [row] */
  function comment(row) {
    keepComment(ticket);
    const about = row ? `${path}, ${row.kind === "cut" ? "removed " : ""}line ${row.line}` : path;
    followUpDraft(ticket).update({ comment: { path, about, quote: row?.text.slice(1, 300) ?? "", text: "" } });
  }

  const blocks = [];
  for (let start = 0; start < rows.length; start += BLOCK) {
    blocks.push(html`<${Block} rows=${rows.slice(start, start + BLOCK)} isFirst=${start === 0} comment=${comment} />`);
  }
  /** @param {{currentTarget: HTMLDetailsElement}} event */
  const onToggle = (event) => setOpen(event.currentTarget.open);
  return html`
    <details class="file" open=${isOpen} onToggle=${onToggle}>
      <summary>
        <code>${from ? `${from} → ${path}` : path}</code>
        ${kind !== "edited" && badge(kind)}
        ${mode && badge(mode, "warn")}
        ${lineCounts(added, removed)}
      </summary>
      ${blocks.length > 0 && html`<div class="hunks" tabindex="0" role="group" aria-label="Changes to ${path}">${blocks}</div>`}
      ${isOpen && html`<${CommentBox} ticket=${ticket} path=${path} />`}
      <button type="button" class="quiet" onClick=${() => comment()}>Comment on this file</button>
    </details>`;
}

/** @param {{diff: Diff}} properties */
export function Changes({ diff }) {
  return useMemo(() => {
    const sections = sectionsByPath(diff.patch);
    let room = OPEN_LINES;
    const files = diff.changes.map((change) => {
      const startsOpen = room > 0;
      room -= 10 + (change.added ?? 0) + (change.removed ?? 0);
      return html`<${File} key=${change.path} ticket=${diff.name} change=${change}
        sections=${sections.get(change.path) ?? []} startsOpen=${startsOpen} />`;
    });
    return html`
      <div>
        ${files.length > 0 ? files : html`<p class="empty">No file has changed.</p>`}
        ${diff.truncated && notice("warn", ["The diff is over 16 MiB, and was cut short."])}
      </div>`;
  }, [diff]);
}
