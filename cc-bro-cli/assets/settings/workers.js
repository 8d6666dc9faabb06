// The installed workers, the allowlist, and each worker's defaults.

/** @import { TerminalAnswer, WorkerInfo } from "../types.js" */
/** @import { Edits } from "./edits.js" */

import { useState } from "preact/hooks";
import { post } from "../state/api.js";
import { act } from "../state/query.js";
import { Button, badge, checkbox, Dialog, html, Problem, prose, section } from "../ui/parts.js";
import { origin, settingField } from "./fields.js";

const LABELS = { login: "Log in", install: "Install", upgrade: "Upgrade" };

/** @typedef {keyof typeof LABELS} Action */

/** @param {string} id @param {Action} action @param {boolean} open @returns {Promise<TerminalAnswer>} */
const askTerminal = async (id, action, open) => (await post("terminal", { id, action, open })).json();

/**
 * Shows a worker's own command. Only a further click runs it.
 * @param {{id: string, action: Action, terminal: TerminalAnswer, close: () => void}} properties
 */
function CommandDialog({ id, action, terminal: { command, has_terminal }, close }) {
  const [said, say] = useState("");
  const [error, setError] = useState(/** @type {unknown} */ (null));
  async function open() {
    const { opened } = await askTerminal(id, action, true);
    say(opened ? "Opened. Refresh the workers when it has finished." : "The terminal did not start.");
  }
  async function copy() {
    await navigator.clipboard.writeText(command);
    say("Copied.");
  }
  return html`
    <${Dialog} title="${id}: ${action}" close=${close}>
      <p class="dim">
        ${has_terminal ? "This command will run in a new terminal window." : "Run this command in a terminal, then refresh the workers."}
      </p>
      <pre tabindex="0">${command}</pre>
      <div class="tools end">
        <${Button} action=${copy} report=${setError}>Copy<//>
        ${has_terminal && html`<${Button} class="primary" action=${open} report=${setError}>Open in a terminal<//>`}
      </div>
      <p class="meta" role="status">${said}</p>
      <${Problem} error=${error} />
    <//>`;
}

/** @param {WorkerInfo} worker */
function loginBadge({ path, login }) {
  if (!path) return badge("not installed");
  if (login === "unknown") return badge("login unknown");
  return login ? badge("signed in", "good") : badge("signed out", "bad");
}

/** @param {WorkerInfo} worker @param {Edits} edits */
function defaults({ id, models = [], default_model }, edits) {
  const chosen = edits.text(`workers.${id}.model`) || default_model;
  const ofChosen = models.find((model) => model.id === chosen)?.efforts ?? [];
  // Where each effort is a model of its own, the chosen one's siblings have the others.
  const efforts = ofChosen.length === 1 || !chosen ? models.flatMap((model) => model.efforts) : ofChosen;
  const isListed = models.length > 0;
  const modelIds = models.filter((model) => !model.hidden).map((model) => model.id);
  return html`
    <div class="fields">
      ${settingField(edits, `workers.${id}.model`, { label: "Default model", choices: isListed ? modelIds : undefined })}
      ${settingField(edits, `workers.${id}.effort`, { label: "Default effort", choices: isListed ? efforts : undefined })}
      ${settingField(edits, `workers.${id}.note`, { label: "Note for managers", isLong: true })}
    </div>`;
}

/** @param {{worker: WorkerInfo, edits: Edits}} properties */
function Worker({ worker, edits }) {
  const { id, path, version, confined, error, actions } = worker;
  const [offer, setOffer] = useState(/** @type {{action: Action, terminal: TerminalAnswer} | null} */ (null));
  const [failure, setFailure] = useState(/** @type {unknown} */ (null));
  const isAllowed = edits.list("allow").includes(id);
  /** @param {{currentTarget: HTMLInputElement}} event */
  const onInput = (event) => edits.toggle("allow", [id], event.currentTarget.checked);

  /** @param {Action} action */
  function actionButton(action) {
    if (!actions?.[action].length) return null;
    const show = async () => setOffer({ action, terminal: await askTerminal(id, action, false) });
    return html`<${Button} key=${action} class="quiet" action=${show} report=${setFailure}>${LABELS[action]}<//>`;
  }

  return html`
    <div class="panel worker">
      <div class="row">
        <div class="tools">
          ${checkbox(id, { checked: isAllowed, onInput })}
          ${version && html`<span class="meta">${version}</span>`}
          ${loginBadge(worker)}
          ${path && (confined ? badge("confined") : badge("not confined", "warn"))}
        </div>
        <div class="tools">${path ? [actionButton("login"), actionButton("upgrade")] : actionButton("install")}</div>
      </div>
      ${error && html`<p class=${path || isAllowed ? "why" : "meta"}>${prose(`${error.message}. ${error.hint ?? ""}`)}</p>`}
      ${!worker.models && html`<p class="why">This worker is no longer defined. Untick it.</p>`}
      ${worker.models && (isAllowed || (!edits.parent && path)) && defaults(worker, edits)}
      <${Problem} error=${failure} />
      ${offer && html`<${CommandDialog} id=${id} ...${offer} close=${() => setOffer(null)} />`}
    </div>`;
}

/** @param {{workers: WorkerInfo[], edits: Edits}} properties */
export function Workers({ workers, edits }) {
  const [error, setError] = useState(/** @type {unknown} */ (null));
  const installedFirst = workers.toSorted((a, b) => Number(Boolean(b.path)) - Number(Boolean(a.path)));
  // A global default applies in the projects that allow it.
  const choices = edits.parent ? edits.list("allow") : workers.filter((row) => row.path).map((row) => row.id);
  const askAgain = () => act("roster", { query: { full: true, refresh: true }, global: !edits.parent });
  const content = html`
    <div class="row">
      <span class="tools">Allowlist ${origin(edits, "allow")}</span>
      <${Button} action=${askAgain} report=${setError}>Refresh<//>
    </div>
    <${Problem} error=${error} />
    ${installedFirst.map((worker) => html`<${Worker} key=${worker.id} worker=${worker} edits=${edits} />`)}
    <div class="panel">
      ${settingField(edits, "default_worker", { label: "Default worker", help: "For a ticket that names none.", choices })}
    </div>`;
  return section("Workers", "Only ticked workers can be given work.", content);
}
