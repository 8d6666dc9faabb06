// One turn of a conversation.

/** @import { Attachment, CheckResult, Receipt, SentMessage, TurnResult, TurnStatus } from "../types.js" */

import { useEffect, useState } from "preact/hooks";
import { link, post } from "../state/api.js";
import { useCell } from "../state/cell.js";
import { currentProject } from "../state/place.js";
import { count, dollars, duration, listed, number, percent } from "../ui/format.js";
import { badge, html, notice, Problem, prose } from "../ui/parts.js";
import { Timeline } from "./timeline.js";

/** A longer reply is shown as plain text. */
const MAX_MARKDOWN_LENGTH = 1_000_000;

const TONES = { queued: "", running: "busy", completed: "good", failed: "bad", stopped: "bad", interrupted: "bad" };

/** @param {TurnStatus} status */
const isUnfinished = (status) => status === "queued" || status === "running";

/**
 * Something that never changes, and that the page can do without. A failure is tried again on reconnecting.
 * @param {() => Promise<string>} load
 */
function useLoaded(load) {
  const [loaded, setLoaded] = useState("");
  const { epoch } = useCell(link);
  useEffect(() => {
    if (!loaded) load().then(setLoaded, () => {});
  }, [epoch]);
  return loaded;
}

/** @param {{file: Attachment}} properties */
function Attached({ file: { name, path, mime } }) {
  const source = useLoaded(async () => {
    if (!mime.startsWith("image/")) return "";
    const response = await post("attachment", { dir: currentProject(), path });
    // `clean` may have removed it.
    if (response.status !== 200) return "";
    return URL.createObjectURL(new Blob([await response.arrayBuffer()], { type: mime }));
  });
  if (!source) return badge(name);
  return html`<img class="thumb" alt=${name} title=${name} src=${source} onLoad=${() => URL.revokeObjectURL(source)} />`;
}

/** The runner's renderer is the only source of markup on this page. @param {{text: string}} properties */
function Markdown({ text }) {
  const markup = useLoaded(async () =>
    text.length < MAX_MARKDOWN_LENGTH ? (await post("markdown", text)).text() : "",
  );
  if (!markup) return html`<div class="reply plain">${text}</div>`;
  // Text is escaped, so only a real link can match.
  const __html = markup.replaceAll("<a href=", '<a target="_blank" rel="noopener noreferrer" href=');
  return html`<div class="reply" dangerouslySetInnerHTML=${{ __html }} />`;
}

/** @param {SentMessage} message @param {TurnStatus} status */
function sentMessage({ text, outcome, delivered, attachments = [] }, status) {
  let fate = badge("not delivered", "bad");
  if (delivered) fate = badge("reached the model", "good");
  else if (isUnfinished(status)) fate = badge("on its way", "busy");
  return html`
    <div class="sent">
      <p tabindex=${text.length > 400 ? 0 : undefined}>${text}</p>
      <div class="badges">
        ${attachments.map((file) => html`<${Attached} key=${file.path} file=${file} />`)}
        ${outcome === "injected" && html`<span class="meta">Joined this turn</span>${fate}`}
      </div>
    </div>`;
}

/** @param {TurnResult} turn */
function cost({ usage, duration_ms }) {
  if (duration_ms === null) return "";
  if (!usage) return `${duration(duration_ms)} · tokens unknown`;
  const cached =
    usage.cached === null || !usage.input ? "cache unknown" : `${percent(usage.cached / usage.input)} cached`;
  const tokens = `${count(usage.input, "token")} in (${cached}), ${number(usage.output)} out`;
  return listed([duration(duration_ms), tokens, usage.cost && dollars(usage.cost)]);
}

/** @param {string} title @param {CheckResult} result */
const commandOutput = (title, { passed, output, hint }) => html`
  <details class="notice ${passed ? "good" : "bad"}" open=${!passed}>
    <summary>${title}</summary>
    <pre tabindex="0">${output || "It printed nothing."}</pre>
    ${hint && html`<p class="dim">${prose(hint)}</p>`}
  </details>`;

/**
 * @param {object} properties
 * @param {TurnResult} properties.turn
 * @param {boolean} properties.isCurrent Whether the ticket's next step depends on this turn.
 * @param {Receipt | null} properties.receipt That of this tab's last message, if it was for this turn.
 */
export function Turn({ turn, isCurrent, receipt }) {
  const { status, verdict, retried_as, reply, check, error } = turn;
  const cautions = new Set([
    ...(receipt?.warnings ?? []),
    ...(turn.warnings ?? []),
    ...(turn.denied ?? []).map((tool) => `Denied: ${tool}`),
    turn.ignored?.length && `Ignored by Git, and so in no diff or commit: ${turn.ignored.join(", ")}.`,
    turn.overlap?.length && `Some changes may be from ${turn.overlap.join(", ")}.`,
  ]);
  return html`
    <article class="turn">
      <header class="row">
        <div class="tools">
          <h2>Turn ${turn.turn}</h2>
          ${badge(status, TONES[status])}
          ${verdict && badge(`verdict: ${verdict}`)}
          ${retried_as && badge(`retried as ${retried_as}`)}
        </div>
        <span class="meta">${status === "queued" && receipt?.reason ? `Queued: ${receipt.reason}` : cost(turn)}</span>
      </header>
      ${turn.messages?.map((message) => sentMessage(message, status))}
      <${Timeline} turn=${turn} startsOpen=${isCurrent || status === "running"} />
      ${reply && html`<${Markdown} key=${reply} text=${reply} />`}
      ${turn.fix_reply && html`<p class="meta">After the check failed:</p><${Markdown} key=${turn.fix_reply} text=${turn.fix_reply} />`}
      ${check && commandOutput(`Check ${check.passed ? "passed" : "failed"} on attempt ${check.attempts}`, check)}
      ${notice("warn", [...cautions])}
      <${Problem} error=${error} isPast=${!isCurrent} />
    </article>`;
}
