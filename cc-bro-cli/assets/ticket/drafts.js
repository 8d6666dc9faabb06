// What the user has under way on one ticket.

/** @import { Receipt } from "../types.js" */

import { draftOf } from "../state/drafts.js";
import { NO_CHOICE } from "../ui/choice.js";
import { EMPTY_MESSAGE } from "../ui/composer.js";

const EMPTY = {
  ...EMPTY_MESSAGE,
  ...NO_CHOICE,
  queue: false,
  check: "",
  /** That of the last message from this tab. The store does not keep its warnings. */
  receipt: /** @type {Receipt | null} */ (null),
  /** A comment on the diff that is still being written. */
  comment: /** @type {{path: string, about: string, quote: string, text: string} | null} */ (null),
};

/** @param {string} name */
export const followUpDraft = (name) => draftOf(`ticket ${name}`, EMPTY);
