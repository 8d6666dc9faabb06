// The four columns.

import { call, href } from "./api.js";
import { newTicket } from "./compose.js";
import { badge, button, clock, coalesced, duration, fill, h, lines, patch, problem, prose } from "./dom.js";

/** @type {[Summary["state"], string, string][]} */
const COLUMNS = [
  ["queued", "Queued", "Turns wait here when every place is taken."],
  ["working", "Working", 'Start one: `cc-bro say fix "Make the tests pass."`'],
  ["review", "Review", "Finished turns wait here for your decision."],
  ["done", "Done", "Accept a ticket with `cc-bro done NAME`."],
];

const PAGE = 100;

/** @param {Summary} ticket */
export const hasFailed = (ticket) => ticket.error !== undefined || ticket.check_passed === false;

/** @param {ReviewLink} review */
export function reviewBadge({ verdict, status, outdated }) {
  const words = new Map([
    ["approve", "approved"],
    ["changes", "changes asked"],
    ["unknown", "no clear verdict"],
  ]);
  const text = words.get(verdict ?? "") ?? (status ? `review ${status}` : "in review");
  if (outdated) return badge(`${text}, out of date`);
  return badge(text, verdict === "approve" ? "good" : verdict ? "warn" : status ? "bad" : "busy");
}

/** @param {Summary} ticket */
export const badges = (ticket) => [
  ticket.error !== undefined && badge(ticket.status, "bad"),
  ticket.check_passed !== undefined &&
    (ticket.check_passed ? badge("check passed", "good") : badge("check failed", "bad")),
  ticket.review && reviewBadge(ticket.review),
  ticket.merged && badge("merged", "good"),
];

/** @param {Summary} ticket */
export function timing({ state, elapsed_ms = 0, quiet_ms = 0, updated_at }) {
  if (state === "working") return [clock(elapsed_ms), " · active ", clock(quiet_ms), " ago"];
  const age = clock(Date.now() - Date.parse(updated_at));
  return state === "queued" ? ["waiting ", age] : [`took ${duration(elapsed_ms)} · `, age, " ago"];
}

/** @param {Summary} ticket */
const card = (ticket) => [
  h("div", "row", h("strong", "name", ticket.name), ticket.lines && lines(...ticket.lines)),
  h("p", "title", ticket.title),
  ticket.step && h("p", "now", ticket.step),
  ticket.error && h("p", "why", ticket.error),
  h("div", "badges", badges(ticket)),
  h("p", "meta", [ticket.worker, ticket.model].filter(Boolean).join(" · ")),
  h("p", "meta", timing(ticket)),
];

/** @returns {View} */
export function boardView() {
  const [outlet, more, summary] = [h("div"), h("div", "more"), h("p", "dim")];
  const columns = COLUMNS.map(([state, title, advice]) => ({
    state,
    title,
    advice,
    total: h("span", "total"),
    list: h("div", "cards"),
  }));
  /** @type {Map<string, HTMLElement>} */
  let cards = new Map();
  let limit = PAGE;

  /** @param {Summary[]} tickets @param {boolean[]} cut Whether the open and the done tickets were cut short. */
  function draw(tickets, cut) {
    const focused = document.activeElement;
    cards = new Map(tickets.map(({ name }) => [name, cards.get(name) ?? h("a", { href: href({ ticket: name }) })]));
    for (const { state, advice, total, list } of columns) {
      const here = tickets.filter((ticket) => ticket.state === state);
      const nodes = here.map((ticket) => {
        const node = /** @type {HTMLElement} */ (cards.get(ticket.name));
        node.className = `card ${state} ${hasFailed(ticket) ? "failed" : ""}`;
        patch(node, ticket, () => card(ticket));
        return node;
      });
      fill(total, `${here.length}${(state === "review" && cut[0]) || (state === "done" && cut[1]) ? "+" : ""}`);
      patch(
        list,
        here.map(({ name }) => name),
        () => [nodes.length ? nodes : h("p", "empty", prose(advice))],
      );
    }
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
    const waiting = tickets.filter((ticket) => ticket.state === "review");
    const failed = waiting.filter(hasFailed).length;
    fill(
      summary,
      `${tickets.filter((it) => it.state === "working").length} working, ${waiting.length}${cut[0] ? "+" : ""} to decide`,
      failed > 0 && h("span", "alarm", `, ${failed} failed`),
    );
    const extend = () => {
      limit *= 4;
      return refresh();
    };
    patch(more, cut, () => [cut.includes(true) && button("Show older tickets", outlet, extend)]);
  }

  const refresh = coalesced(async () => {
    try {
      /** @type {{tickets: Summary[], more?: boolean}[]} */
      const lists = await Promise.all([
        call({ list: { done: false, limit } }),
        call({ list: { done: true, limit: limit / 5 } }),
      ]);
      draw(
        lists.flatMap((list) => list.tickets),
        lists.map((list) => list.more ?? false),
      );
      fill(outlet);
    } catch (error) {
      fill(outlet, problem(error));
    }
  });

  const node = h(
    "div",
    "board",
    h(
      "div",
      "heading",
      h("div", {}, h("h1", {}, "Tickets"), summary),
      button("New ticket", outlet, newTicket, "primary"),
    ),
    outlet,
    h(
      "div",
      "columns",
      columns.map(({ state, title, total, list }) =>
        h("section", { className: `column ${state}`, ariaLabel: title }, h("h2", {}, title, total), list),
      ),
    ),
    more,
  );
  return { node, refresh };
}
