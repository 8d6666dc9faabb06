// Generated from the Rust types. To renew it, run
// INSTA_UPDATE=always cargo test --workspace --lib -- page_types

export interface Requests {
  columns: { arguments: GetColumns; answer: Columns };
  send: { arguments: SendFromPage; answer: Receipt | null };
  answer: { arguments: SendAnswer; answer: Receipt };
  commit: { arguments: Commit; answer: Committed };
  configure: { arguments: Configure; answer: Settings };
  settings: { arguments: GetSettings; answer: Settings };
  diff: { arguments: ShowDiff; answer: Diff };
  done: { arguments: Done; answer: Accepted };
  drop: { arguments: DropTickets; answer: AllDropped };
  merge: { arguments: Merge; answer: Landed };
  decide_note: { arguments: DecideNote; answer: Note };
  notes: { arguments: ListNotes; answer: NoteList };
  retry: { arguments: RetryTurns; answer: Receipt };
  review: { arguments: StartReview; answer: Receipt };
  roster: { arguments: GetRoster; answer: Roster };
  show: { arguments: Show; answer: Ticket };
  stop: { arguments: Stop; answer: Stopped };
  sync: { arguments: StartSync; answer: Receipt };
  trial: { arguments: RunTrial; answer: Trial };
  validate: { arguments: Validate; answer: null };
  projects: { arguments: ListProjects; answer: ProjectList };
  usage: { arguments: GetUsage; answer: UsageReport };
  definition: { arguments: GetDefinition; answer: JsonValue };
  presets: { arguments: ListPresets; answer: { [key in string]: JsonValue } };
  saved_workers: { arguments: ListSavedWorkers; answer: Array<string> };
  remove_worker: { arguments: RemoveWorker; answer: RemovedWorker };
  save_worker: { arguments: SaveWorker; answer: SavedWorker };
}

export type Accepted = { tickets: Array<TicketSummary>, } | TicketSummary;

export type Access = "read-only" | "edit" | "full";

export type Actions = { login: Array<string>, install: Array<string>, upgrade: Array<string>, };

export type AllDropped = { tickets: Array<Dropped>, };

export type Answer = "allow" | "deny" | { "text": string };

export type Attachment = { name: string, path: string, mime: string, modality: Modality, bytes: number, };

export type Capabilities = { input: InputSupport, };

export type Change = { path: string, added: number | null, removed: number | null, kind: ChangeKind, from?: string | null, };

export type ChangeKind = "added" | "edited" | "deleted" | "renamed";

export type CheckResult = { passed: boolean, exit_code: number | null, output: string, attempts: number, hint?: string | null, remedy?: Remedy | null, };

export type Column = { tickets: Array<TicketSummary>, more: boolean, };

export type Columns = { queued: Column, working: Column, review: Column, done: Column, };

export type Commit = { name: string, message: string | null, branch: string | null, no_verify: boolean, };

export type Committed = { name: string, branch: string, commit: string, files: Array<string>, warnings: Array<string>, };

export type Configure = { changes: Array<[string, JsonValue]>, revision: string | null, global: boolean, };

export type ContextUse = { used: number, size: number, };

export type DecideNote = { id: number, accept: boolean, };

export type Delivery = "started" | "injected" | "queued";

export type Diff = { name: string, turn: number | null, changes: Array<Change>, patch: string, truncated: boolean, omitted?: Array<string>, changes_omitted?: number | null, patch_base64?: string | null, };

export type Dollars = number;

export type Done = { name: string, more: Array<string>, };

export type DropTickets = { names: Array<string>, };

export type Dropped = { name: string, removed: boolean, saved: string | null, warnings: Array<string>, };

export type Entry = { at: string, } & ({ "type": "session", id: string, } | { "type": "text", text: string, } | { "type": "delta", text: string, } | { "type": "step" } & Step | { "type": "file_change", path: string, } | { "type": "usage" } & Usage | { "type": "quota" } & QuotaWindow | { "type": "retry", reason: string, } | { "type": "warning", message: string, } | { "type": "question" } & Question | { "type": "answered", question: string, answer: Answer, } | { "type": "delivered", steer: number, });

export type Error = { kind: ErrorKind, message: string, hint: string | null, resets_at?: string | null, problems?: Array<Problem>, remedy?: Remedy | null, permanent?: boolean, };

export type ErrorKind = "not_installed" | "not_logged_in" | "quota" | "session_lost" | "blocked" | "stalled" | "protocol" | "worker_failed" | "check_failed" | "not_allowed" | "unsupported_input" | "invalid" | "not_found" | "busy" | "conflict" | "stopped" | "interrupted" | "closed" | "store" | "internal";

export type Event = { "type": "session", id: string, } | { "type": "text", text: string, } | { "type": "delta", text: string, } | { "type": "step" } & Step | { "type": "file_change", path: string, } | { "type": "usage" } & Usage | { "type": "quota" } & QuotaWindow | { "type": "retry", reason: string, } | { "type": "warning", message: string, } | { "type": "question" } & Question | { "type": "answered", question: string, answer: Answer, } | { "type": "delivered", steer: number, };

export type GetColumns = { search: string, worker: string, only_failed: boolean, limit: number, };

export type GetDefinition = { id: string, };

export type GetRoster = { query: Partial<RosterQuery>, global: boolean, };

export type GetSettings = { global: boolean, };

export type GetUsage = { since: string | null, };

export type InputSupport = { text: Support, image: Support, audio: Support, video: Support, pdf: Support, };

export type Installation = { path: string | null, version: string | null, tested_version: string | null, access: Array<Access>, actions: Actions, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

export type Landed = { tickets: Array<MergeEntry>, } | Merged;

export type Level = "native" | "degraded";

export type Limit = number | "unknown";

export type Limits = { context_tokens: Limit, max_output_tokens: Limit, sources: Sources, };

export type Lines = [number, number];

export type ListNotes = null;

export type ListPresets = { prefix: string, };

export type ListProjects = null;

export type ListSavedWorkers = null;

export type Merge = { names: Array<string>, into: string | null, message: string | null, sync: boolean, dry_run: boolean, force: boolean, no_verify: boolean, };

export type MergeEntry = { landed: boolean, } & ({ name: string, error: Error, } | Merged);

export type Merged = { name: string, into: string, commit: string, files: Array<string>, checks: Array<string>, ignored: Array<string>, forced: Array<string>, dry_run: boolean, warnings: Array<string>, };

export type Message = { text: string, worker: string | null, model: string | null, effort: string | null, access: Access | null, title: string | null, attach: Array<string>, worktree: boolean, from: string | null, queue: boolean, findings: boolean, check: string | null, fix: number | null, ask: boolean | null, network: boolean | null, schema: JsonValue | null, };

export type Modality = "text" | "image" | "audio" | "video" | "pdf";

export type ModelRow = { id: string, efforts: Array<string>, summary: string | null, capabilities: Capabilities, price_tier: string | null, picks?: Array<string>, grades?: { [key in string]: JsonValue }, record: TrackRecord | null, stale?: boolean, hidden?: boolean, hidden_by?: Array<string>, superseded_by: string | null, as_of: string | null, catalog_source: string | null, };

export type ModelUsage = { model: string | null, turns: number, input: number | null, cached: number | null, output: number | null, cost: Dollars | null, turns_without_tokens: number, turns_without_cost: number, };

export type Network = "open" | "on_request" | "sandboxed";

export type Note = { id: number, worker: string, text: string, };

export type NoteList = { notes: Array<Note>, };

export type Problem = { field: string, message: string, };

export type ProjectList = { projects: Array<string>, };

export type Question = { id: string, kind: QuestionKind, text: string, options?: Array<string>, options_only?: boolean, };

export type QuestionKind = "permission" | "choice";

export type QuotaWindow = { name: string, used_percent: number | null, window_minutes: number | null, resets_at: string | null, as_of: string, };

export type Receipt = { name: string, turn: number, outcome: Delivery, reason: string | null, worker: string, model: string | null, effort: string | null, note: string | null, rules: string | null, worktree: Worktree | null, quota?: Array<QuotaWindow>, spent: Spent | null, dir?: string | null, warnings?: Array<string>, };

export type Remedy = { "action": "retry", ticket: string, } | { "action": "wait_or_hand_over", ticket: string, workers: Array<string>, } | { "action": "raise_turn_limit", ticket: string, } | { "action": "follow_up", ticket: string, } | { "action": "send_findings", ticket: string, } | { "action": "mend_predecessor", ticket: string, predecessor: string, } | { "action": "review", ticket: string, } | { "action": "wait_or_stop", ticket: string, } | { "action": "start_over", ticket: string, } | { "action": "widen_access", ticket: string, } | { "action": "attach_again" } | { "action": "add_check" } | { "action": "start_ticket" } | { "action": "list_tickets" } | { "action": "list_turns", ticket: string, } | { "action": "list_notes" } | { "action": "see_diff", ticket: string, } | { "action": "apply_diff", ticket: string, } | { "action": "sync", ticket: string, } | { "action": "merge_with_sync", ticket: string, } | { "action": "name_target", ticket: string, } | { "action": "retry_or_force", ticket: string, } | { "action": "fix_or_force", ticket: string, } | { "action": "satisfy_hook", ticket: string, } | { "action": "commit_elsewhere", ticket: string, } | { "action": "mend_setup", ticket: string, } | { "action": "commit_or_share_checkout" } | { "action": "name_worker" } | { "action": "list_workers" } | { "action": "list_providers", worker: string, } | { "action": "choose_model", worker: string, } | { "action": "refresh_models", worker: string, } | { "action": "use_model", model: string, } | { "action": "choose_worker_with_access" } | { "action": "choose_taker", takers: Array<[string, string | null]>, } | { "action": "convert_file", mime: string, } | { "action": "install", worker: string, command: string, } | { "action": "upgrade", worker: string, } | { "action": "upgrade_program", program: string, } | { "action": "sign_in", worker: string, } | { "action": "sign_in_and_retry", worker: string, ticket: string, } | { "action": "run_trial" } | { "action": "correct_fields" } | { "action": "init" } | { "action": "init_or_relocate", from: string, } | { "action": "allow", allow: string, } | { "action": "permit", setting: string, } | { "action": "make_writable", path: string, writable: Array<string>, } | { "action": "keep_to_worktree", path: string, } | { "action": "do_not_confine" } | { "action": "answer_in_person", ticket: string, } | { "action": "do_it_yourself" } | { "action": "raise_stall_limit", ticket: string, } | { "action": "list_settings" } | { "action": "set_value", setting: string, } | { "action": "set_globally" } | { "action": "move_home" } | { "action": "make_home_writable" } | { "action": "free_home" } | { "action": "put_store_back" } | { "action": "replace_store" };

export type RemoveWorker = { id: string, };

export type RemovedWorker = { removed: string, };

export type RetryTurns = { name: string, };

export type ReviewLink = { name: string, worker: string, status: TurnStatus | null, verdict: Verdict | null, outdated: boolean, same_worker?: boolean, };

export type Roster = { mode: RosterMode, rules: string | null, default_worker: string | null, workers: Array<WorkerRow>, };

export type RosterMode = "compact" | "full";

export type RosterQuery = { worker: string | null, full: boolean, refresh: boolean, hidden: boolean, };

export type RunTrial = { id: string, definition: JsonValue, model: string | null, };

export type SaveWorker = { id: string, definition: JsonValue, };

export type SavedWorker = { saved: string, warnings?: Array<string>, allow?: Array<string> | null, };

export type SendAnswer = { name: string, question: string | null, answer: Answer, by_person: boolean, };

export type SendFromPage = { name: string, message: Partial<Message>, files: Array<[string, string]>, is_new: boolean, copies_before: number | null, };

export type SentMessage = { text: string, at: string, outcome: Delivery, delivered: boolean | null, attachments?: Array<Attachment>, };

export type SettingSource = "default" | "global" | "project";

export type Settings = { settings: { [key in string]: JsonValue }, sources: { [key in string]: SettingSource }, revision: string, };

export type Show = { name: string, all: boolean, };

export type ShowDiff = { name: string, turn: number | null, stat: boolean, paths: Array<string>, exact: boolean, abridged: boolean, };

export type Source = "cli" | "catalog" | "catalog-api-limit" | "unknown";

export type Sources = { input: Source, context_tokens: Source, max_output_tokens: Source, };

export type Spent = { as_of: string, resets_at: string | null, };

export type Staleness = { "scope": "everything" } | { "scope": "ticket", project: string, name: string, } | { "scope": "steps", project: string, name: string, };

export type StartReview = { name: string | null, base: string | null, request: Partial<Message>, };

export type StartSync = { name: string, message: string, };

export type Step = { id: string, tool: string, detail: string, state: StepState, output?: string, };

export type StepState = "running" | "done" | "failed" | "denied";

export type Stop = { name: string, };

export type Stopped = { name: string, stopped: Array<number>, };

export type Support = boolean | "unknown";

export type TerminalAnswer = { command: string, has_terminal: boolean, opened: boolean, };

export type Ticket = { session: string | null, effort: string | null, access: Access, worktree: Worktree | null, worktree_absent?: boolean, reviews?: Array<ReviewLink>, turns: Array<TurnResult>, name: string, worker: string, state: TicketState, turn: number, status: TurnStatus, title: string, model: string | null, updated_at: string, elapsed_ms: number | null, quiet_ms: number | null, step: string | null, question?: Question | null, lines: Lines | null, error: string | null, check_passed: boolean | null, check_outdated?: boolean, unanswered?: Array<number>, review_of: string | null, review: ReviewLink | null, merged: string | null, forced?: Array<string>, unmerged?: boolean, target: string | null, base: string | null, behind: number | null, };

export type TicketState = "queued" | "working" | "review" | "done";

export type TicketSummary = { name: string, worker: string, state: TicketState, turn: number, status: TurnStatus, title: string, model: string | null, updated_at: string, elapsed_ms: number | null, quiet_ms: number | null, step: string | null, question?: Question | null, lines: Lines | null, error: string | null, check_passed: boolean | null, check_outdated?: boolean, unanswered?: Array<number>, review_of: string | null, review: ReviewLink | null, merged: string | null, forced?: Array<string>, unmerged?: boolean, target: string | null, base: string | null, behind: number | null, };

export type TrackRecord = { turns: number, completed: number, accepted_first_try: number | null, median_ms: number | null, };

export type Trial = { passed: boolean, steps: Array<TrialStep>, verified: Array<Modality>, warnings?: Array<string>, valid_until: string | null, };

export type TrialStep = { step: string, passed: boolean, output: string, };

export type TurnResult = { name: string, turn: number, status: TurnStatus, reply: string | null, worker: string, model: string | null, session: string | null, started_at: string | null, duration_ms: number | null, usage: Usage | null, context: ContextUse | null, changes: Array<Change> | null, ignored: Array<string>, changes_omitted: number | null, error: Error | null, denied: Array<string>, question: Question | null, left_questions: Array<Question>, undelivered: Array<string>, warnings: Array<string>, overlap: Array<string>, check: CheckResult | null, fix_reply: string | null, answer: JsonValue | null, verdict: Verdict | null, review_of: string | null, independent: boolean | null, hint: string | null, worktree: Worktree | null, retried_as: number | null, messages: Array<SentMessage> | null, steps: Array<Entry> | null, steps_dropped: number | null, };

export type TurnStatus = "queued" | "running" | "completed" | "failed" | "stopped" | "interrupted";

export type Update = { name: string, turn: number, } & ({ "type": "accepted" } | { "type": "injected" } | { "type": "started" } | { "type": "finished", status: TurnStatus, succeeded: boolean, } | { "type": "done" } | { "type": "merged" } | { "type": "lagged", missed: number, } | Event);

export type Usage = { input: number, cached: number | null, output: number, cost?: Dollars | null, };

export type UsageReport = { since: string | null, total: UsageTotal, workers: Array<WorkerUsage>, };

export type UsageTotal = { turns: number, input: number | null, cached: number | null, output: number | null, cost: Dollars | null, turns_without_tokens: number, turns_without_cost: number, };

export type Validate = { id: string, definition: JsonValue, };

export type Verdict = "approve" | "changes" | "unknown";

export type WorkerDetails = { login: Support, level: Level, steering: boolean, confined: boolean, network: Network, default_model: string | null, default_effort: string | null, note: string | null, error: Error | null, quota?: Array<QuotaWindow>, spent: Spent | null, record: TrackRecord | null, capabilities: Capabilities | null, models: Array<ModelRow>, superseded: number | null, };

export type WorkerRow = { id: string, allowed: boolean, };

export type WorkerUsage = { worker: string, models: Array<ModelUsage>, turns: number, input: number | null, cached: number | null, output: number | null, cost: Dollars | null, turns_without_tokens: number, turns_without_cost: number, };

export type Worktree = { path: string, branch: string, };

export type WorkerInfo = WorkerRow & Partial<WorkerDetails & Installation>;
