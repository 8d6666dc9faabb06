//! Waiting for a worker's questions, and answering them.

use super::{Project, TurnHandle};
use crate::crew::model::TurnResult;
use crate::{Answer, ErrorKind, Question, Remedy, Result};

/// # Answering
impl Project {
    /// Answers the question that a ticket's running turn waits on, and returns that turn.
    ///
    /// With `question`, the ID of the one that was seen, no later one is answered by mistake. What
    /// is allowed may run outside the worker's sandbox, so this is for a decision of the user's, or
    /// of the program's own.
    ///
    /// A call from inside a worker is `NotAllowed`. An answer that comes too late, or does not
    /// [fit](Question::validate), is `Invalid`.
    pub fn answer(&self, name: &str, question: Option<&str>, answer: Answer) -> Result<TurnHandle> {
        self.crew.refuse_worker("answer a question")?;
        let ticket = self.ticket(name)?;
        Ok(TurnHandle {
            receipt: self.engine().answer(&ticket, question, answer)?,
            project: self.clone(),
        })
    }

    /// Like [`answer`](Self::answer), for the decision of a script or a manager agent.
    ///
    /// [`Answer::Allow`] is `NotAllowed` unless the project has `allow_full`.
    pub fn answer_unattended(
        &self,
        name: &str,
        question: Option<&str>,
        answer: Answer,
    ) -> Result<TurnHandle> {
        if answer == Answer::Allow && !self.settings()?.allow_full {
            return Err(ErrorKind::NotAllowed
                .because("an approval can leave the sandbox, so it needs a person or `allow_full`")
                .with_remedy(Remedy::AnswerInPerson {
                    ticket: name.to_owned(),
                }));
        }
        self.answer(name, question, answer)
    }
}

impl TurnHandle {
    /// Waits for the end of the turn, and meanwhile gives each of its questions to `answer`.
    ///
    /// Only a message with [`ask`](crate::Message::ask) has any. If a question is settled some
    /// other way, the call of `answer` is dropped. An answer that misfits is an error, and the
    /// question goes on waiting.
    ///
    /// ```no_run
    /// use cc_bro_core::{Answer, Message};
    ///
    /// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
    /// let turn = project.say("deps", Message::new("Update the lock file.").ask(true)).await?;
    /// let result = turn
    ///     .answering(|question| async move {
    ///         println!("denied: {question}");
    ///         Answer::Deny
    ///     })
    ///     .await?;
    /// # Ok(()) }
    /// ```
    pub async fn answering<F>(&self, mut answer: impl FnMut(Question) -> F) -> Result<TurnResult>
    where
        F: Future<Output = Answer>,
    {
        let name = self.receipt.name.as_str();
        let turn = Some(self.receipt.turn);
        loop {
            let mut result = self.project.wait_any_or_question(&[(name, turn)]).await?;
            let Some(question) = result.question.take() else {
                return Ok(result);
            };
            let given = tokio::select! {
                given = answer(question.clone()) => given,
                () = self.until_settled(&question) => continue,
            };
            question.validate(&given)?;
            if let Err(error) = self.project.answer(name, Some(&question.id), given)
                && self.waits_on(&question)
            {
                return Err(error);
            }
        }
    }

    fn waits_on(&self, question: &Question) -> bool {
        let Ok(ticket) = self.project.ticket(&self.receipt.name) else {
            return false;
        };
        let waiting = self.project.engine().read().question(ticket.id);
        waiting.is_some_and(|(_turn, waiting)| waiting.id == question.id)
    }

    async fn until_settled(&self, question: &Question) {
        let mut activity = self.project.engine().watch_activity();
        while self.waits_on(question) && activity.changed().await.is_ok() {}
    }
}
