// A question that a running turn waits on.

/** @import { Answer, Question as Asked } from "../types.js" */

import { useState } from "preact/hooks";
import { bind, useDraft } from "../state/drafts.js";
import { act } from "../state/query.js";
import { Button, html, Problem } from "../ui/parts.js";

/** @param {{name: string, question: Asked}} properties */
export function Question({ name, question: { id, kind, text, options = [], options_only } }) {
  const draft = useDraft(`answer ${name} ${id}`, { text: "" });
  const [error, setError] = useState(/** @type {unknown} */ (null));

  /** With its ID, an answer cannot land on a later question. @param {string} label @param {Answer} answer */
  function button(label, answer, look = "") {
    async function send() {
      await act("answer", { name, question: id, answer, by_person: true });
      draft.clear();
    }
    return html`<${Button} class=${look} action=${send} report=${setError}>${label}<//>`;
  }

  const isPermission = kind === "permission";
  const takesWords = !isPermission && !options_only;
  return html`
    <section class="panel question" aria-label="Question">
      <h2>${isPermission ? "The worker asks for permission" : "The worker has a question"}</h2>
      <pre tabindex="0">${text}</pre>
      ${takesWords && html`<textarea rows="2" aria-label="Your answer" placeholder="Your answer" ...${bind(draft, "text")} />`}
      <div class="tools end">
        ${!isPermission && options.map((option) => button(option, { text: option }))}
        ${button(isPermission ? "Deny" : "Decline", "deny")}
        ${isPermission && button("Allow", "allow")}
        ${takesWords && button("Answer", { text: draft.value.text }, "primary")}
      </div>
      <${Problem} error=${error} />
    </section>`;
}
