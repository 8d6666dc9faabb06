// Telling the user of tickets that wait: in the tab's title and, if asked, on the desktop.

/** @import { TicketSummary } from "./types.js" */

import { useEffect, useRef, useState } from "preact/hooks";
import { NO_FILTER } from "./board.js";
import { currentProject, href } from "./state/place.js";
import { useQuery } from "./state/query.js";
import { listed } from "./ui/format.js";
import { checkbox } from "./ui/parts.js";

const MAX_AT_ONCE = 3;

const canNotify = "Notification" in window;

const wantsNotifications = () => canNotify && Notification.permission === "granted" && "notify" in localStorage;

/** What a ticket waits with. The user is told of each once. @param {TicketSummary} ticket */
const occasion = (ticket) => listed([ticket.name, ticket.turn, ticket.question?.id]);

/** @param {TicketSummary} ticket */
function notify(ticket) {
  const address = href({ ticket: ticket.name });
  // The tag makes one notification of those from several tabs.
  const tag = `${currentProject()} ${occasion(ticket)}`;
  const notification = new Notification(`${ticket.name} needs you`, {
    body: ticket.question?.text ?? ticket.error ?? ticket.title,
    tag,
  });
  notification.onclick = () => {
    focus();
    location.assign(address);
  };
}

/** @param {{pageName: string | null}} properties */
export function Attention({ pageName }) {
  const { data } = useQuery("columns", currentProject() ? NO_FILTER : undefined);
  const [isOn, setOn] = useState(wantsNotifications);
  const known = useRef(/** @type {Set<string> | null} */ (null));

  const asking = data?.working.tickets.filter((ticket) => ticket.question) ?? [];
  const waiting = [...asking, ...(data?.review.tickets ?? [])];

  useEffect(() => {
    const total = waiting.length > 0 && `(${waiting.length}${data?.review.more ? "+" : ""})`;
    document.title = listed([total, listed([pageName, "cc-bro"])], " ");
  });

  useEffect(() => {
    if (!data) return;
    if (known.current && wantsNotifications() && !document.hasFocus()) {
      const fresh = waiting.filter((ticket) => !known.current?.has(occasion(ticket)));
      for (const ticket of fresh.slice(0, MAX_AT_ONCE)) notify(ticket);
    }
    known.current = new Set(waiting.map(occasion));
  }, [data]);

  /** @param {{currentTarget: HTMLInputElement}} event */
  async function onInput({ currentTarget: box }) {
    if (box.checked && (await Notification.requestPermission()) === "granted") localStorage.setItem("notify", "");
    else localStorage.removeItem("notify");
    box.checked = wantsNotifications();
    setOn(box.checked);
  }

  return canNotify && checkbox("Notify me", { checked: isOn, onInput });
}
