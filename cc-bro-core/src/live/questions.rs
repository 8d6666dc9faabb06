//! A running turn's questions, and the wait for their answers.

use std::future::pending;
use std::sync::Mutex;

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::{Live, MAX_REMARKS, Remote};
use crate::process::Host;
use crate::sync::lock;
use crate::{Answer, ErrorKind, Event, Question, QuestionKind, Result, Step, StepState};

/// A longer question is denied. Cut short, it could hide what is being allowed.
const MAX_QUESTION_BYTES: usize = 64 << 10;

type Callback = Box<dyn FnMut(Question) -> BoxFuture<'static, Answer> + Send>;

#[derive(Default)]
pub(super) struct Questions {
    /// Whether anybody answers.
    are_taken: bool,
    /// The lock is never contended. It spares the closure from being `Sync`.
    callback: Option<Mutex<Callback>>,
    /// The worker's processes, whose end makes an answer useless.
    pub worker: Option<Host>,
    left: Vec<Question>,
}

/// The question that the turn waits on.
#[derive(Debug)]
pub(super) struct Pending {
    question: Question,
    answer: Option<Answer>,
    since: Instant,
}

/// Withdraws the question however the wait ends, a dropped turn included.
struct Withdraw(Remote);

impl Drop for Withdraw {
    fn drop(&mut self) {
        self.0.report_progress();
        self.0.requests.send_modify(|requests| {
            if let Some(pending) = requests.pending.take() {
                requests.waited += pending.since.elapsed();
            }
        });
    }
}

impl Remote {
    /// The question that the turn waits on, if there is one.
    pub fn question(&self) -> Option<Question> {
        let requests = self.requests.borrow();
        match &requests.pending {
            Some(pending) if pending.answer.is_none() && !requests.stop => {
                Some(pending.question.clone())
            }
            _ => None,
        }
    }

    /// Answers the question with this ID. A late or second answer is refused, as is a misfit.
    pub fn answer(&self, id: &str, answer: Answer) -> Result<()> {
        let mut outcome = Err(ErrorKind::Invalid
            .because(format!("question {id} no longer waits for an answer"))
            .with_hint("It was answered, or its turn has ended. Look at the turn again."));
        self.requests.send_if_modified(|requests| {
            if let Some(pending) = &mut requests.pending
                && pending.question.id == id
                && pending.answer.is_none()
                && !requests.stop
            {
                outcome = pending.question.validate(&answer);
                if outcome.is_ok() {
                    pending.answer = Some(answer);
                }
            }
            outcome.is_ok()
        });
        outcome
    }

    /// Sleeps for `limit`, not counting the time that the turn waits for answers.
    #[cfg(feature = "crew")]
    pub(crate) async fn sleep_while_working(&self, limit: std::time::Duration) {
        let start = Instant::now();
        let mut changes = self.requests.subscribe();
        loop {
            let working = changes.wait_for(|requests| requests.pending.is_none());
            let waited = working.await.map(|it| it.waited).unwrap_or_default();
            let deadline = start + limit + waited;
            if Instant::now() >= deadline {
                return;
            }
            tokio::time::sleep_until(deadline).await;
        }
    }

    async fn answered(&self) -> Option<Answer> {
        let mut changes = self.requests.subscribe();
        let is_settled = |requests: &super::Requests| {
            requests.stop
                || requests
                    .pending
                    .as_ref()
                    .is_none_or(|it| it.answer.is_some())
        };
        let requests = changes.wait_for(is_settled).await.ok()?;
        if requests.stop {
            return None;
        }
        requests.pending.as_ref()?.answer.clone()
    }
}

impl Live {
    /// Lets the worker ask. Each [`Event::Question`] then waits for [`Remote::answer`].
    ///
    /// Without this or [`on_question`](Self::on_question), every question is denied at once.
    #[must_use]
    pub fn with_questions(mut self) -> Self {
        self.questions.are_taken = true;
        self
    }

    /// Lets the worker ask, and gives each question to `answer`. An answer that misfits is a no.
    ///
    /// ```
    /// use cc_bro_core::{Answer, Live, Question};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() {
    /// let mut live = Live::default().on_question(|question| async move {
    ///     match question.options.first() {
    ///         Some(first) => Answer::Text(first.clone()),
    ///         None => Answer::Deny,
    ///     }
    /// });
    /// let answer = live.ask(Question::choice("Which database?", ["SQLite", "Postgres"])).await;
    /// assert_eq!(answer, Answer::Text("SQLite".into()));
    /// # }
    /// ```
    #[must_use]
    pub fn on_question<F>(mut self, mut answer: impl FnMut(Question) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        let callback: Callback = Box::new(move |question| Box::pin(answer(question)));
        self.questions.callback = Some(Mutex::new(callback));
        self.with_questions()
    }

    /// Whether anybody answers the worker's questions.
    pub fn takes_questions(&self) -> bool {
        self.questions.are_taken
    }

    /// Asks the turn's sender, and waits for the answer. The stall limit does not run meanwhile.
    ///
    /// The answer is [`Answer::Deny`] if nobody takes questions, if the turn is stopped, or if the
    /// worker's processes end. A denied choice is recorded in [`denied`](Self::denied). A denied
    /// permission belongs to a tool call, which the transport reports as [`StepState::Denied`].
    pub async fn ask(&mut self, question: Question) -> Answer {
        let mut answer = Answer::Deny;
        if self.takes_questions()
            && !self.remote.is_stopped()
            && question.bytes() <= MAX_QUESTION_BYTES
        {
            answer = self.wait_for_answer(&question).await;
        }
        if answer == Answer::Deny && question.kind == QuestionKind::Choice {
            let state = StepState::Denied;
            self.emit(Step::new(question.id, "question", &question.text, state));
        }
        answer
    }

    async fn wait_for_answer(&mut self, question: &Question) -> Answer {
        let remote = self.remote();
        remote.requests.send_modify(|requests| {
            requests.pending = Some(Pending {
                question: question.clone(),
                answer: None,
                since: Instant::now(),
            });
        });
        let withdraw = Withdraw(remote.clone());
        self.emit(Event::Question(question.clone()));
        let callback = self.questions.callback.as_ref();
        let called = callback.map(|callback| lock(callback)(question.clone()));
        let by_callback = async {
            if let Some(called) = called
                && let Err(error) = remote.answer(&question.id, called.await)
            {
                tracing::warn!(%error, "a callback's answer was not taken");
                return;
            }
            pending().await
        };
        let worker_ends = async {
            match &self.questions.worker {
                Some(worker) => worker.all_exited().await,
                None => pending().await,
            }
        };
        let answer = tokio::select! {
            biased;
            answer = remote.answered() => answer.unwrap_or(Answer::Deny),
            () = by_callback => Answer::Deny,
            () = worker_ends => Answer::Deny,
        };
        drop(withdraw);
        self.emit(Event::Answered {
            question: question.id.clone(),
            answer: answer.clone(),
        });
        answer
    }

    /// Reports a question that the worker leaves with its reply, and does not wait on.
    pub fn leave_question(&mut self, question: Question) {
        if self.questions.left.len() < MAX_REMARKS && question.bytes() <= MAX_QUESTION_BYTES {
            self.questions.left.push(question);
        }
    }

    /// The questions that the worker left with its reply. A follow-up answers them.
    pub fn left_questions(&self) -> &[Question] {
        &self.questions.left
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::sync::mpsc;

    use super::*;

    /// A turn that asks `question`, once it is waiting.
    async fn asking(question: &Question) -> (Remote, tokio::task::JoinHandle<Answer>) {
        let (sender, mut events) = mpsc::unbounded_channel();
        let mut live = Live::new(move |event| drop(sender.send(event))).with_questions();
        let remote = live.remote();
        let asked = question.clone();
        let turn = tokio::spawn(async move { live.ask(asked).await });
        assert_eq!(events.recv().await, Some(Event::Question(question.clone())));
        (remote, turn)
    }

    #[tokio::test]
    async fn with_nobody_to_ask_the_answer_is_no() {
        let mut live = Live::default();
        let answer = live.ask(Question::choice("Which?", ["a"])).await;
        assert_eq!(answer, Answer::Deny);
        assert_eq!(live.denied(), ["question: Which?"]);
    }

    #[tokio::test]
    async fn only_the_first_fitting_answer_to_this_question_counts() {
        let question = Question::choice("Which?", ["a", "b"]).options_only();
        let (remote, turn) = asking(&question).await;
        let text = |text: &str| Answer::Text(text.into());
        assert!(remote.answer("q-earlier", text("a")).is_err());
        assert!(remote.answer(&question.id, Answer::Allow).is_err());
        assert!(remote.answer(&question.id, text("c")).is_err());
        assert_eq!(remote.question(), Some(question.clone()));
        remote.answer(&question.id, text("b")).unwrap();
        assert!(remote.answer(&question.id, text("a")).is_err());
        assert_eq!(turn.await.unwrap(), text("b"));
        assert_eq!(remote.question(), None);
    }

    #[tokio::test]
    async fn a_stop_denies_and_the_stall_limit_waits() {
        let question = Question::permission("Run it?");
        let (remote, turn) = asking(&question).await;
        let stalled = remote.stalled(Some(Duration::from_millis(1)));
        let waited = tokio::time::timeout(Duration::from_millis(30), stalled).await;
        assert!(waited.is_err());
        remote.stop();
        assert!(remote.answer(&question.id, Answer::Allow).is_err());
        assert_eq!(turn.await.unwrap(), Answer::Deny);
    }
}
