// The JSON that the runner sends, as far as the page reads it.

type Support = boolean | "unknown";
type Status = "queued" | "running" | "completed" | "failed" | "stopped" | "interrupted";
type Child = Node | string | false | null | undefined;

interface Failure {
  kind: string;
  message: string;
  hint?: string | null;
  problems?: { field: string; message: string }[];
}

interface ReviewLink {
  name: string;
  worker: string;
  status: Status | null;
  verdict: string | null;
  outdated: boolean;
}

interface Summary {
  name: string;
  worker: string;
  state: "queued" | "working" | "review" | "done";
  turn: number;
  status: Status;
  title: string;
  model: string | null;
  updated_at: string;
  elapsed_ms?: number;
  quiet_ms?: number;
  step?: string;
  lines?: [number, number];
  error?: string;
  check_passed?: boolean;
  review_of?: string;
  review?: ReviewLink;
  merged?: string;
}

interface Ticket extends Summary {
  effort: string | null;
  access: string;
  worktree?: { path: string; branch: string };
  reviews?: ReviewLink[];
  turns: Turn[];
}

interface Attachment {
  name: string;
  path: string;
  mime: string;
}

interface Sent {
  text: string;
  outcome: "started" | "injected" | "queued";
  delivered?: boolean;
  attachments?: Attachment[];
}

type Entry =
  | { type: "step"; tool: string; detail: string; state: string; output?: string }
  | { type: "text"; text: string }
  | { type: "retry"; reason: string }
  | { type: "warning"; message: string }
  | { type: "delivered"; steer: number }
  | { type: "file_change"; path: string };

interface Change {
  path: string;
  kind: string;
  from?: string;
  added: number | null;
  removed: number | null;
}

interface Turn {
  turn: number;
  status: Status;
  reply: string | null;
  duration_ms: number | null;
  usage: { input: number; cached: number | null; output: number } | null;
  error: Failure | null;
  denied?: string[];
  warnings?: string[];
  overlap?: string[];
  check?: { passed: boolean; output: string; attempts: number };
  verdict?: string;
  retried_as?: number;
  messages: Sent[];
  steps: Entry[];
  steps_dropped?: number;
}

interface Diff {
  changes: Change[];
  patch: string;
  truncated: boolean;
}

interface TrackRecord {
  turns: number;
  completed: number;
  accepted_first_try: number | null;
  median_ms: number | null;
}

interface Model {
  id: string;
  efforts: string[];
  summary: string | null;
  capabilities: { input: Record<string, Support>; context_tokens?: number | "unknown" };
  record?: TrackRecord;
  hidden?: boolean;
}

interface WorkerRow {
  id: string;
  allowed: boolean;
  login?: Support;
  confined?: boolean;
  default_model?: string | null;
  error?: Failure;
  models?: Model[];
  path?: string | null;
  version?: string | null;
  actions?: Record<"login" | "install" | "upgrade", string[]>;
}

interface Roster {
  default_worker?: string;
  workers: WorkerRow[];
}

type Value = string | number | boolean | string[] | null;

interface Settings {
  settings: Record<string, Value>;
  sources: Record<string, "default" | "global" | "project">;
  revision: string;
}

interface TrialStep {
  step: string;
  passed: boolean;
  output: string;
}

/** A page: its element, and what to do when a ticket, or anything at all, may have changed. */
interface View {
  node: HTMLElement;
  refresh(name?: string): void;
}
