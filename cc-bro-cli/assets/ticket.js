// One ticket: its conversation, its changes, and what can be done with it.

import { call, href } from "./api.js";
import { badges, hasFailed, reviewBadge, timing } from "./board.js";
import { askForReview, checkbox, composer } from "./compose.js";
import { diffView } from "./diff.js";
import { badge, button, coalesced, count, fill, h, patch, problem } from "./dom.js";
import { turnView } from "./turn.js";

/** @param {string} name */
const link = (name) => h("a", { href: href({ ticket: name }) }, name);

/** @param {Ticket} ticket */
function facts(ticket) {
  /** @type {[string, Child | Child[]][]} */
  const rows = [
    ["Worker", ticket.worker],
    ["Model", [ticket.model ?? "The CLI's default", ticket.effort && ` (${ticket.effort})`]],
    ["Access", ticket.access],
    ["Branch", ticket.worktree?.branch],
    ["Review of", ticket.review_of && link(ticket.review_of)],
    ["Reviews", ticket.reviews?.map((review) => h("div", "tools", link(review.name), reviewBadge(review)))],
  ];
  return rows.flatMap(([term, value]) => (value ? [h("dt", {}, term), h("dd", {}, value)] : []));
}

/** @param {Ticket} ticket @param {HTMLElement} outlet */
function actions(ticket, outlet) {
  const { name, state } = ticket;
  const simple = (/** @type {string} */ verb) => () => call({ [verb]: { name } });
  const merge = async () => {
    /** @type {{files: string[], into: string}} */
    const { files, into } = await call({ merge: { name } });
    fill(outlet, h("div", "notice good", `Merged ${count(files.length, "file")} into ${into}.`));
  };
  if (state === "working" || state === "queued") return [button("Stop", outlet, simple("stop"), "danger")];
  const unmerged = ticket.worktree && !ticket.merged;
  return [
    ticket.error !== undefined && button("Retry", outlet, simple("retry"), "primary"),
    !ticket.review_of && button("Review…", outlet, () => askForReview(ticket)),
    unmerged && button("Merge", outlet, merge, hasFailed(ticket) ? "" : "primary"),
    state !== "done" && button("Done", outlet, simple("done"), hasFailed(ticket) || unmerged ? "" : "primary"),
  ];
}

/** @param {string} name @returns {View} */
export function ticketView(name) {
  const [heading, tools, outlet, trouble] = [h("div"), h("div", "tools"), h("div", { role: "status" }), h("div")];
  const [conversation, details, changes, time] = [h("div", "turns"), h("dl"), h("div"), h("p", "meta")];
  /** @type {Map<number, ReturnType<typeof turnView>>} */
  const turns = new Map();
  let diffed = "";

  async function showChanges() {
    /** @type {Promise<Diff>} */
    const diff = call({ diff: { name, turn: null } });
    await diff.then(
      (it) => patch(changes, it, () => diffView(it)),
      (error) => patch(changes, error, () => [h("p", "empty", error.message)]),
    );
  }

  const load = coalesced(async () => {
    try {
      /** @type {Ticket} */
      const ticket = await call({ show: { name, all: true } });
      const { state, status, title, merged, review, check_passed, error } = ticket;
      patch(heading, [state, status, title, merged, review, check_passed], () => [
        h(
          "div",
          "tools",
          h("h1", {}, name),
          badge(state === "review" ? "to decide" : state, state === "working" ? "busy" : ""),
          badges(ticket),
        ),
        h("p", "dim", title),
      ]);
      patch(tools, [state, merged, error, check_passed], () => actions(ticket, outlet));
      patch(details, [ticket.model, ticket.effort, ticket.access, ticket.reviews], () => facts(ticket));
      fill(time, timing(ticket));
      for (const turn of ticket.turns) {
        const view = turns.get(turn.turn) ?? turnView();
        if (!turns.has(turn.turn)) conversation.append(view.node);
        turns.set(turn.turn, view);
        view.update(turn, turn.turn === ticket.turn);
      }
      fill(trouble);
      // Git is asked again when a turn ends, not at every step.
      const stamp = ticket.turns.map((turn) => turn.status).join();
      if (stamp !== diffed && !ticket.review_of) showChanges();
      if (ticket.review_of) patch(changes, null, () => [h("p", "empty", "A review changes nothing.")]);
      diffed = stamp;
    } catch (error) {
      fill(trouble, problem(error));
    }
  });

  const queue = checkbox("After this turn");
  const followUp = composer(
    "Send a follow-up",
    () => ({ name, message: { queue: queue.input.checked } }),
    ({ outcome, turn, reason }) => {
      const words = { started: `Started turn ${turn}.`, injected: `Joined turn ${turn}.` }[outcome];
      return h("p", "meta", words ?? `Queued as turn ${turn}: ${reason}.`);
    },
    queue.node,
  );

  const node = h(
    "div",
    "ticket",
    h("a", { className: "back", href: href() }, "← Board"),
    h("div", "heading", heading, tools),
    outlet,
    trouble,
    h(
      "div",
      "split",
      h("section", { ariaLabel: "Conversation" }, conversation, followUp),
      h(
        "aside",
        {},
        h("div", "panel", details, time),
        h("div", "row", h("h2", {}, "Changes"), button("Refresh", outlet, showChanges, "quiet")),
        changes,
      ),
    ),
  );
  return {
    node,
    refresh(changed) {
      if (!changed) diffed = "";
      if (!changed || changed === name || changed.includes(".review-")) load();
    },
  };
}
