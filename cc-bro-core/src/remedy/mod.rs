//! What to do about an error, as data.

mod wording;

use serde::{Deserialize, Serialize};

/// A next step that each program words in its own terms: a method, a command or a button.
///
/// Its `Display` names no interface, and is what [`Error::hint`](crate::Error::hint) holds.
///
/// ```
/// use cc_bro_core::{Error, Remedy};
///
/// fn button(error: &Error) -> Option<String> {
///     match error.remedy()? {
///         Remedy::SignIn { worker } => Some(format!("Sign in to {worker}")),
///         _ => None,
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Remedy {
    /// Send a ticket's unanswered turns again.
    Retry {
        /// The ticket.
        ticket: String,
    },
    /// Retry once the allowance is renewed, or give the work to another worker.
    WaitOrHandOver {
        /// The ticket.
        ticket: String,
        /// The allowed workers that are not known to be spent.
        workers: Vec<String>,
    },
    /// Give the turn more time with `turn_seconds`, or ask for less.
    RaiseTurnLimit {
        /// The ticket.
        ticket: String,
    },
    /// Send a new message, as repeating the last cannot help.
    FollowUp {
        /// The ticket.
        ticket: String,
    },
    /// Pass a review's findings on to the ticket that it reviewed.
    SendFindings {
        /// The ticket.
        ticket: String,
    },
    /// Bring the work that a ticket waits for to a good end, and then send its message again.
    MendPredecessor {
        /// The ticket that waited.
        ticket: String,
        /// The one that it waited for.
        predecessor: String,
    },
    /// Have a ticket reviewed.
    Review {
        /// The ticket.
        ticket: String,
    },
    /// Let a ticket's turns end first.
    WaitOrStop {
        /// The ticket.
        ticket: String,
    },
    /// Replace a ticket whose conversation is lost.
    StartOver {
        /// The ticket.
        ticket: String,
    },
    /// Give a blocked ticket full access.
    WidenAccess {
        /// The ticket.
        ticket: String,
    },
    /// Send a message's files again.
    AttachAgain,
    /// Name a check.
    AddCheck,
    /// Make the project's first ticket.
    StartTicket,
    /// Look a ticket's name up.
    ListTickets,
    /// Look a turn's number up.
    ListTurns {
        /// The ticket.
        ticket: String,
    },
    /// Look at the proposed notes.
    ListNotes,
    /// Look at the work of a ticket that has no worktree.
    SeeDiff {
        /// The ticket.
        ticket: String,
    },
    /// Bring back the work of a ticket whose worktree is gone.
    ApplyDiff {
        /// The ticket.
        ticket: String,
    },
    /// Bring a ticket's target into its worktree, and have its worker resolve the conflicts.
    Sync {
        /// The ticket.
        ticket: String,
    },
    /// Let the worker mend a ticket that fails the last check.
    MergeWithSync {
        /// The ticket.
        ticket: String,
    },
    /// Say which branch a ticket is for.
    NameTarget {
        /// The ticket.
        ticket: String,
    },
    /// Let a ticket finish before it is merged, or override that.
    RetryOrForce {
        /// The ticket.
        ticket: String,
    },
    /// Have a ticket's worker deal with a failed check or a review, or override that.
    FixOrForce {
        /// The ticket.
        ticket: String,
    },
    /// Mend what a Git hook objects to.
    SatisfyHook {
        /// The ticket.
        ticket: String,
    },
    /// Commit a ticket on another branch.
    CommitElsewhere {
        /// The ticket.
        ticket: String,
    },
    /// Correct the `setup` setting, or what it needs, and run it again.
    MendSetup {
        /// The ticket.
        ticket: String,
    },
    /// Give a worktree something to start from, or do without one.
    CommitOrShareCheckout,
    /// Say which worker a new ticket is for.
    NameWorker,
    /// Look a worker's ID up.
    ListWorkers,
    /// Look up the workers of a CLI that has one for each provider.
    ListProviders {
        /// The worker's ID.
        worker: String,
    },
    /// Choose a model and an effort that a worker has.
    ChooseModel {
        /// The worker's ID.
        worker: String,
    },
    /// Ask a worker for its models again, and choose one of those.
    RefreshModels {
        /// The worker's ID.
        worker: String,
    },
    /// Use the one model that will work.
    UseModel {
        /// The model.
        model: String,
    },
    /// Choose a worker that has the access level.
    ChooseWorkerWithAccess,
    /// Send a file to a model that takes it.
    ChooseTaker {
        /// Workers that would, each with a model if it has several.
        takers: Vec<(String, Option<String>)>,
    },
    /// Convert a file that no allowed model takes.
    ConvertFile {
        /// The file's media type.
        mime: String,
    },
    /// Install a worker's CLI.
    Install {
        /// The worker's ID.
        worker: String,
        /// The command that installs it.
        command: String,
    },
    /// Upgrade a worker's CLI.
    Upgrade {
        /// The worker's ID.
        worker: String,
    },
    /// Upgrade a program.
    UpgradeProgram {
        /// The program.
        program: String,
    },
    /// Sign in to a worker's CLI.
    SignIn {
        /// The worker's ID.
        worker: String,
    },
    /// Sign in to a worker's CLI, and send a ticket's turn again.
    SignInAndRetry {
        /// The worker's ID.
        worker: String,
        /// The ticket.
        ticket: String,
    },
    /// Try a definition before saving it.
    RunTrial,
    /// Correct a definition's faulty fields.
    CorrectFields,
    /// Make a directory a project.
    Init,
    /// Make a directory a project, or say that it is one which has moved.
    InitOrRelocate {
        /// The path of a project that no longer exists.
        from: String,
    },
    /// Allow a worker in the project.
    Allow {
        /// The allowlist with that worker, separated by commas.
        allow: String,
    },
    /// Turn on a setting that permits the request.
    Permit {
        /// The setting's key.
        setting: String,
    },
    /// Let confined programs write a path that one was refused.
    MakeWritable {
        /// The path.
        path: String,
        /// The `writable` setting, with what that path needs.
        writable: Vec<String>,
    },
    /// Keep a worktree's check from using the files of the user's own checkout.
    KeepToWorktree {
        /// The file that it was refused.
        path: String,
    },
    /// Go without confinement, on a system that has none.
    DoNotConfine,
    /// Have a person answer a ticket's request for permission.
    AnswerInPerson {
        /// The ticket.
        ticket: String,
    },
    /// Do the work, as a worker may not delegate it.
    DoItYourself,
    /// Give a silent worker longer, and send the turn again.
    RaiseStallLimit {
        /// The ticket.
        ticket: String,
    },
    /// Look a setting's key up.
    ListSettings,
    /// Give a setting a value that it takes.
    SetValue {
        /// The setting's key.
        setting: String,
    },
    /// Change the global setting, not the project's.
    SetGlobally,
    /// Keep the crew's state elsewhere.
    MoveHome,
    /// Make the home writable.
    MakeHomeWritable,
    /// End the crew that has the home open.
    FreeHome,
    /// Return a store that was moved while in use.
    PutStoreBack,
    /// Replace a damaged store.
    ReplaceStore,
}
