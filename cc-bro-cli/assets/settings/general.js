// The settings that belong to no one worker.

/** @import { Edits } from "./edits.js" */

import { html, section } from "../ui/parts.js";
import { settingField } from "./fields.js";

/** @typedef {Record<string, Parameters<typeof settingField>[2]>} Looks */

/** @type {Looks} */
const TURNS = {
  rules: { label: "Rules", help: "Managers see these in the roster and in every receipt.", isLong: true },
  check: { label: "Check command", help: "Runs after each reply. Leave it blank for none." },
  check_seconds: { label: "Time for the check (seconds)" },
  fix: { label: "Fix rounds", help: "How often a failed check goes back to the worker." },
  setup: { label: "Set-up command", help: "Runs once in each new worktree." },
  setup_seconds: { label: "Time for the set-up (seconds)" },
  concurrency: { label: "Turns at once" },
  stall_seconds: { label: "Stall limit (seconds)", help: "How long a turn may show no progress; 0 for no limit." },
  turn_seconds: { label: "Longest turn (seconds)", help: "0 for no limit." },
  idle_seconds: { label: "Stay warm (seconds)" },
  max_warm: { label: "Most warm workers" },
};

/** @type {Looks} */
const ACCESS = {
  access: { label: "Default access", choices: ["read-only", "edit", "full"] },
  allow_full: { label: "Permit full access", help: "A CLI's unconfined mode." },
  allow_network: { label: "Permit network access", help: "For a message that asks for it." },
  allow_nested: { label: "Let workers delegate" },
  confine: { label: "Confine writes", help: "Keeps workers and checks from writing outside their checkout." },
  writable: { label: "Also writable", help: "One path on each line." },
};

/** These have controls of their own, under Workers. */
const ELSEWHERE = /^(allow|default_worker|workers\..+)$/;

/** @param {Edits} edits */
export function generalSections(edits) {
  const keys = Object.keys(edits.stored.settings).filter((key) => !(key === "max_warm" && edits.parent));
  const unlabelled = keys.filter((key) => !(key in TURNS || key in ACCESS || ELSEWHERE.test(key)));
  /** @param {Looks} looks */
  const panel = (looks) => html`
    <div class="panel fields">
      ${Object.entries(looks).map(([key, look]) => keys.includes(key) && settingField(edits, key, look))}
    </div>`;
  const turns = { ...TURNS, ...Object.fromEntries(unlabelled.map((key) => [key, { label: key }])) };
  return [
    section("Turns", "How work runs, unless a message says otherwise.", panel(turns)),
    section("Access", "What a worker may do.", panel(ACCESS)),
  ];
}
