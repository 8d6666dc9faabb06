//! Each remedy in words that suit any program.

use std::fmt;

use super::Remedy;

impl fmt::Display for Remedy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&wording(self))
    }
}

fn wording(remedy: &Remedy) -> String {
    match remedy {
        Remedy::Retry { ticket } => format!("Retry {ticket} to send it again."),
        Remedy::WaitOrHandOver { ticket, workers } if workers.is_empty() => {
            format!("Retry {ticket} once the allowance is renewed.")
        }
        Remedy::WaitOrHandOver { ticket, workers } => format!(
            "Retry {ticket} once the allowance is renewed, or start a ticket from its work on: {}.",
            workers.join(", ")
        ),
        Remedy::RaiseTurnLimit { ticket } => {
            format!("Send {ticket} a follow-up to go on. The setting `turn_seconds` is the limit.")
        }
        Remedy::FollowUp { ticket } => format!("Send {ticket} a follow-up."),
        Remedy::SendFindings { ticket } => format!("Send {ticket} these findings."),
        Remedy::MendPredecessor {
            ticket,
            predecessor,
        } => format!("Once a turn of {predecessor} has succeeded, retry {ticket}."),
        Remedy::Review { ticket } => format!("Have {ticket} reviewed first."),
        Remedy::WaitOrStop { ticket } => format!("Wait for {ticket}, or stop it, first."),
        Remedy::StartOver { ticket } => format!(
            "Start a new ticket from {ticket}, which hands over its files and instructions."
        ),
        Remedy::WidenAccess { ticket } => format!(
            "If {ticket} needs wider access, set `allow_full`, and send it a message with \
             full access."
        ),
        Remedy::AttachAgain => "Send the message again, with its files.".to_owned(),
        Remedy::AddCheck => "Give the message a check, or set `check`.".to_owned(),
        Remedy::StartTicket => "Start one by sending it a message.".to_owned(),
        Remedy::ListTickets => "List the project's tickets to find its name.".to_owned(),
        Remedy::ListTurns { ticket } => format!("The history of {ticket} lists its turns."),
        Remedy::ListNotes => "List the proposed notes.".to_owned(),
        Remedy::SeeDiff { ticket } => {
            format!("Any work that {ticket} did is already in the checkout; its diff shows it.")
        }
        Remedy::ApplyDiff { ticket } => {
            format!("Applying the diff of {ticket} brings back its work.")
        }
        Remedy::Sync { ticket } => {
            format!("Sync {ticket}, and its worker resolves the conflicts. Then merge again.")
        }
        Remedy::MergeWithSync { ticket } => {
            format!("Merge {ticket} with the sync option, which gives this failure to its worker.")
        }
        Remedy::NameTarget { ticket } => {
            format!("Name a branch as the target of the merge of {ticket}.")
        }
        Remedy::RetryOrForce { ticket } => format!("Retry {ticket}, or force the merge."),
        Remedy::FixOrForce { ticket } => {
            format!("Send {ticket} what must be mended, or force the merge.")
        }
        Remedy::SatisfyHook { ticket } => format!(
            "Have {ticket} mend its files, give the commit another message, or skip the \
             hooks."
        ),
        Remedy::CommitElsewhere { ticket } => format!("Commit {ticket} on a new branch."),
        Remedy::MendSetup { ticket } => {
            format!("Mend the `setup` setting or what it needs, then retry {ticket}.")
        }
        Remedy::CommitOrShareCheckout => {
            "Commit the project to a Git repository, or ask for no worktree.".to_owned()
        }
        Remedy::NameWorker => "Name a worker in the message, or set `default_worker`.".to_owned(),
        Remedy::ListWorkers => "The roster lists the workers.".to_owned(),
        Remedy::ListProviders { worker } => format!("The roster of {worker} lists them."),
        Remedy::ChooseModel { worker } => {
            format!("Choose a model and an effort from the roster of {worker}.")
        }
        Remedy::RefreshModels { worker } => {
            format!("Refresh the roster of {worker}, and choose from it.")
        }
        Remedy::UseModel { model } => format!("This plan can use only the model `{model}`."),
        Remedy::ChooseWorkerWithAccess => {
            "Choose a worker that lists this access in the full roster.".to_owned()
        }
        Remedy::ChooseTaker { takers } => {
            let describe = |(worker, model): &(String, Option<String>)| match model {
                Some(model) => format!("{worker} with {model}"),
                None => worker.clone(),
            };
            let takers: Vec<String> = takers.iter().map(describe).collect();
            format!("These would take it: {}.", takers.join("; "))
        }
        Remedy::ConvertFile { mime } => format!(
            "No allowed model is known to take {mime}. Convert the file; the roster shows \
             what each takes."
        ),
        Remedy::Install { worker, command } => format!("Install {worker} with: {command}"),
        Remedy::Upgrade { worker } => format!("Upgrade {worker}."),
        Remedy::UpgradeProgram { program } => format!("Upgrade `{program}`."),
        Remedy::SignIn { worker } => format!("Sign in to {worker}."),
        Remedy::SignInAndRetry { worker, ticket } => {
            format!("Sign in to {worker}, then retry {ticket}.")
        }
        Remedy::RunTrial => "Run its trial first.".to_owned(),
        Remedy::CorrectFields => {
            "Correct those fields. The presets are whole definitions to compare with.".to_owned()
        }
        Remedy::Init => "Make its top directory a project.".to_owned(),
        Remedy::InitOrRelocate { from } => format!(
            "Make its top directory a project, or relocate the project that was at \
             {from:?}."
        ),
        Remedy::Allow { allow } => format!("The user can allow it, by setting `allow` to {allow}."),
        Remedy::Permit { setting } => format!("The user can permit it, by turning on `{setting}`."),
        Remedy::MakeWritable { path, writable } => format!(
            "Confinement refused a write to {path}. The user can permit it, by setting \
             `writable` to {writable:?}."
        ),
        Remedy::KeepToWorktree { path } => format!(
            "It was refused {path}, which is in the user's checkout. Make it use the \
             worktree's own files."
        ),
        Remedy::DoNotConfine => {
            "To run workers and checks with all your rights, turn off `confine`.".to_owned()
        }
        Remedy::AnswerInPerson { ticket } => {
            format!("Ask the user to answer {ticket}'s question, or deny it.")
        }
        Remedy::DoItYourself => "Do the work yourself. The user can permit this, by turning on \
             `allow_nested`."
            .to_owned(),
        Remedy::RaiseStallLimit { ticket } => format!(
            "If it was busy with a long, silent command, raise `stall_seconds`. Then \
             retry {ticket}."
        ),
        Remedy::ListSettings => {
            "List the settings. A worker's are workers.ID.model, .effort, .note and \
             .hidden."
                .to_owned()
        }
        Remedy::SetValue { setting } => format!("Give `{setting}` such a value."),
        Remedy::SetGlobally => "Change it in the global settings.".to_owned(),
        Remedy::MoveHome => "Use another directory as the home.".to_owned(),
        Remedy::MakeHomeWritable => {
            "Make it writable, or use another directory as the home.".to_owned()
        }
        Remedy::FreeHome => "End that program, or use another home.".to_owned(),
        Remedy::PutStoreBack => {
            "Put it back, or open the home anew to go on with what is there now.".to_owned()
        }
        Remedy::ReplaceStore => {
            "Shut the crew down, and move both it and its log, store.db-wal, away. Then \
             restore a backup, or start with no tickets. Worktrees are not affected."
                .to_owned()
        }
    }
}
