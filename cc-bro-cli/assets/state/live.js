// The stream of changes. A browser opens at most six connections to a server, so one tab holds the
// stream for all of them. When it closes, another takes over.

/** @import { LinkState } from "./api.js" */
/** @import { Staleness } from "../types.js" */

import { link, post, Refused, readAnswer, serverIsOurs, token } from "./api.js";
import { invalidate, sleep } from "./query.js";

/** @typedef {{hello?: true, token?: string, state?: LinkState, stale?: Staleness}} TabMessage */

const tabs = new BroadcastChannel("cc-bro");

/** @param {TabMessage} message */
function receive({ hello, token: offered, state, stale }) {
  if (hello && token.value && link.value.state !== "refused") {
    tabs.postMessage({ token: token.value, state: link.value.state });
  }
  if (offered && !token.value) {
    sessionStorage.setItem("token", offered);
    token.set(offered);
    queueToLead();
  }
  if (state && state !== "connecting" && state !== link.value.state) {
    link.set({ state, epoch: link.value.epoch + Number(state === "live") });
  }
  if (stale) invalidate(stale);
}

/** Tells every tab, this one too. @param {TabMessage} message */
function announce(message) {
  receive(message);
  tabs.postMessage(message);
}

async function lead() {
  for (;;) {
    if (link.value.state === "offline") {
      while (!(await serverIsOurs())) await sleep(500);
      link.set({ ...link.value, state: "connecting" });
    }
    try {
      await readAnswer(await post("changes", ""), (stale) => announce({ state: "live", stale }));
    } catch (error) {
      // A tab with a newer token can then take over.
      if (error instanceof Refused) return receive({ state: "refused" });
    }
    announce({ state: "offline" });
    await sleep(100);
  }
}

function queueToLead() {
  navigator.locks.request("changes", lead);
}

export function connect() {
  tabs.onmessage = (event) => receive(event.data);
  tabs.postMessage({ hello: true });
  if (token.value) queueToLead();
}
