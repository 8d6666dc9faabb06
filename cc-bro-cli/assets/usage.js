// What the project's turns have cost, and how much allowance each worker has left.

/** @import { UsageTotal, WorkerInfo } from "./types.js" */

import { useMemo } from "preact/hooks";
import { bind, useDraft } from "./state/drafts.js";
import { useQuery } from "./state/query.js";
import { dollars, number } from "./ui/format.js";
import { html, pending, section } from "./ui/parts.js";
import { allowance } from "./ui/quota.js";

const DAY = 24 * 60 * 60 * 1000;

/** A plus marks a sum that lacks some turns. @param {number | null} value @param {number} lacking */
function sum(value, lacking, format = number) {
  if (value === null) return html`<span class="dim">unknown</span>`;
  return `${format(value)}${lacking > 0 ? "+" : ""}`;
}

/** @param {string} worker @param {string} model @param {UsageTotal} total */
const row = (worker, model, { turns, input, cached, output, cost, turns_without_tokens, turns_without_cost }) => html`
  <tr>
    <th scope="row">${worker}</th>
    <td>${model}</td>
    <td>${number(turns)}</td>
    ${[input, cached, output].map((tokens) => html`<td>${sum(tokens, turns_without_tokens)}</td>`)}
    <td>${sum(cost, turns_without_cost, dollars)}</td>
  </tr>`;

function Spending() {
  const period = useDraft("usage period", { days: "7" });
  const { days } = period.value;
  const since = useMemo(() => (days ? new Date(Date.now() - Number(days) * DAY).toISOString() : null), [days]);
  const query = useQuery("usage", { since });
  const report = query.data;
  const titles = ["Worker", "Model", "Turns", "Input", "Cached", "Output", "Cost"];
  const rows = report?.workers.flatMap(({ worker, models }) => models.map((it) => row(worker, it.model ?? "", it)));
  const table =
    report &&
    html`
      <div class="panel scroll figures" tabindex="0" role="group" aria-label="Table of spending">
        <table>
          <thead><tr>${titles.map((title) => html`<th>${title}</th>`)}</tr></thead>
          <tbody>${rows}${row("Total", "", report.total)}</tbody>
        </table>
      </div>`;
  const content = html`
    <div>
      <select aria-label="Period" ...${bind(period, "days")}>
        <option value="1">Last 24 hours</option>
        <option value="7">Last 7 days</option>
        <option value="30">Last 30 days</option>
        <option value="">All time</option>
      </select>
    </div>
    ${table ?? pending(query)}`;
  const about = "As the CLIs reported it. Cost is at list prices, which is not what a subscription bills.";
  return section("Spending", about, content);
}

export function Usage() {
  const roster = useQuery("roster", { query: {}, global: false });
  /** @type {WorkerInfo[] | undefined} */
  const workers = roster.data?.workers.filter((worker) => worker.allowed);
  /** @param {WorkerInfo} worker */
  const panel = (worker) => html`
    <div class="panel" key=${worker.id}>
      <strong>${worker.id}</strong>
      ${allowance(worker) || html`<p class="meta">It has reported no quota.</p>`}
    </div>`;
  return html`
    <div class="settings">
      <div class="heading"><h1>Usage</h1></div>
      ${section("Allowance", "As each worker's last turn reported it.", workers?.map(panel) ?? pending(roster))}
      <${Spending} />
    </div>`;
}
