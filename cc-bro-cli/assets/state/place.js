// Where the user is, and the way back to the same scroll position and focus.

import { Cell } from "./cell.js";

const read = () => new URLSearchParams(location.hash.slice(1));

export const place = new Cell(read());

export const currentProject = () => place.value.get("project") ?? "";

/** The address of a page in the current project. @param {Record<string, string>} [page] */
export const href = (page = {}) => `#${new URLSearchParams({ project: currentProject(), ...page })}`;

/** Moves without adding to the history. @param {string} address */
export function redirect(address) {
  history.replaceState(null, "", address);
  place.set(read());
}

/** What each page had in view when it was left. @type {Map<string, {scroll: number, focus: string}>} */
const left = new Map();

/** The `data-key` of the element that has the focus, or that had it until it was drawn elsewhere. */
let focusKey = "";

history.scrollRestoration = "manual";
addEventListener("focusin", ({ target }) => {
  focusKey = (target instanceof HTMLElement && target.dataset.key) || "";
});
addEventListener("pointerdown", () => {
  focusKey = "";
});
addEventListener("hashchange", () => {
  left.set(String(place.value), { scroll: scrollY, focus: focusKey });
  place.set(read());
});

/** Gives the focus back to an element that has moved, such as a card that changed its column. */
export function keepFocus() {
  if (!focusKey || !document.activeElement?.matches("body, main")) return;
  const moved = document.querySelector(`[data-key="${CSS.escape(focusKey)}"]`);
  if (moved instanceof HTMLElement) moved.focus({ preventScroll: true });
}

/** Called once a page has been drawn. */
export function restoreView() {
  const view = left.get(String(place.value));
  scrollTo(0, view?.scroll ?? 0);
  focusKey = view?.focus ?? "";
  keepFocus();
  // Cards out of sight have only an estimated height, so the same offset may not show the same card.
  if (focusKey) document.activeElement?.closest("[data-key]")?.scrollIntoView({ block: "nearest" });
  if (left.size > 0 && document.activeElement === document.body) {
    document.querySelector("main")?.focus({ preventScroll: true });
  }
}
