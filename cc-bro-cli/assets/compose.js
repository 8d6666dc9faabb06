// Writing messages: a follow-up, a new ticket, a request for a review.

import { call, href, roster } from "./api.js";
import { button, dialog, field, fill, h, options } from "./dom.js";

/** @param {File} file @returns {Promise<string[]>} */
const encode = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve([file.name, String(reader.result).split(",").pop() ?? ""]);
    reader.onerror = () => reject({ message: `Cannot read ${file.name}.` });
    reader.readAsDataURL(file);
  });

/**
 * A text box with attachments. It is built once and never redrawn, so no update disturbs a draft.
 * @param {string} label
 * @param {() => {name: string, message: object}} target
 * @param {(receipt: {name: string, turn: number, outcome: string, reason?: string}) => Child} onSent
 * @param {HTMLElement} [extra]
 */
export function composer(label, target, onSent, extra) {
  /** @type {File[]} */
  let files = [];
  const [outlet, chips] = [h("div", { role: "status" }), h("div", "badges")];
  const text = h("textarea", { rows: 3, ariaLabel: label, placeholder: label });
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  const keep = (/** @type {File[]} */ kept) => {
    files = kept;
    const chip = (/** @type {File} */ file) =>
      button(`${file.name} ✕`, outlet, () => keep(files.filter((it) => it !== file)), "badge");
    fill(chips, files.map(chip));
  };
  picker.onchange = () => {
    keep([...files, ...(picker.files ?? [])]);
    picker.value = "";
  };
  text.onpaste = (event) => keep([...files, ...(event.clipboardData?.files ?? [])]);
  const send = button(
    "Send",
    outlet,
    async () => {
      const [{ name, message }, sent, sentFiles] = [target(), text.value, files];
      const receipt = await call(
        { say: { name, message: { ...message, text: sent } } },
        { files: await Promise.all(files.map(encode)) },
      );
      // Whatever was typed or attached while it was on its way stays.
      if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
      keep(files.filter((file) => !sentFiles.includes(file)));
      fill(outlet, onSent(receipt));
    },
    "primary",
  );
  send.title = "Ctrl+Enter";
  text.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
  };
  return h(
    "div",
    "composer",
    text,
    chips,
    h(
      "div",
      "row",
      h(
        "div",
        "tools",
        button("Attach", outlet, () => picker.click()),
        picker,
        extra,
      ),
      send,
    ),
    outlet,
  );
}

/** Linked choices of worker, model and effort. @param {string} [except] */
async function workerChoice(except) {
  const { workers, default_worker } = await roster();
  const usable = workers.filter((row) => row.allowed && row.id !== except);
  if (!usable.length)
    throw { message: `This project allows no ${except ? "other " : ""}worker.`, hint: "Allow one in Settings." };
  const [worker, model, effort] = [h("select"), h("select"), h("select")];
  const row = () => usable.find(({ id }) => id === worker.value);
  const listed = (/** @type {string[]} */ values) =>
    options([["", "Default"], ...values.map((it) => /** @type {[string, string]} */ ([it, it]))]);
  const showEfforts = () =>
    fill(effort, listed(row()?.models?.find(({ id }) => id === (model.value || row()?.default_model))?.efforts ?? []));
  const showModels = () => {
    fill(model, listed(row()?.models?.map(({ id }) => id) ?? []));
    showEfforts();
  };
  fill(
    worker,
    usable.map(({ id }) => h("option", { value: id, selected: id === default_worker }, id)),
  );
  [worker.onchange, model.onchange] = [showModels, showEfforts];
  showModels();
  return {
    node: h("div", "fields", field("Worker", worker), field("Model", model), field("Effort", effort)),
    read: () => ({ worker: worker.value, model: model.value || null, effort: effort.value || null }),
  };
}

/** @param {string} label */
export function checkbox(label) {
  const input = h("input", { type: "checkbox" });
  return { input, node: h("label", "check", input, label) };
}

export async function newTicket() {
  const choice = await workerChoice();
  const name = h("input", { placeholder: "auth-fix", maxLength: 64, autocapitalize: "off" });
  const check = h("input", { placeholder: "The project's own" });
  const worktree = checkbox("Own worktree");
  const target = () => ({
    name: name.value.trim(),
    message: { ...choice.read(), worktree: worktree.input.checked, check: check.value || null },
  });
  dialog("New ticket", (close) => [
    h("div", "fields", field("Name", name), field("Check command", check)),
    choice.node,
    composer(
      "What should the worker do?",
      target,
      (receipt) => {
        close();
        location.assign(href({ ticket: receipt.name }));
        return null;
      },
      worktree.node,
    ),
  ]);
}

/** @param {Ticket} ticket */
export async function askForReview({ name, worker }) {
  const choice = await workerChoice(worker);
  const [outlet, focus] = [h("div"), h("textarea", { rows: 2 })];
  dialog(`Review ${name}`, (close) => [
    choice.node,
    field("What to look at most (optional)", focus),
    h(
      "div",
      "tools end",
      button(
        "Start review",
        outlet,
        () => call({ review: { name, request: { ...choice.read(), text: focus.value } } }).then(close),
        "primary",
      ),
    ),
    outlet,
  ]);
}
