//! Setting up a project.

use cc_bro_core::crew::roster::{Roster, RosterQuery, WorkerRow};
use cc_bro_core::{Error, ErrorKind, Result, ResultExt};
use serde_json::Value;

use super::{App, require_terminal};
use crate::api::Call;
use crate::args::Init;
use crate::output::{self, Exit, harmless, labelled};
use crate::progress::Spinner;
use crate::render;

impl App {
    pub(super) fn init(&self, init: Init) -> Result<Exit> {
        let only_amends = init.moved_from.is_some()
            || (init.default_worker.is_some() && self.client.call(Call::Project).is_ok());
        let allow = match init.allow {
            None if !only_amends => Some(self.offer_workers()?),
            given => given.map(|ids| {
                ids.iter()
                    .map(|id| id.trim().to_owned())
                    .filter(|id| !id.is_empty())
                    .collect()
            }),
        };
        let call = Call::Init {
            allow,
            default_worker: init.default_worker,
            moved_from: init.moved_from,
        };
        self.show(call, |answer: Value| {
            for problem in
                serde_json::from_value::<Vec<Error>>(answer["problems"].clone()).unwrap_or_default()
            {
                output::remark(&labelled(
                    "warning",
                    &format!("{problem}. {}", problem.hint.as_deref().unwrap_or_default()),
                ));
            }
            let needs_choice =
                answer["default_worker"].is_null() && answer["allow"].get(1).is_some();
            let (project, allow) = (
                render::value(&answer["project"]),
                render::value(&answer["allow"]).replace(',', ", "),
            );
            let allow = if allow.is_empty() {
                "no worker"
            } else {
                &allow
            };
            format!(
                "{project} allows {allow}.\nNext: cc-bro say NAME \"what to do\"{}",
                if needs_choice { " --worker ID" } else { "" }
            )
        })
    }

    fn offer_workers(&self) -> Result<Vec<String>> {
        let spinner = Spinner::start("Looking for workers");
        let roster: Roster = self
            .client
            .call(Call::from(RosterQuery::default().full()))?
            .parse()?;
        drop(spinner);
        let installed = |row: &&WorkerRow| {
            row.details
                .iter()
                .flat_map(|it| &it.installation)
                .any(|it| it.path.is_some())
        };
        let found: Vec<&WorkerRow> = roster.workers.iter().filter(installed).collect();
        let ids: Vec<&str> = found.iter().map(|row| row.id.as_str()).collect();
        if found.is_empty() {
            return Err(ErrorKind::NotInstalled
                .because("no worker's CLI was found on PATH, so there is none to allow")
                .with_hint(
                    "`cc-bro doctor` shows how to install each. Then run `cc-bro init --allow ID`.",
                ));
        }
        require_terminal(
            "choosing workers without `--allow`",
            format!(
                "Run `cc-bro init --allow ID`. Found here: {}.",
                ids.join(", ")
            ),
        )
        .map_err(|error| error.with_kind(ErrorKind::Invalid))?;
        let item = |row: &&WorkerRow| {
            let problem = row
                .details
                .as_ref()
                .and_then(|it| it.error.as_ref())
                .map(|error| format!("  ({error})"));
            (
                harmless(&format!("{}{}", row.id, problem.unwrap_or_default())).into_owned(),
                row.allowed || found.len() == 1,
            )
        };
        let prompt = dialoguer::MultiSelect::new()
            .with_prompt("Allow which workers? (space selects, enter confirms)");
        let chosen = prompt
            .items_checked(found.iter().map(item))
            .interact_opt()
            .or_fail(ErrorKind::Invalid, "cannot ask")?;
        let nothing = || {
            ErrorKind::Invalid
                .because("no worker was chosen")
                .with_hint("Run `cc-bro init`, and select with space.")
        };
        Ok(chosen
            .filter(|chosen| !chosen.is_empty())
            .ok_or_else(nothing)?
            .into_iter()
            .map(|index| ids[index].to_owned())
            .collect())
    }
}
