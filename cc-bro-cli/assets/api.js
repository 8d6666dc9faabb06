// Talking to the runner.

const given = new URLSearchParams(location.search).get("token");
if (given) {
  sessionStorage.setItem("token", given);
  history.replaceState(null, "", `/${location.hash}`);
}
const token = sessionStorage.getItem("token") ?? "";

export const hasToken = token !== "";

/** Where the address says that we are. */
export const place = () => new URLSearchParams(location.hash.slice(1));

/** The address of a page in the current project. @param {Record<string, string>} [page] */
export const href = (page = {}) => `#${new URLSearchParams({ project: place().get("project") ?? "", ...page })}`;

/** @type {Failure} */
const OFFLINE = {
  kind: "offline",
  message: "cc-bro is not running.",
  hint: "Run `cc-bro ui`. Nothing you typed is lost.",
};

/** Whether the server has shown that it knows the token, since the connection was last lost. */
let trusted = true;

export async function reconnect() {
  trusted = false;
  const challenge = crypto.randomUUID();
  const proof = await (await fetch(`/proof/${challenge}`)).text();
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${challenge} ${token}`));
  trusted = proof === btoa(String.fromCharCode(...new Uint8Array(digest)));
  if (!trusted) throw OFFLINE;
}

/** @param {string} route @param {string | object} body @param {AbortSignal} [signal] */
export async function post(route, body, signal) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const text = typeof body === "string" ? body : JSON.stringify({ dir: place().get("project") ?? "/", ...body });
  const response =
    trusted && (await fetch(`/api/${route}`, { method: "POST", headers, body: text, signal }).catch(() => null));
  if (!response) throw OFFLINE;
  if (response.ok) return response;
  const causes = new Map([
    [401, "This address is out of date. Open the one that cc-bro ui prints."],
    [413, "That is too large: attachments may total 32 MiB."],
  ]);
  throw { kind: "refused", message: causes.get(response.status) ?? (await response.text()) };
}

/**
 * Makes a call. The reply is a line for each update, then one for the answer or the error.
 * @template Answer
 * @param {string | object} request
 * @param {{files?: string[][], onUpdate?: (json: string) => void, signal?: AbortSignal}} [extras]
 * @returns {Promise<Answer>}
 */
export async function call(request, { files, onUpdate, signal } = {}) {
  const body = typeof request === "string" ? { [request]: null } : request;
  const response = await ("say" in body
    ? post("send", { call: { .../** @type {object} */ (body.say), files } }, signal)
    : post("call", { call: body }, signal));
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let [pending, last] = ["", ""];
  for (;;) {
    const chunk = (await reader?.read().catch(() => null))?.value;
    if (chunk === undefined) break;
    const pieces = chunk.split("\n");
    pieces[0] = pending + pieces[0];
    pending = pieces.pop() ?? "";
    for (const line of pieces) {
      if (line.startsWith("~")) onUpdate?.(line.slice(1));
      else last = line;
    }
  }
  if (last.startsWith("=")) return JSON.parse(last.slice(1));
  throw last.startsWith("!") ? JSON.parse(last.slice(1)) : OFFLINE;
}

/** @param {object} [query] @param {boolean} [global] @returns {Promise<Roster>} */
export const roster = (query = {}, global = false) => call({ roster: { query, global } });
