// Reading a patch as Git writes it.

/** @typedef {{text: string, kind: "add" | "cut" | "same" | "hunk", line: number | null}} Row */

/** @typedef {{header: string, body: string}} Section */

const LINK_MODE = "120000";

const MODES = new Map([
  ["100644", "not executable"],
  ["100755", "executable"],
  [LINK_MODE, "symbolic link"],
  ["160000", "submodule"],
]);

/** Git puts an odd name in quotes, with C's escapes for some of its bytes. @param {string} name */
function unquote(name) {
  if (!name.startsWith('"')) return name;
  const letters = /** @type {Record<string, string>} */ ({
    a: "\x07",
    b: "\b",
    t: "\t",
    n: "\n",
    v: "\v",
    f: "\f",
    r: "\r",
  });
  return name.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, /** @type {string} */ octal, letter) => {
    if (!octal) return letters[letter] ?? letter;
    const bytes = octal.split("\\").slice(1);
    return new TextDecoder().decode(Uint8Array.from(bytes, (digits) => Number.parseInt(digits, 8)));
  });
}

/** @param {string} header */
function pathOf(header) {
  const renamed = /^(?:rename|copy) to (.+)$/m.exec(header)?.[1];
  if (renamed) return unquote(renamed);
  // Otherwise the first line has the same name twice.
  const names = header.split("\n", 1)[0]?.slice("diff --git ".length) ?? "";
  return unquote(names.slice((names.length + 1) / 2)).slice("b/".length);
}

/** The sections of each path. A file that became a link has two. @param {string} patch */
export function sectionsByPath(patch) {
  /** @type {Map<string, Section[]>} */
  const found = new Map();
  for (const text of patch.split(/(?<=\n)(?=diff --git )/).filter(Boolean)) {
    const start = text.indexOf("\n@@");
    const section =
      start < 0 ? { header: text, body: "" } : { header: text.slice(0, start), body: text.slice(start + 1, -1) };
    const path = pathOf(section.header);
    found.set(path, [...(found.get(path) ?? []), section]);
  }
  return found;
}

/** What a file's hunks do not say: that it became executable, or where a link leads. @param {Section[]} sections */
export function modeNotes(sections) {
  const { header = "", body = "" } = sections.at(-1) ?? {};
  const mode = /^(?:new mode|new file mode|index \S+) (\d+)$/m.exec(header)?.[1] ?? "";
  if (mode === LINK_MODE) return `symbolic link to ${/^\+(.*)$/m.exec(body)?.[1] ?? "the same target"}`;
  if (/^new mode /m.test(header) || sections.length > 1) return `now ${MODES.get(mode) ?? mode}`;
  if (/^new file mode /m.test(header) && mode !== "100644") return MODES.get(mode) ?? mode;
  return "";
}

/** Numbers the lines: a removed one as in the old file, any other as in the new. @param {Section[]} sections */
export function numberedRows(sections) {
  /** @type {Row[]} */
  const rows = [];
  let before = 0;
  let after = 0;
  for (const text of sections.flatMap(({ body }) => (body ? body.split("\n") : []))) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (hunk) {
      before = Number(hunk[1]);
      after = Number(hunk[2]);
    }
    if (text.startsWith("+")) rows.push({ text, kind: "add", line: after++ });
    else if (text.startsWith("-")) rows.push({ text, kind: "cut", line: before++ });
    else if (text.startsWith(" ")) {
      before += 1;
      rows.push({ text, kind: "same", line: after++ });
    } else rows.push({ text, kind: "hunk", line: null });
  }
  return rows;
}
