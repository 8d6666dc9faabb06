// A turn's steps.

/** @import { Entry, TurnResult } from "../types.js" */

import { useState } from "preact/hooks";
import { count } from "../ui/format.js";
import { badge, html } from "../ui/parts.js";

/** The latest entries are shown, and earlier ones on request. */
const PAGE = 200;

/** @param {Entry} entry */
function describe(entry) {
  switch (entry.type) {
    case "step": {
      const label = html`<b>${entry.tool}</b><code>${entry.detail}</code>${entry.state === "denied" && badge("denied", "bad")}`;
      const content = entry.output
        ? html`<details><summary>${label}</summary><pre tabindex="0">${entry.output}</pre></details>`
        : label;
      return { tone: entry.state, content };
    }
    case "text":
      return { tone: "said", content: entry.text };
    case "retry":
      return { tone: "warned", content: `Retrying: ${entry.reason}` };
    case "warning":
      return { tone: "warned", content: entry.message };
    case "question":
      return { tone: "warned", content: html`<b>asked</b>${entry.text}` };
    case "answered": {
      const { answer } = entry;
      return { tone: "steered", content: html`<b>answered</b>${typeof answer === "string" ? answer : answer.text}` };
    }
    case "delivered":
      return { tone: "steered", content: `Follow-up ${entry.steer} reached the model` };
    default:
      return null;
  }
}

const SHOWN_TYPES = ["step", "text", "retry", "warning", "question", "answered", "delivered"];

/** @param {{turn: TurnResult, startsOpen: boolean}} properties */
export function Timeline({ turn, startsOpen }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const [limit, setLimit] = useState(PAGE);
  const entries = turn.steps?.filter((entry) => SHOWN_TYPES.includes(entry.type)) ?? [];
  if (entries.length === 0) return null;
  const first = Math.max(0, entries.length - limit);
  const dropped = turn.steps_dropped ?? 0;

  /** @param {Entry} entry @param {number} index */
  function row(entry, index) {
    const described = describe(entry);
    return html`<li key=${dropped + first + index} class=${described?.tone}>${described?.content}</li>`;
  }

  /** @param {{currentTarget: HTMLDetailsElement}} event */
  const onToggle = (event) => setOpen(event.currentTarget.open);
  return html`
    <details class="timeline" open=${isOpen} onToggle=${onToggle}>
      <summary>${count(entries.length, "step")}${dropped > 0 && ` (${dropped} earlier ones were not kept)`}</summary>
      ${first > 0 && html`<button type="button" class="quiet" onClick=${() => setLimit(limit + PAGE)}>Show earlier steps</button>`}
      <ol>${isOpen && entries.slice(first).map(row)}</ol>
    </details>`;
}
