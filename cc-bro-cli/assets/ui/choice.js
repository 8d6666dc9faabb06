// Linked choices of worker, model and effort.

/** @import { Draft } from "../state/drafts.js" */
/** @import { WorkerInfo } from "../types.js" */

import { bind } from "../state/drafts.js";
import { useQuery } from "../state/query.js";
import { field, html, notice, options, pending } from "./parts.js";
import { allowance } from "./quota.js";

/** An empty choice is the default. */
export const NO_CHOICE = { worker: "", model: "", effort: "" };

/**
 * @template {typeof NO_CHOICE} T
 * @param {Draft<T>} draft
 * @param {{fixed?: {worker: string, model: string | null}, avoid?: string}} [limits]
 *   `fixed` is a ticket's own worker. `avoid` is offered, but only first if there is no other.
 */
export function useWorkerChoice(draft, { fixed, avoid } = {}) {
  const roster = useQuery("roster", { query: {}, global: false });
  /** @type {WorkerInfo[]} */
  const allowed = roster.data?.workers.filter((row) => row.allowed) ?? [];
  const preferred = allowed.filter((row) => row.id !== avoid && !(avoid && row.spent));
  const usual = preferred.find((row) => row.id === roster.data?.default_worker) ?? preferred[0] ?? allowed[0];
  // A choice that is no longer allowed stays, to be refused by name instead of replaced unseen.
  const worker = fixed?.worker ?? (draft.value.worker || usual?.id || "");
  const row = allowed.find(({ id }) => id === worker);
  const models = row?.models ?? [];
  const { model, effort } = draft.value;
  const effective = model || fixed?.model || row?.default_model;
  const efforts = (models.find(({ id }) => id === effective) ?? { efforts: models.flatMap((it) => it.efforts) })
    .efforts;
  const blank = fixed ? "As before" : "Default";

  /** @param {string[]} values @param {string} chosen */
  const including = (values, chosen) => [...new Set([...values, chosen])].filter(Boolean);
  /** @param {"worker" | "model"} key @param {Partial<typeof NO_CHOICE>} reset */
  const choose = (key, reset) => (/** @type {{currentTarget: HTMLSelectElement}} */ event) =>
    draft.update(/** @type {Partial<T>} */ ({ ...reset, [key]: event.currentTarget.value }));
  const workerIds = including(
    allowed.map(({ id }) => id),
    worker,
  );
  const modelIds = including(
    models.map(({ id }) => id),
    model,
  );
  const workerSelect = html`<select value=${worker} onInput=${choose("worker", NO_CHOICE)}>${options(workerIds)}</select>`;
  const modelControl =
    models.length > 0
      ? html`<select value=${model} onInput=${choose("model", { effort: "" })}>${options(modelIds, blank)}</select>`
      : html`<input placeholder=${blank} ...${bind(draft, "model")} />`;
  const effortSelect = html`<select ...${bind(draft, "effort")}>${options(including(efforts, effort), blank)}</select>`;

  let node = html`
    <div class="fields">
      ${!fixed && field("Worker", workerSelect)} ${field("Model", modelControl)} ${field("Effort", effortSelect)}
    </div>
    ${row && allowance(row)}`;
  if (!roster.data) node = pending(roster, "Asking the workers…");
  else if (!worker) node = html`${notice("warn", ["This project allows no worker. Allow one in Settings."])}`;
  return { node, chosen: { worker: worker || null, model: model || null, effort: effort || null } };
}
