// The template editor.

import { call } from "./api.js";
import { badge, button, coalesced, field, fill, h, options, problem } from "./dom.js";
import { section } from "./settings.js";

/** @param {TrialStep} step */
const trialStep = ({ step, passed, output }) =>
  h("li", passed ? "done" : "failed", h("b", {}, step), passed ? badge("passed", "good") : h("span", "why", output));

/** @param {() => Promise<void>} onSaved */
export function templatesSection(onSaved) {
  const [source, name] = [h("select"), h("input", { placeholder: "my-agent", autocapitalize: "off" })];
  const editor = h("textarea", {
    className: "code",
    rows: 12,
    spellcheck: false,
    placeholder: "Start from a preset, or paste a template.",
  });
  const [problems, progress, outlet] = [h("div", { role: "status" }), h("ol"), h("div", { role: "status" })];
  /** The saved templates as this page last read them, and the presets. @type {Map<string, unknown>} */
  let known = new Map();
  /** The template that passed its trial. */
  let passed = "";
  const id = () => `custom:${name.value.trim()}`;
  const canonical = () => JSON.stringify(JSON.parse(editor.value));
  const notice = (/** @type {string} */ tone, /** @type {string} */ text) =>
    fill(outlet, h("div", `notice ${tone}`, text));

  /** @returns {Promise<Map<string, unknown>>} */
  async function read() {
    /** @type {[string[], Record<string, unknown>]} */
    const [saved, presets] = await Promise.all([call("saved_workers"), call({ presets: { prefix: "custom" } })]);
    const all = new Map(Object.entries(presets).map(([preset, template]) => [`preset:${preset}`, template]));
    for (const id of saved.filter((it) => it.startsWith("custom:"))) all.set(id, await call({ definition: { id } }));
    return all;
  }

  async function list() {
    known = await read();
    fill(
      source,
      options([
        ["", "Choose…"],
        ...[...known.keys()].map((key) => /** @type {[string, string]} */ ([key, key.replace("preset:", "Preset: ")])),
      ]),
    );
    source.value = known.has(id()) ? id() : "";
    edited();
  }

  const validate = coalesced(async () => {
    try {
      if (editor.value.trim()) await call({ validate: { id: "custom:draft", definition: JSON.parse(editor.value) } });
      fill(problems);
    } catch (error) {
      const fields = /** @type {Failure} */ (error).problems?.map(({ field, message }) =>
        h("p", {}, h("code", {}, field), ` ${message}`),
      );
      fill(problems, fields ? h("div", "notice bad", fields) : problem(error));
    }
  });

  function edited() {
    remove.hidden = !known.has(id());
    try {
      save.disabled = canonical() !== passed;
    } catch {
      save.disabled = true;
    }
    validate();
  }

  const test = button("Test new session + resume", outlet, async () => {
    const [tried, running] = [canonical(), h("li", "running", "Calling the CLI…")];
    passed = "";
    edited();
    fill(progress, running);
    const onUpdate = (/** @type {string} */ json) => running.before(trialStep(JSON.parse(json)));
    /** @type {Promise<{passed: boolean}>} */
    const trial = call({ trial: { id: "custom:draft", definition: JSON.parse(tried), model: null } }, { onUpdate });
    if ((await trial.finally(() => running.remove())).passed) passed = tried;
    notice(
      passed ? "good" : "bad",
      passed ? "The trial passed. This exact template can be saved for 15 minutes." : "The trial failed.",
    );
    edited();
  });

  const save = button(
    "Save template",
    outlet,
    async () => {
      const [seen, now] = [known.get(id()), await read()];
      known = now;
      if (JSON.stringify(now.get(id())) !== JSON.stringify(seen))
        return notice("warn", `${id()} was changed elsewhere. Save again to replace it.`);
      await call({ save_worker: { id: id(), definition: JSON.parse(editor.value) } });
      await Promise.all([list(), onSaved()]);
      notice("good", `Saved ${id()}. Tick it under Workers to allow it.`);
    },
    "primary",
  );

  const remove = button(
    "Remove",
    outlet,
    () => call({ remove_worker: { id: id() } }).then(() => Promise.all([list(), onSaved()])),
    "danger",
  );

  source.onchange = () => {
    if (!source.value) return;
    name.value = source.value.split(":")[1] ?? "";
    editor.value = JSON.stringify(known.get(source.value), null, 2);
    edited();
  };
  [editor.oninput, name.oninput] = [edited, edited];
  list().catch((error) => fill(outlet, problem(error)));
  return section(
    "Templates",
    "Any CLI with a headless mode can be a worker, in every project. A trial makes real calls, which may use some of your allowance.",
    h(
      "div",
      "panel",
      h("div", "fields", field("Start from", source), field("Name", name)),
      field("Template", editor),
      problems,
      h("div", "timeline", progress),
      outlet,
      h("div", "tools end", remove, test, save),
    ),
  );
}
