//! A turn's third phase: the answer must fit its schema, and the check must have run.

use super::converse::Prompt;
use super::turn::Turn;
use super::workspace::Workspace;
use crate::Result;
use crate::crew::model::{CheckResult, Plan, Schema};

/// A turn's conditions, and how often the worker was asked to meet them.
pub(super) struct Verifier {
    schema: Option<Schema>,
    /// An answer that does not fit goes back once.
    repair_asked: bool,
    check: Option<String>,
    checks_run: u32,
    fixes_left: u32,
}

impl Verifier {
    pub fn new(plan: &Plan) -> Result<Self> {
        Ok(Self {
            schema: plan.schema.as_deref().map(Schema::parse).transpose()?,
            repair_asked: false,
            check: plan.check.clone(),
            checks_run: 0,
            fixes_left: plan.fix,
        })
    }

    pub fn schema(&self) -> Option<&Schema> {
        self.schema.as_ref()
    }

    /// Judges the turn's reply, and returns what the worker must still be asked, if anything.
    pub async fn verify(
        &mut self,
        turn: &mut Turn<'_>,
        workspace: &mut Workspace,
    ) -> Result<Option<Prompt>> {
        if let Some(request) = self.read_answer(turn)? {
            return Ok(Some(request));
        }
        turn.require_resolved(workspace).await?;
        self.run_check(turn, workspace).await
    }

    fn read_answer(&mut self, turn: &mut Turn<'_>) -> Result<Option<Prompt>> {
        let Some(schema) = &self.schema else {
            return Ok(None);
        };
        match schema.read(turn.outcome.reply.as_deref().unwrap_or_default()) {
            Ok(answer) => {
                turn.outcome.answer = Some(answer.to_string());
                Ok(None)
            }
            Err(misfit) if self.repair_asked => Err(misfit),
            Err(misfit) => {
                self.repair_asked = true;
                Ok(Some(Prompt::Repair(Schema::repair_request(&misfit))))
            }
        }
    }

    async fn run_check(
        &mut self,
        turn: &mut Turn<'_>,
        workspace: &mut Workspace,
    ) -> Result<Option<Prompt>> {
        let Some(command) = &self.check else {
            return Ok(None);
        };
        self.checks_run += 1;
        let ran = turn.run_check(workspace, command, self.checks_run).await?;
        let result = turn.outcome.check.insert(CheckResult {
            passed: ran.passed,
            exit_code: ran.exit_code,
            output: ran.output,
            attempts: self.checks_run,
            hint: ran.remedy.as_ref().map(ToString::to_string),
            remedy: ran.remedy,
        });
        if result.passed || self.fixes_left == 0 {
            return Ok(None);
        }
        self.fixes_left -= 1;
        Ok(Some(Prompt::Fix(format!(
            "The check `{command}` failed. Fix the cause, and leave the check as it is. \
             Its output:\n\n{}",
            result.output
        ))))
    }
}
