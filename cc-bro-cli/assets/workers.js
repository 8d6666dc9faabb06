// The settings for workers and their models.

import { post, roster } from "./api.js";
import { checkbox } from "./compose.js";
import { badge, button, count, dialog, duration, fill, h, prose } from "./dom.js";
import { section } from "./settings.js";

/** @typedef {import("./settings.js").Draft} Draft */

/** The table shows this many; searching finds the rest. */
const MAX_ROWS = 40;

/** Shows a worker's own command. Only a further click runs it. @param {string} id @param {string} action */
async function offer(id, action) {
  /** @returns {Promise<{command: string, has_terminal: boolean, opened: boolean}>} */
  const ask = async (open = false) => (await post("terminal", { id, action, open })).json();
  const [{ command, has_terminal }, outlet] = [await ask(), h("div", { role: "status" })];
  const say = (/** @type {string} */ text) => fill(outlet, h("p", "meta", text));
  const run = async () =>
    say((await ask(true)).opened ? "Opened. Refresh the workers when it has finished." : "The terminal did not start.");
  dialog(`${id}: ${action}`, () => [
    h(
      "p",
      "dim",
      has_terminal
        ? "This command will run in a new terminal window."
        : "Run this command in a terminal, then refresh the workers.",
    ),
    h("pre", {}, command),
    h(
      "div",
      "tools end",
      button("Copy", outlet, () => navigator.clipboard.writeText(command).then(() => say("Copied."))),
      has_terminal && button("Open in a terminal", outlet, run, "primary"),
    ),
    outlet,
  ]);
}

/** @param {WorkerRow} row @param {Draft} draft */
function worker({ id, path, version, login, confined, error, actions, models = [] }, draft) {
  const [outlet, allowed] = [h("div"), checkbox(id)];
  const key = (/** @type {string} */ field) => `workers.${id}.${field}`;
  const efforts = [...new Set(models.flatMap((model) => model.efforts))];
  const details = h(
    "div",
    "fields",
    draft.field(key("model"), "Default model", "", models.length ? models.map((model) => model.id) : "text"),
    draft.field(key("effort"), "Default effort", "", models.length ? efforts : "text"),
    draft.field(key("note"), "Note for managers", "", "lines"),
  );
  const show = () => {
    allowed.input.checked = draft.list("allow").includes(id);
    details.hidden = !allowed.input.checked && !(draft.global && path);
  };
  allowed.input.onchange = () => draft.toggle("allow", id, allowed.input.checked);
  draft.listeners.push(show);
  show();
  const state = !path
    ? badge("not installed")
    : login === "unknown"
      ? badge("login unknown")
      : login
        ? badge("signed in", "good")
        : badge("signed out", "bad");
  /** @type {["login" | "install" | "upgrade", string][]} */
  const offered = path
    ? [
        ["login", "Log in"],
        ["upgrade", "Upgrade"],
      ]
    : [["install", "Install"]];
  return h(
    "div",
    "panel worker",
    h(
      "div",
      "row",
      h(
        "div",
        "tools",
        allowed.node,
        version && h("span", "meta", version),
        state,
        path && badge(confined ? "confined" : "not confined", confined ? "" : "warn"),
      ),
      h(
        "div",
        "tools",
        offered.map(
          ([action, label]) =>
            Boolean(actions?.[action].length) && button(label, outlet, () => offer(id, action), "quiet"),
        ),
      ),
    ),
    path && error && h("p", "why", prose(error.message)),
    details,
    outlet,
  );
}

/** @param {TrackRecord | undefined} record */
function trackRecord(record) {
  if (!record) return h("span", "dim", "—");
  const percent = (/** @type {number} */ share) => `${Math.round(share * 100)}%`;
  const { turns, completed, accepted_first_try: first, median_ms: median } = record;
  const facts = [
    count(turns, "turn"),
    `${percent(completed)} completed`,
    first !== null && `${percent(first)} first try`,
    median !== null && `median ${duration(median)}`,
  ];
  return facts.filter(Boolean).join(", ");
}

/** @param {string} id The worker. @param {Model} model @param {Draft} draft */
function modelRow(id, model, draft) {
  const [key, hide] = [`workers.${id}.hidden`, h("input", { type: "checkbox", ariaLabel: `Hide ${model.id}` })];
  hide.checked = draft.changes.has(key) ? draft.list(key).includes(model.id) : (model.hidden ?? false);
  hide.onchange = () => draft.toggle(key, model.id, hide.checked);
  const { input, context_tokens: context } = model.capabilities;
  const takes = Object.entries(input).map(
    ([kind, support]) => support && (support === true ? badge(kind, "good") : badge(`${kind}?`)),
  );
  const cells = [
    [h("strong", {}, model.id), h("div", "meta", [id, model.summary].filter(Boolean).join(" · "))],
    h("div", "badges", takes),
    typeof context === "number" ? context.toLocaleString("en") : h("span", "dim", "unknown"),
    trackRecord(model.record),
    hide,
  ];
  return h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );
}

/** @param {WorkerRow[]} workers @param {Draft} draft */
function modelTable(workers, draft) {
  const all = workers
    .toSorted((a, b) => Number(b.allowed) - Number(a.allowed))
    .flatMap(({ id, models = [] }) => models.map((model) => ({ id, model })));
  const [rows, rest, search] = [
    h("tbody"),
    h("p", "meta"),
    h("input", { type: "search", placeholder: "Search models", ariaLabel: "Search models" }),
  ];
  const draw = () => {
    const words = search.value.toLowerCase().split(" ");
    const found = all.filter(({ id, model }) =>
      words.every((word) => `${id} ${model.id} ${model.summary ?? ""}`.toLowerCase().includes(word)),
    );
    fill(
      rows,
      found.slice(0, MAX_ROWS).map(({ id, model }) => modelRow(id, model, draft)),
    );
    fill(
      rest,
      found.length > MAX_ROWS
        ? `${found.length - MAX_ROWS} more. Search to narrow them down.`
        : found.length === 0 && "No model matches.",
    );
  };
  search.oninput = draw;
  draw();
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      ["Model", "Takes", "Context", "Track record", "Hide"].map((title) => h("th", {}, title)),
    ),
  );
  return [search, h("div", "panel scroll", h("table", {}, head, rows)), rest];
}

/** @param {Draft} draft @param {boolean} refresh @param {(refresh: boolean) => Promise<void>} reload */
export async function workerSections(draft, refresh, reload) {
  const { workers } = await roster({ full: true, hidden: true, refresh }, draft.global);
  workers.sort((a, b) => Number(Boolean(b.path)) - Number(Boolean(a.path)));
  const outlet = h("div");
  return {
    installed: section(
      "Workers",
      "Only ticked workers can be given work.",
      h(
        "div",
        "row",
        h(
          "span",
          "tools",
          "Allowlist",
          draft.origin("allow", () => {}),
        ),
        button("Refresh", outlet, () => reload(true)),
      ),
      outlet,
      workers.map((row) => worker(row, draft)),
      h(
        "div",
        "panel",
        draft.field(
          "default_worker",
          "Default worker",
          "For a ticket that names none.",
          workers.filter((row) => row.path).map((row) => row.id),
        ),
      ),
    ),
    models: section(
      "Models",
      "What each can receive through its worker; a question mark is unknown. A hidden model is left out of the roster, and refused.",
      modelTable(workers, draft),
    ),
  };
}
