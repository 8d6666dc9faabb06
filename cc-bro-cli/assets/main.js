// The frame: the project picker, the choice of page, and the live connection.

import { call, hasToken, href, place, reconnect } from "./api.js";
import { boardView } from "./board.js";
import { fill, h, options, problem, prose } from "./dom.js";

const part = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const picker = /** @type {HTMLSelectElement} */ (part("#project"));

/** Pages stay alive behind each other, with whatever was typed in them. @type {Map<string, View>} */
const views = new Map();
/** @type {View | undefined} */
let current;
let watching = { project: "", controller: new AbortController() };

/** @param {string} title @param {string} advice */
const welcome = (title, advice) => h("section", "welcome", h("h1", {}, title), h("p", {}, prose(advice)));

/** @param {URLSearchParams} page @returns {Promise<View>} */
async function open(page) {
  const ticket = page.get("ticket");
  if (ticket) return (await import("./ticket.js")).ticketView(ticket);
  if (page.has("settings"))
    return (await import("./settings.js")).settingsView(!page.get("project") || page.get("settings") === "global");
  if (page.get("project")) return boardView();
  return { node: welcome("No project yet", "Run `cc-bro init` in a repository, then reload this page."), refresh() {} };
}

async function route() {
  const [address, page] = [location.hash, place()];
  const project = page.get("project") ?? "";
  picker.value = project;
  const link = (/** @type {string} */ label, /** @type {string} */ target, /** @type {boolean} */ here) =>
    h("a", { href: target, ariaCurrent: here ? "page" : null }, label);
  fill(
    part("nav"),
    link("Board", href(), !page.has("settings")),
    link("Settings", href({ settings: "project" }), page.has("settings")),
  );
  document.title = [page.get("ticket"), "cc-bro"].filter(Boolean).join(" · ");
  const view = views.get(address) ?? (await open(page));
  if (address !== location.hash) return;
  views.set(address, view);
  current = view;
  fill(part("main"), view.node);
  view.refresh();
  if (project !== watching.project) {
    watching.controller.abort();
    watching = { project, controller: new AbortController() };
    if (project) watch(watching.controller.signal);
  }
}

/** @param {string} state @param {string} text */
function showLink(state, text) {
  part("#link").className = state;
  fill(part("#link"), prose(text));
}

/** Follows the project for as long as it is shown. The first update is empty, and says that the watch has begun. @param {AbortSignal} signal */
async function watch(signal) {
  const onUpdate = (/** @type {string} */ json) => {
    if (json === "null") showLink("live", "Live");
    current?.refresh(JSON.parse(json)?.name);
  };
  while (!signal.aborted) {
    await call({ watch: { name: null } }, { onUpdate, signal }).catch(() => {});
    while (!signal.aborted) {
      showLink("lost", "Offline: run `cc-bro ui`");
      const back = await reconnect().then(
        () => true,
        () => false,
      );
      await new Promise((resolve) => setTimeout(resolve, back ? 100 : 1000));
      if (back) break;
    }
  }
}

async function start() {
  if (!hasToken)
    return fill(
      part("main"),
      welcome("This page needs its key", "Run `cc-bro ui`, and open the address that it prints."),
    );
  /** @type {{projects: string[]}} */
  const { projects } = await call("projects");
  const short = (/** @type {string} */ path) => path.split("/").pop() || path;
  const label = (/** @type {string} */ path) =>
    projects.filter((it) => short(it) === short(path)).length > 1 ? path : short(path);
  fill(picker, options(projects.map((path) => [path, label(path)])));
  picker.hidden = projects.length === 0;
  picker.onchange = () => location.assign(href({ project: picker.value }));
  if (!projects.includes(place().get("project") ?? ""))
    history.replaceState(null, "", href({ project: projects[0] ?? "" }));
  addEventListener("hashchange", route);
  await route();
}

start().catch((error) => fill(part("main"), problem(error)));
