// The frame: the project picker, the choice of page, and the state of the connection.

import { render } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { Attention } from "./attention.js";
import { Board } from "./board.js";
import { link, token } from "./state/api.js";
import { Cell, useCell } from "./state/cell.js";
import { connect } from "./state/live.js";
import { currentProject, href, place, redirect, restoreView } from "./state/place.js";
import { useQuery } from "./state/query.js";
import { html, pending, prose } from "./ui/parts.js";

const LINK_TEXT = {
  connecting: "Connecting…",
  live: "Live",
  offline: "Offline: run `cc-bro ui`",
  refused: "Out of date: open the address from `cc-bro ui`",
};

/** How long the board has to itself before the other pages load, in milliseconds. */
const HEAD_START = 400;

const pages = new Cell(/** @type {typeof import("./pages.js") | null} */ (null));

async function loadPages() {
  try {
    if (!pages.value) pages.set(await import("./pages.js"));
  } catch {
    // A browser does not try a failed import again. Drafts outlast the reload.
    link.listeners.add(() => link.value.state === "live" && location.reload());
  }
}

/** @param {string} title @param {string} advice */
const welcome = (title, advice) => html`<section class="welcome"><h1>${title}</h1><p>${prose(advice)}</p></section>`;

/** Another tab usually hands the key over within a moment. */
function NoKey() {
  const [hasWaited, setWaited] = useState(false);
  useEffect(() => void setTimeout(() => setWaited(true), 1000), []);
  return hasWaited && welcome("This page needs its key", "Run `cc-bro ui`, and open the address that it prints.");
}

/** @param {string[]} projects */
function projectPicker(projects) {
  /** @param {string} path */
  const lastPart = (path) => path.split("/").pop() || path;
  /** @param {string} path */
  const isAmbiguous = (path) => projects.some((other) => other !== path && lastPart(other) === lastPart(path));
  /** @param {{currentTarget: HTMLSelectElement}} event */
  const onInput = (event) => location.assign(href({ project: event.currentTarget.value }));
  return html`
    <select id="project" aria-label="Project" value=${currentProject()} onInput=${onInput}>
      ${projects.map((path) => html`<option key=${path} value=${path}>${isAmbiguous(path) ? path : lastPart(path)}</option>`)}
    </select>`;
}

function App() {
  const here = useCell(place);
  const { state } = useCell(link);
  const hasKey = useCell(token) !== "";
  const query = useQuery("projects", hasKey ? null : undefined);
  const projects = query.data?.projects;
  const project = currentProject();
  const ticket = here.get("ticket");
  const inSettings = here.has("settings");
  const inUsage = here.has("usage");

  const others = useCell(pages);
  const isBoard = !inSettings && !inUsage && !ticket;

  useLayoutEffect(restoreView, [here]);
  useLayoutEffect(() => void setTimeout(loadPages, isBoard ? HEAD_START : 0), [isBoard]);
  useEffect(() => {
    if (projects?.[0] && !project) redirect(href({ ...Object.fromEntries(here), project: projects[0] }));
  });

  function page() {
    if (!hasKey) return html`<${NoKey} />`;
    if (!isBoard && !others) return pending({});
    if (inSettings)
      return html`<${others?.Settings} key=${String(here)} global=${!project || here.get("settings") === "global"} />`;
    if (project && inUsage) return html`<${others?.Usage} key=${project} />`;
    if (project && ticket) return html`<${others?.TicketPage} key=${String(here)} name=${ticket} />`;
    if (project) return html`<${Board} key=${project} />`;
    return projects ? welcome("No project yet", "Run `cc-bro init` in a repository.") : pending(query);
  }

  return html`
    <header class="top">
      <span class="brand"><img src="/icon.svg" alt="" width="22" height="22" /> cc-bro</span>
      ${projects?.[0] && projectPicker(projects)}
      <nav aria-label="Pages">
        <a href=${href()} aria-current=${inSettings || inUsage ? undefined : "page"}>Board</a>
        ${project && html`<a href=${href({ usage: "" })} aria-current=${inUsage ? "page" : undefined}>Usage</a>`}
        <a href=${href({ settings: "project" })} aria-current=${inSettings ? "page" : undefined}>Settings</a>
      </nav>
      <div class="tools status">
        ${hasKey && html`<${Attention} key=${project} pageName=${ticket} />`}
        <span id="link" class=${state} role="status">${hasKey && prose(LINK_TEXT[state])}</span>
      </div>
    </header>
    <main tabindex="-1">${page()}</main>`;
}

connect();
render(html`<${App} />`, document.body);
