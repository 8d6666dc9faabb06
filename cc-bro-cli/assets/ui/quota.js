// A worker's quota as bars.

/** @import { QuotaWindow, WorkerInfo } from "../types.js" */

import { listed, moment } from "./format.js";
import { badge, Clock, html } from "./parts.js";

/** @param {QuotaWindow} window */
function windowName({ name, window_minutes: minutes }) {
  if (!minutes) return name;
  if (minutes % (24 * 60) === 0) return `${minutes / (24 * 60)} d`;
  return minutes % 60 === 0 ? `${minutes / 60} h` : `${minutes} min`;
}

/** @param {QuotaWindow} window */
function bar(window) {
  const { used_percent: used, resets_at, as_of } = window;
  const name = `Quota (${windowName(window)})`;
  return html`
    <div class="quota meta">
      <span>${name}</span>
      ${used !== null && html`<meter aria-label=${name} max="100" low="75" high="90" optimum="0" value=${used} />`}
      <span>
        ${used === null ? "reported" : `${Math.round(used)}% used`} <${Clock} since=${as_of} />
        ${listed([" ago", resets_at && `renews on ${moment(resets_at)}`], ", ")}
      </span>
    </div>`;
}

/** False if the worker has reported nothing. @param {Partial<WorkerInfo>} worker */
export function allowance({ quota = [], spent }) {
  if (quota.length === 0 && !spent) return false;
  const until = spent?.resets_at ? ` until ${moment(spent.resets_at)}` : "";
  return html`<div>${spent && badge(`allowance spent${until}`, "bad")}${quota.map(bar)}</div>`;
}
