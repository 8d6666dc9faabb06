//! Each remedy as a user of the command line carries it out.

use cc_bro_core::Remedy;

pub(super) fn wording(remedy: &Remedy) -> String {
    match remedy {
        Remedy::Retry { ticket } => format!("`cc-bro retry {ticket}` sends it again."),
        Remedy::WaitOrHandOver { ticket, workers } => {
            let retry = format!("Once the allowance is renewed, run `cc-bro retry {ticket}`.");
            let Some(first) = workers.first() else {
                return retry;
            };
            format!(
                "{retry} Until then {} could take over: `cc-bro say NAME MESSAGE --worker \
                 {first} --from {ticket}`.",
                workers.join(" or ")
            )
        }
        Remedy::RaiseTurnLimit { ticket } => format!(
            "`cc-bro say {ticket} MESSAGE` goes on from there. To allow longer turns, run `cc-bro \
             config set turn_seconds SECONDS` (0 for no limit)."
        ),
        Remedy::FollowUp { ticket } => {
            format!("Send a follow-up with `cc-bro say {ticket} MESSAGE`.")
        }
        Remedy::SendFindings { ticket } => {
            format!("`cc-bro say {ticket} --findings` sends these findings to the writer.")
        }
        Remedy::MendPredecessor {
            ticket,
            predecessor,
        } => format!(
            "See `cc-bro show {predecessor}`. Once a turn of it has succeeded, run \
             `cc-bro retry {ticket}`."
        ),
        Remedy::Review { ticket } => format!("Run `cc-bro review {ticket} --by ID` first."),
        Remedy::WaitOrStop { ticket } => {
            format!("Run `cc-bro wait {ticket}` or `cc-bro stop {ticket}` first.")
        }
        Remedy::StartOver { ticket } => format!(
            "Start a new ticket with its files and instructions: \
             `cc-bro say NEW MESSAGE --from {ticket}`."
        ),
        Remedy::WidenAccess { ticket } => format!(
            "If it needs wider access, the user can run `cc-bro config set allow_full \
             true`; then `cc-bro say {ticket} MESSAGE --access full`."
        ),
        Remedy::AttachAgain => "Send the message again with `--attach`.".to_owned(),
        Remedy::AddCheck => {
            "Add `--check COMMAND`, or run `cc-bro config set check COMMAND`.".to_owned()
        }
        Remedy::StartTicket => "Start one with `cc-bro say NAME MESSAGE`.".to_owned(),
        Remedy::ListTickets => "`cc-bro ls --all` lists them.".to_owned(),
        Remedy::ListTurns { ticket } => format!("`cc-bro show {ticket} --all` lists its turns."),
        Remedy::ListNotes => "`cc-bro notes` lists those that wait.".to_owned(),
        Remedy::SeeDiff { ticket } => {
            format!("Any work it did is already in the checkout: `cc-bro diff {ticket}`.")
        }
        Remedy::ApplyDiff { ticket } => {
            format!("`cc-bro diff {ticket} | git apply` brings back its work.")
        }
        Remedy::Sync { ticket } => format!(
            "`cc-bro sync {ticket}` has its worker resolve the conflicts. Then merge again."
        ),
        Remedy::MergeWithSync { ticket } => format!(
            "`cc-bro merge {ticket} --sync` gives this failure to its worker, and tries \
             again."
        ),
        Remedy::NameTarget { ticket } => {
            format!("Name the branch: `cc-bro merge {ticket} --into BRANCH`.")
        }
        Remedy::RetryOrForce { ticket } => {
            format!("Run `cc-bro retry {ticket}`. The user can override this with `--force`.")
        }
        Remedy::FixOrForce { ticket } => format!(
            "Send what must be mended with `cc-bro say {ticket} MESSAGE`. The user can \
             override this with `--force`."
        ),
        Remedy::SatisfyHook { ticket } => format!(
            "Have the files mended with `cc-bro say {ticket} MESSAGE`, or give a commit \
             message with `-m`. The user can skip hooks with `--no-verify`."
        ),
        Remedy::CommitElsewhere { ticket } => {
            format!("Name a new branch: `cc-bro commit {ticket} --branch BRANCH`.")
        }
        Remedy::MendSetup { ticket } => format!(
            "Mend the command (`cc-bro config set setup COMMAND`) or what it needs. `cc-bro \
             retry {ticket}` runs it again."
        ),
        Remedy::CommitOrShareCheckout => {
            "Commit the project, after `git init` if need be, or leave out `--worktree`.".to_owned()
        }
        Remedy::NameWorker => {
            "Add `--worker ID`, or run `cc-bro config set default_worker ID`.".to_owned()
        }
        Remedy::ListWorkers => "`cc-bro roster` lists the workers.".to_owned(),
        Remedy::ListProviders { worker } => {
            format!("`cc-bro roster --worker {worker}` lists them.")
        }
        Remedy::ChooseModel { worker } => {
            format!("Choose with `--model` and `--effort` from `cc-bro roster --worker {worker}`.")
        }
        Remedy::RefreshModels { worker } => {
            format!("Choose from `cc-bro roster --worker {worker} --refresh`.")
        }
        Remedy::UseModel { model } => format!("This plan can use only `--model {model}`."),
        Remedy::ChooseWorkerWithAccess => {
            "Choose a worker that lists this access in `cc-bro roster --full`.".to_owned()
        }
        Remedy::ChooseTaker { takers } => {
            let describe = |(worker, model): &(String, Option<String>)| match model {
                Some(model) => format!("--worker {worker} --model {model}"),
                None => format!("--worker {worker}"),
            };
            let takers: Vec<String> = takers.iter().map(describe).collect();
            format!("These would take it: {}.", takers.join("; "))
        }
        Remedy::ConvertFile { mime } => format!(
            "No allowed model is known to take {mime}. Convert the file; `cc-bro roster` \
             shows what each takes."
        ),
        Remedy::Install { worker, command } => {
            format!("Install it with `cc-bro worker install {worker}`, which runs: {command}")
        }
        Remedy::Upgrade { worker } => format!("Run `cc-bro worker upgrade {worker}`."),
        Remedy::UpgradeProgram { program } => {
            format!("Upgrade `{program}`; `cc-bro doctor` shows how.")
        }
        Remedy::SignIn { worker } => format!("Run `cc-bro worker login {worker}`."),
        Remedy::SignInAndRetry { worker, ticket } => {
            format!("Run `cc-bro worker login {worker}`, then `cc-bro retry {ticket}`.")
        }
        Remedy::RunTrial => {
            "Run `cc-bro template test FILE` first, or `cc-bro template add NAME FILE` \
             for both."
                .to_owned()
        }
        Remedy::CorrectFields => {
            "Correct those fields. `cc-bro template preset --help` lists whole templates \
             to compare with."
                .to_owned()
        }
        Remedy::Init => "Run `cc-bro init` in the project's top directory.".to_owned(),
        Remedy::InitOrRelocate { from } => format!(
            "Run `cc-bro init` in the project's top directory. If you moved it here: \
             `cc-bro init --moved-from {from:?}`."
        ),
        Remedy::Allow { allow } => format!("The user can allow it: `cc-bro init --allow {allow}`."),
        Remedy::Permit { setting } => {
            format!("The user can permit it: `cc-bro config set {setting} true`.")
        }
        Remedy::MakeWritable { path, writable } => {
            let list = if writable.iter().any(|path| path.contains(',')) {
                serde_json::json!(writable).to_string()
            } else {
                writable.join(",")
            };
            format!(
                "Confinement refused a write to {path}. The user can permit it: `cc-bro config \
                 set writable {}`.",
                shlex::try_quote(&list).unwrap_or_default()
            )
        }
        Remedy::DoNotConfine => {
            "The user can run workers and checks with all their rights: `cc-bro config set \
             confine false --global`."
                .to_owned()
        }
        Remedy::AnswerInPerson { ticket } => format!(
            "The user can run `cc-bro answer {ticket} --allow` in a terminal, or answer on the \
             board. `cc-bro answer {ticket} --deny` lets the worker go on without."
        ),
        Remedy::DoItYourself => {
            "Do the work yourself. The user can permit this: `cc-bro config set \
             allow_nested true`."
                .to_owned()
        }
        Remedy::RaiseStallLimit { ticket } => format!(
            "If it was busy with a long, silent command, run `cc-bro config set \
             stall_seconds SECONDS` (0 for no limit). `cc-bro retry {ticket}` sends it \
             again."
        ),
        Remedy::ListSettings => {
            "`cc-bro config get` lists them. A worker's are workers.ID.model, .effort, \
             .note and .hidden."
                .to_owned()
        }
        Remedy::SetValue { setting } => format!("Run `cc-bro config set {setting} VALUE`."),
        Remedy::SetGlobally => "Set it with `--global`.".to_owned(),
        Remedy::MoveHome => "Set CC_BRO_HOME to another directory.".to_owned(),
        Remedy::MakeHomeWritable => {
            "Make it writable, or set CC_BRO_HOME to another directory.".to_owned()
        }
        Remedy::FreeHome => {
            "End that program (`cc-bro shutdown`, if it is the runner), or use another \
             home."
                .to_owned()
        }
        Remedy::PutStoreBack => {
            "Put it back, or run `cc-bro shutdown` to go on with what is there now.".to_owned()
        }
        Remedy::ReplaceStore => {
            "Run `cc-bro shutdown`, and move both it and its log, store.db-wal, away. \
             Then restore a backup, or start with no tickets. Worktrees are not affected."
                .to_owned()
        }
        other => other.to_string(),
    }
}
