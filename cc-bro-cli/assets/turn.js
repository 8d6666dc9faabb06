// One turn of a conversation.

import { post } from "./api.js";
import { badge, button, count, duration, fill, h, patch, problem } from "./dom.js";

/** A timeline shows its latest entries, and earlier ones on request. */
const PAGE = 200;

const TONES = { queued: "", running: "busy", completed: "good", failed: "bad", stopped: "bad", interrupted: "bad" };

/** @param {Attachment} file */
function attachment({ name, path, mime }) {
  const node = h("span", {}, badge(name));
  const show = async (/** @type {Response} */ response) => {
    // `clean` may have removed it.
    if (response.status !== 200) return;
    const src = URL.createObjectURL(new Blob([await response.arrayBuffer()], { type: mime }));
    fill(node, h("img", { className: "thumb", alt: name, title: name, src, onload: () => URL.revokeObjectURL(src) }));
  };
  if (mime.startsWith("image/")) post("attachment", { path }).then(show, () => {});
  return node;
}

/** @param {Sent} sent @param {Status} status */
function message({ text, outcome, delivered, attachments = [] }, status) {
  const pending = status === "running" || status === "queued";
  const fate = delivered
    ? badge("reached the model", "good")
    : pending
      ? badge("on its way", "busy")
      : badge("not delivered", "bad");
  const note =
    outcome === "injected"
      ? [h("span", "meta", "Joined this turn"), fate]
      : outcome === "queued" && [h("span", "meta", "Queued")];
  return h("div", "sent", h("p", {}, text), h("div", "badges", attachments.map(attachment), note));
}

/** The runner's renderer is the only source of markup on this page. @param {string} text */
function markdown(text) {
  const node = h("div", "reply plain", text);
  const show = (/** @type {string} */ html) => {
    [node.className, node.innerHTML] = ["reply", html];
    for (const link of node.querySelectorAll("a"))
      Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
  };
  if (text.length < 1_000_000)
    post("markdown", text)
      .then((response) => response.text())
      .then(show, () => {});
  return node;
}

/** @param {Entry} entry @returns {[tone: string, content: Child[]]} */
function describe(entry) {
  switch (entry.type) {
    case "step": {
      const label = [
        h("b", {}, entry.tool),
        h("code", {}, entry.detail),
        entry.state === "denied" && badge("denied", "bad"),
      ];
      return [
        entry.state,
        entry.output ? [h("details", {}, h("summary", {}, label), h("pre", {}, entry.output))] : label,
      ];
    }
    case "text":
      return ["said", [entry.text]];
    case "retry":
      return ["warned", [`Retrying: ${entry.reason}`]];
    case "warning":
      return ["warned", [entry.message]];
    case "delivered":
      return ["steered", [`Follow-up ${entry.steer} reached the model`]];
    default:
      return ["", []];
  }
}

function timeline() {
  const [summary, earlier, list] = [h("summary"), h("div"), h("ol")];
  const node = h("details", "timeline", summary, earlier, list);
  /** @type {Entry[]} */
  let entries = [];
  let [limit, grown] = [PAGE, 0];
  function draw() {
    const visible = node.open ? entries.slice(-limit) : [];
    // The window grows at its start, so the rows that are drawn stay as they are.
    for (; grown > 0 && list.children.length < visible.length; grown--) list.prepend(h("li"));
    grown = 0;
    while (list.children.length > visible.length) list.lastChild?.remove();
    visible.forEach((entry, index) => {
      const item = list.children[index] ?? list.appendChild(h("li"));
      patch(item, entry, () => {
        const [tone, content] = describe(entry);
        item.className = tone;
        return content;
      });
    });
    const extend = () => {
      [limit, grown] = [limit + PAGE, PAGE];
      draw();
    };
    patch(earlier, entries.length > limit, () => [
      entries.length > limit && button("Show earlier steps", h("div"), extend, "quiet"),
    ]);
  }
  node.ontoggle = draw;
  /** @param {Turn} turn */
  function update({ steps, steps_dropped }) {
    entries = steps.filter((entry) => entry.type !== "file_change");
    node.hidden = entries.length === 0;
    fill(
      summary,
      count(entries.length, "step"),
      steps_dropped !== undefined && ` (${steps_dropped} earlier ones were not kept)`,
    );
    draw();
  }
  return { node, update };
}

/** @param {Turn} turn */
function tokens({ usage, duration_ms }) {
  if (duration_ms === null) return "";
  if (!usage) return `${duration(duration_ms)} · tokens unknown`;
  const cached =
    usage.cached === null || !usage.input
      ? "cache unknown"
      : `${Math.round((100 * usage.cached) / usage.input)}% cached`;
  return `${duration(duration_ms)} · ${count(usage.input, "token")} in (${cached}), ${usage.output.toLocaleString("en")} out`;
}

/** @param {Turn} turn */
function ending({ reply, check, error, denied = [], warnings = [], overlap }) {
  const cautions = [
    ...warnings,
    ...denied.map((tool) => `Denied: ${tool}`),
    ...(overlap ? [`Some changes may be from ${overlap.join(", ")}.`] : []),
  ];
  return [
    reply && markdown(reply),
    check &&
      h(
        "details",
        { className: `notice ${check.passed ? "good" : "bad"}`, open: !check.passed },
        h("summary", {}, `Check ${check.passed ? "passed" : "failed"} on attempt ${check.attempts}`),
        h("pre", {}, check.output || "It printed nothing."),
      ),
    cautions.length > 0 &&
      h(
        "div",
        "notice warn",
        cautions.map((text) => h("p", {}, text)),
      ),
    error && problem(error),
  ];
}

export function turnView() {
  const [header, messages, result, steps] = [h("header", "row"), h("div"), h("div"), timeline()];
  const node = h("article", "turn", header, messages, steps.node, result);
  let fresh = true;
  /** @param {Turn} turn @param {boolean} isLast */
  function update(turn, isLast) {
    const { status, verdict, retried_as } = turn;
    patch(header, [status, retried_as], () => [
      h(
        "div",
        "tools",
        h("h2", {}, `Turn ${turn.turn}`),
        badge(status, TONES[status]),
        verdict && badge(`verdict: ${verdict}`),
        retried_as !== undefined && badge(`retried as ${retried_as}`),
      ),
      h("span", "meta", tokens(turn)),
    ]);
    patch(messages, [turn.messages, status], () => turn.messages.map((sent) => message(sent, status)));
    if (fresh) steps.node.open = isLast || status === "running";
    fresh = false;
    steps.update(turn);
    patch(result, status, () => ending(turn));
  }
  return { node, update };
}
