// The template editor.

/** @import { JsonValue, SavedWorker, TrialStep } from "../types.js" */

import { useState } from "preact/hooks";
import { asFailure, call } from "../state/api.js";
import { useCell } from "../state/cell.js";
import { bind, useDraft } from "../state/drafts.js";
import { act, useQuery } from "../state/query.js";
import { Button, badge, Confirm, field, html, notice, now, Problem, prose, section } from "../ui/parts.js";

const PREFIX = "custom:";

const SKELETON = {
  command: "my-agent",
  newArgs: ["--json", "--prompt", "{prompt}"],
  resumeArgs: ["--json", "--resume", "{session}", "--prompt", "{prompt}"],
  format: "json",
  reply: { path: "reply" },
  session: { path: "session_id" },
};

const KEYS = [
  ["command", "The program: a name on PATH, or an absolute path"],
  ["newArgs, resumeArgs", "Its arguments, with `{prompt}`, and `{session}` to resume"],
  ["modelArgs, effortArgs", "Added when one is chosen, with `{model}` or `{effort}`"],
  ["stdin, guardSlash", "Text for standard input; whether to put a space before a leading `/`"],
  ["format", "`json`, `jsonl` or `text`"],
  ["reply, session", 'Where the output has them: `{"path": "a.b"}`, or for text `{"regex": "…"}`'],
  ["error, finished", "Where the output says that the turn failed, or ended well"],
  ["access", "`args` and `env` for `read-only`, `edit` and `full`"],
  ["state, sandboxed", "The paths that the CLI itself must write; or that it has a sandbox of its own"],
  ["env, files", "Variables, and support files under `{files}`"],
  ["models", "Each with an `id`, and perhaps `default`, `efforts` and `inputs`"],
  ["attachments, configFiles", "How files are passed, and the settings that decide whether they arrive"],
  ["versionArgs, actions", "How to ask its version; its `login`, `install` and `upgrade` commands"],
];

const EMPTY = {
  name: "",
  text: "",
  model: "",
  /** What the editor began with: a preset, or the saved template with this ID. */
  base: { id: "", text: "" },
  /** The last trial, and what it tried. */
  trial:
    /** @type {{tried: string, steps: TrialStep[], passed?: boolean, until?: string | null, warnings?: string[]} | null} */ (
      null
    ),
};

/** @param {unknown} definition */
const pretty = (definition) => JSON.stringify(definition, null, 2);

/** @param {string} text @returns {{definition?: JsonValue, error?: unknown}} */
function parse(text) {
  try {
    return text.trim() ? { definition: JSON.parse(text) } : {};
  } catch (error) {
    return { error };
  }
}

/** A template works without the media steps, so their failure is only a limit. @param {TrialStep} step */
function trialStep({ step, passed, output }) {
  if (passed) return html`<li class="done"><b>${step}</b>${badge("passed", "good")}</li>`;
  if (step === "new" || step === "resume")
    return html`<li class="failed"><b>${step}</b><span class="why">${output}</span></li>`;
  return html`<li class="warned"><b>${step}</b>${badge("optional", "warn")} Such files will be refused: ${output}</li>`;
}

/** @param {{trial: NonNullable<typeof EMPTY.trial>, isRunning: boolean, canSave: boolean}} properties */
function TrialReport({ trial, isRunning, canSave }) {
  let verdict = null;
  if (canSave) verdict = notice("good", ["The trial passed. This exact template can be saved for 15 minutes."]);
  else if (trial.passed) verdict = notice("warn", ["That trial is over 15 minutes old. Test it again to save it."]);
  else if (trial.passed === false) verdict = notice("bad", ["The trial failed."]);
  return html`
    <ol class="timeline">${trial.steps.map(trialStep)}${isRunning && html`<li class="running">Calling the CLI…</li>`}</ol>
    ${verdict}
    ${notice("warn", (trial.warnings ?? []).map(prose))}`;
}

export function Templates() {
  const draft = useDraft("template", EMPTY, "");
  const { name, text, model, base, trial } = draft.value;
  const [question, setQuestion] = useState(/** @type {Omit<Parameters<typeof Confirm>[0], "close"> | null} */ (null));
  const [error, setError] = useState(/** @type {unknown} */ (null));
  const [isRunning, setRunning] = useState(false);
  const [lastSaved, setLastSaved] = useState(/** @type {SavedWorker | null} */ (null));
  const saved = useQuery("saved_workers", null).data?.filter((id) => id.startsWith(PREFIX)) ?? [];
  const presets = useQuery("presets", { prefix: "custom" }).data ?? {};
  const { definition, error: syntaxError } = parse(text);
  const validation = useQuery("validate", definition === undefined ? undefined : { id: `${PREFIX}draft`, definition });
  const time = useCell(now);

  const id = PREFIX + name.trim();
  const tried = JSON.stringify([definition, model]);
  const currentTrial = trial?.tried === tried ? trial : null;
  const canSave = Boolean(currentTrial?.passed && time < Date.parse(currentTrial.until ?? ""));
  const isEdited = text !== base.text;

  /** @param {string} source */
  async function load(source) {
    let template = /** @type {unknown} */ (SKELETON);
    if (source.startsWith(PREFIX)) template = await call("definition", { id: source });
    else if (source !== "skeleton") template = presets[source.slice("preset:".length)];
    const text = pretty(template);
    draft.update({ ...EMPTY, name: source.split(":")[1] ?? "", text, base: { id: source, text } });
    setError(null);
  }

  /** @param {() => unknown} action */
  function unlessEdited(action) {
    if (!isEdited) return action();
    setQuestion({ title: "Discard your edits to this template?", verb: "Discard", tone: "danger", action });
  }

  /** @param {{currentTarget: HTMLSelectElement}} event */
  function onChoose({ currentTarget }) {
    const source = currentTarget.value;
    currentTarget.value = "";
    if (source) unlessEdited(() => load(source).catch(setError));
  }

  async function test() {
    if (definition === undefined) throw syntaxError ?? new Error("Write a template first.");
    /** @type {TrialStep[]} */
    const steps = [];
    /** @param {TrialStep} step */
    function onStep(step) {
      steps.push(step);
      draft.update({ trial: { tried, steps } });
    }
    draft.update({ trial: { tried, steps } });
    setRunning(true);
    try {
      const result = await call("trial", { id: `${PREFIX}draft`, definition, model: model.trim() || null }, onStep);
      draft.update({
        trial: {
          tried,
          steps: result.steps,
          passed: result.passed,
          until: result.valid_until,
          warnings: result.warnings,
        },
      });
    } finally {
      setRunning(false);
    }
  }

  async function store() {
    const answer = await act("save_worker", { id, definition: definition ?? null });
    draft.update({ base: { id, text } });
    setLastSaved(answer);
  }

  async function save() {
    const existing = await call("definition", { id }).catch((error) => {
      if (asFailure(error).kind !== "not_found") throw error;
    });
    const isAsLoaded = base.id === id && pretty(parse(base.text).definition) === pretty(existing);
    if (existing === undefined || isAsLoaded) return store();
    const why = base.id === id ? "It was changed elsewhere after you opened it." : "A template has that name already.";
    const children = html`<p>${why} It is now:</p><pre tabindex="0">${pretty(existing)}</pre>`;
    setQuestion({ title: `Replace ${id}?`, verb: "Replace", tone: "danger", action: store, children });
  }

  function remove() {
    const children = html`<p>It leaves every project's settings. Its tickets stay, and turns that were accepted still run.</p>`;
    const action = () => act("remove_worker", { id });
    setQuestion({ title: `Remove ${id}?`, verb: "Remove", tone: "danger", action, children });
  }

  const sources = html`
    <select onInput=${onChoose}>
      <option value="">Choose…</option>
      <option value="skeleton">A skeleton</option>
      ${Object.keys(presets).map((preset) => html`<option value="preset:${preset}">Preset: ${preset}</option>`)}
      ${saved.map((id) => html`<option value=${id}>${id}</option>`)}
    </select>`;
  const editor = html`<textarea class="code" rows=${text ? 14 : 3} spellcheck=${false}
    placeholder="Start from a skeleton or a preset, or paste a template." ...${bind(draft, "text")} />`;
  const isJustSaved = lastSaved?.saved === id && saved.includes(id) && !isEdited;
  const content = html`
    <div class="panel">
      <div class="fields">
        ${field("Start from", sources)}
        ${field("Name", html`<input placeholder="my-agent" autocapitalize="off" ...${bind(draft, "name")} />`)}
        ${field("Model for the trial", html`<input placeholder="The CLI's default" ...${bind(draft, "model")} />`)}
      </div>
      ${field("Template", editor)}
      <details>
        <summary>Keys</summary>
        <dl>${KEYS.map(([keys, meaning = ""]) => html`<dt><code>${keys}</code></dt><dd>${prose(meaning)}</dd>`)}</dl>
      </details>
      <${Problem} error=${syntaxError ?? validation.error} />
      <div role="status">
        ${currentTrial && !isJustSaved && html`<${TrialReport} trial=${currentTrial} isRunning=${isRunning} canSave=${canSave} />`}
        ${isJustSaved && notice("good", [`Saved ${id}. Tick it under Workers to allow it.`])}
        ${isJustSaved && notice("warn", (lastSaved.warnings ?? []).map(prose))}
      </div>
      <${Problem} error=${error} />
      <div class="tools end">
        ${saved.includes(id) && html`<button type="button" class="danger" onClick=${remove}>Remove…</button>`}
        ${text && html`<button type="button" onClick=${() => unlessEdited(() => draft.clear())}>Cancel</button>`}
        <${Button} action=${test} report=${setError}>Test new session + resume<//>
        <${Button} class="primary" disabled=${!canSave} action=${save} report=${setError}>Save template<//>
      </div>
    </div>
    ${question && html`<${Confirm} ...${question} close=${() => setQuestion(null)} />`}`;
  const about =
    "Any CLI with a headless mode can be a worker, in every project. A trial makes real calls, which may use some of your allowance.";
  return section("Templates", about, content);
}
