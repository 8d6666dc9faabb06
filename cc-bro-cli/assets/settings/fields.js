// A control for one setting, with where its value comes from.

/** @import { Edits } from "./edits.js" */

import { badge, html, options, prose } from "../ui/parts.js";

/** Says where a value comes from, and offers to inherit it again. @param {Edits} edits @param {string} key */
export function origin(edits, key) {
  if (!edits.isOwn(key)) {
    return html`<span class="origin">${edits.parent?.sources[key] === "global" ? "from global" : "default"}</span>`;
  }
  let label = "set";
  if (edits.parent) label = edits.text(key).trim() ? "this project" : "off in this project";
  return html`
    <span class="origin">
      ${badge(label, "busy")}
      <button type="button" class="quiet" onClick=${() => edits.set(key, null)}>Reset</button>
    </span>`;
}

/**
 * @param {Edits} edits @param {string} key
 * @param {{label: string, help?: string, choices?: string[], isLong?: boolean}} look
 */
export function settingField(edits, key, { label, help, choices, isLong }) {
  const stored = edits.stored.settings[key];
  const value = edits.text(key);
  const id = `setting-${key}`;
  /** @param {{currentTarget: HTMLInputElement}} event */
  const onType = (event) => edits.set(key, event.currentTarget.value);
  /** @param {{currentTarget: HTMLSelectElement}} event */
  const onChoose = (event) => edits.set(key, event.currentTarget.value || null);

  // A number is typed as text: a number box reports "4e" as empty, which would remove the value.
  let control = html`<input id=${id} value=${value} onInput=${onType} inputmode=${typeof stored === "number" ? "numeric" : undefined} />`;
  if (typeof stored === "boolean") {
    control = html`
      <select id=${id} value=${value} onInput=${onChoose}>
        ${!value && html`<option value="">Default</option>`}
        <option value="true">Yes</option>
        <option value="false">No</option>
      </select>`;
  } else if (choices) {
    const values = [...new Set([...choices, value])].filter(Boolean);
    control = html`<select id=${id} value=${value} onInput=${onChoose}>${options(values, "Not set")}</select>`;
  } else if (isLong || Array.isArray(stored)) {
    control = html`<textarea id=${id} rows="2" value=${value} onInput=${onType} />`;
  }
  return html`
    <div class="field ${isLong ? "wide" : ""}" key=${key}>
      <div class="row"><label for=${id}>${label}</label>${origin(edits, key)}</div>
      ${control}
      ${help && html`<small>${prose(help)}</small>`}
    </div>`;
}
