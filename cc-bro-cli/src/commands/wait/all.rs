//! `cc-bro wait --all`

use std::time::Duration;

use cc_bro_core::Result;
use cc_bro_core::crew::{TurnResult, Update};
use serde::{Deserialize, Serialize};

use super::{
    Seconds, Target, WaitForTurn, exit_code, follow_with_spinner, print_result, stream_to_manager,
};
use crate::advice::Advise;
use crate::app::App;
use crate::mcp::{Manager, ToolAnswer};
use crate::output::{self, Exit};
use crate::request::{Context, Mode, Request, Streaming, to_json};

/// Waits for all of these turns to end. After the timeout, it gives each as it stands.
#[derive(Serialize, Deserialize)]
pub struct WaitForAll(WaitForTurn);

#[derive(Serialize, Deserialize)]
pub struct Turns {
    turns: Vec<TurnResult>,
}

impl Advise for Turns {
    fn advise(&mut self) {
        self.turns.advise();
    }
}

impl Request for WaitForAll {
    type Answer = Turns;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Turns> {
        let Self(request) = self;
        let project = context.project()?;
        let targets = request.targets();
        let turns = tokio::select! {
            biased;
            turns = project.wait_all(&targets) => turns,
            () = tokio::time::sleep(request.timeout.unwrap_or(Duration::MAX)) => {
                targets.iter().map(|(name, turn)| project.turn(name, *turn)).collect()
            }
            Err(error) = request.send_updates(&project, context), if request.follow => Err(error),
        };
        Ok(Turns { turns: turns? })
    }

    fn before_resend(&mut self, spent: Duration) {
        self.0.before_resend(spent);
    }
}

impl Streaming for WaitForAll {
    type Update = Update;
}

impl Turns {
    /// A turn that is still open outranks one that failed, as the caller has yet to see it end.
    fn exit_code(&self) -> Exit {
        let codes = self.turns.iter().map(exit_code);
        let by_rank = |code: &Exit| match code {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::TimedOut => 2,
            _ => 3,
        };
        codes.max_by_key(by_rank).unwrap_or(Exit::Done)
    }
}

pub(super) fn wait_and_print(
    app: &App,
    turns: Vec<Target>,
    timeout: Option<Seconds>,
) -> Result<Exit> {
    let json = follow_with_spinner(app, turns, timeout, WaitForAll)?;
    let answer = json.parse()?;
    if app.output.json {
        output::print_json(json.text());
    } else {
        for result in &answer.turns {
            print_result(result, true);
        }
    }
    Ok(answer.exit_code())
}

pub(super) fn call(
    manager: &Manager,
    turns: Vec<Target>,
    timeout: Option<Seconds>,
) -> Result<ToolAnswer> {
    let request = WaitForAll(WaitForTurn::for_manager(manager, turns, timeout));
    let answer = stream_to_manager(manager, request)?;
    Ok(ToolAnswer {
        is_error: answer.exit_code() == Exit::Failed,
        json: to_json(answer)?,
    })
}
