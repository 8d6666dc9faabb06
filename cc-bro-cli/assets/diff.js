// A ticket's changes, file by file.

import { badge, fill, h, lines } from "./dom.js";

/** Lines are drawn in blocks of this many, and only when scrolled to. */
const BLOCK = 100;

/** Files start open until this many lines are showing. */
const OPEN_LINES = 1500;

/** @param {string[]} rows The lines of a file's hunks. */
function hunks(rows) {
  const node = h("div", { className: "hunks", tabIndex: 0 });
  let [before, after] = [0, 0];
  const numbered = rows.map((text) => {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (header) [before, after] = [Number(header[1]), Number(header[2])];
    const kind = { "+": "add", "-": "cut", " ": "same" }[text.charAt(0)] ?? "hunk";
    const line = kind === "hunk" ? "" : String(kind === "cut" ? before : after);
    if (kind === "cut" || kind === "same") before += 1;
    if (kind === "add" || kind === "same") after += 1;
    return { text, kind, line };
  });
  const row = (/** @type {(typeof numbered)[0]} */ { text, kind, line }) => {
    const element = h("div", kind, text);
    element.dataset.line = line;
    return element;
  };
  for (let start = 0; start < rows.length; start += BLOCK) {
    const block = node.appendChild(h("div", "block"));
    const draw = () => fill(block, numbered.slice(start, start + BLOCK).map(row));
    const watcher = new IntersectionObserver(
      (seen) => {
        if (!seen.some((it) => it.isIntersecting)) return;
        watcher.disconnect();
        draw();
      },
      { root: node, rootMargin: "2000px" },
    );
    if (start === 0) draw();
    else watcher.observe(block);
  }
  return node;
}

/** Git quotes an odd name much as JSON does. @param {string} section @param {string} path */
const isOf = (section, path) =>
  [` b/${path}`, ` ${JSON.stringify(`b/${path}`)}`].some((end) =>
    section.slice(0, section.indexOf("\n")).endsWith(end),
  );

/** @param {Diff} diff */
export function diffView({ changes, patch, truncated }) {
  const sections = patch.split(/(?<=^|\n)diff --git/).filter(Boolean);
  let room = OPEN_LINES;
  const file = (/** @type {Change} */ { path, kind, from, added, removed }) => {
    const summary = h(
      "summary",
      {},
      h("code", {}, from ? `${from} → ${path}` : path),
      kind !== "edited" && badge(kind),
      lines(added, removed),
    );
    const node = h("details", "file", summary);
    const index = sections.findIndex((section) => isOf(section, path));
    const section = index < 0 ? "" : (sections.splice(index, 1)[0] ?? "");
    const draw = () => {
      const start = section.indexOf("\n@@");
      if (node.children.length === 1 && start >= 0) node.append(hunks(section.slice(start + 1, -1).split("\n")));
    };
    node.ontoggle = draw;
    node.open = room > 0;
    room -= 10 + (added ?? 0) + (removed ?? 0);
    return node;
  };
  return [
    changes.length ? changes.map(file) : h("p", "empty", "No file has changed."),
    truncated && h("div", "notice warn", "The diff is over 16 MiB, and was cut short."),
  ];
}
