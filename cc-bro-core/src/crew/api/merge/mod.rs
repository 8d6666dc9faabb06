//! Landing tickets' work on the user's branches.

mod bench;
mod candidate;
mod queue;
mod record;

pub(super) use bench::Bench;
use candidate::Candidate;
pub(super) use candidate::commit_message;
use queue::{Queue, Rejection};

use super::Project;
use crate::crew::model::{MergeOptions, Merged};
use crate::{ErrorKind, Result};

/// One ticket's result in a round of the queue.
type Verdict = std::result::Result<Merged, Rejection>;

impl Project {
    /// Adds a ticket's work to its target as one commit, once the check has passed on the result.
    ///
    /// A ticket with an unfinished turn is [`Busy`](ErrorKind::Busy). One is refused as
    /// [`Invalid`](ErrorKind::Invalid) if it has no worktree, its last turn did not complete, its
    /// check failed, or a current review asks for changes. A [`Conflict`](ErrorKind::Conflict)
    /// names the files, and a [`CheckFailed`](ErrorKind::CheckFailed) has the output of the check
    /// or the hook. After any error the user's branch, index and files are as they were.
    ///
    /// The merge's steps are sent as [`updates`](Self::updates). Dropping the future does not stop
    /// a merge that has begun.
    pub async fn merge(&self, name: &str) -> Result<Merged> {
        self.merge_with(name, MergeOptions::default()).await
    }

    /// Like [`merge`](Self::merge), with options.
    pub async fn merge_with(&self, name: &str, options: MergeOptions) -> Result<Merged> {
        let result = self.merge_all([name], options).await?.pop();
        result.unwrap_or_else(|| Err(ErrorKind::Internal.because("the merge gave no result")))
    }

    /// Merges several tickets, with a result for each in the order of `names`.
    ///
    /// They are stacked in that order, and the stack is checked once. If it fails, the tickets at
    /// fault are found, and the rest land. Merges of one project run one after the other.
    ///
    /// The outer error refuses the whole request, as for an unknown or repeated name, and then
    /// nothing has landed. The inner ones are those of [`merge`](Self::merge).
    ///
    /// ```no_run
    /// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
    /// let options = cc_bro_core::crew::MergeOptions::default().sync(true);
    /// for result in project.merge_all(["parser", "docs"], options).await? {
    ///     match result {
    ///         Ok(merged) => println!("{} is {}", merged.name, merged.commit),
    ///         Err(error) => println!("{error}"),
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn merge_all(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        options: MergeOptions,
    ) -> Result<Vec<Result<Merged>>> {
        self.crew.refuse_worker("merge")?;
        let names: Vec<String> = names.into_iter().map(|name| name.as_ref().into()).collect();
        self.validate_merge(&names, &options)?;
        let project = self.clone();
        self.crew
            .run_to_completion(async move { project.merge_and_sync(&names, &options).await })
            .await
    }

    fn validate_merge(&self, names: &[String], options: &MergeOptions) -> Result<()> {
        let refuse = |cause: &str, hint| Err(ErrorKind::Invalid.because(cause).with_hint(hint));
        for (index, name) in names.iter().enumerate() {
            self.ticket(name)?;
            if names[..index].contains(name) {
                return refuse(&format!("{name} is named twice"), "Name each ticket once.");
            }
        }
        if options.message.is_some() && names.len() > 1 {
            return refuse(
                "one message cannot describe the commits of several tickets",
                "Merge them one at a time, or let each have its title.",
            );
        }
        if options.sync && options.dry_run {
            return refuse(
                "a dry run cannot sync, which changes tickets",
                "Choose one of the two.",
            );
        }
        Ok(())
    }

    async fn merge_and_sync(
        &self,
        names: &[String],
        options: &MergeOptions,
    ) -> Result<Vec<Result<Merged>>> {
        let verdicts = self.merge_round(names, options).await?;
        let mut results = Vec::new();
        for (name, verdict) in names.iter().zip(verdicts) {
            results.push(match verdict {
                Ok(merged) => Ok(merged),
                // One at a time, so that each is brought up to date with those before it.
                Err(rejection) if options.sync && rejection.is_for_worker => {
                    self.sync_and_merge(name, rejection, options).await
                }
                Err(rejection) => Err(rejection.error),
            });
        }
        Ok(results)
    }

    async fn sync_and_merge(
        &self,
        name: &str,
        rejection: Rejection,
        options: &MergeOptions,
    ) -> Result<Merged> {
        let mut failure = None;
        if rejection.error.kind == ErrorKind::CheckFailed {
            failure = Some(rejection.error.message.clone());
        }
        let turn = self
            .start_sync(name, options.target.clone(), "", failure)
            .await?;
        if let Err(mut error) = turn.wait().await?.success() {
            error.message = format!("{name} went back to its worker, but: {}", error.message);
            return Err(error.with_kind(rejection.error.kind));
        }
        match self.merge_round(&[name.to_owned()], options).await?.pop() {
            Some(verdict) => verdict.map_err(|rejection| rejection.error),
            None => Err(rejection.error),
        }
    }

    /// Passes the tickets through the queue of each one's target.
    async fn merge_round(&self, names: &[String], options: &MergeOptions) -> Result<Vec<Verdict>> {
        let _landing = self.hold_landing().await;
        let mut held = Vec::new();
        for name in names {
            held.push(self.hold_ticket(name).await);
        }
        let mut verdicts: Vec<Option<Verdict>> = Vec::new();
        let mut groups: Vec<Vec<(usize, Candidate)>> = Vec::new();
        let candidates = names.iter().map(|name| self.candidate(name, options));
        for (index, candidate) in futures_util::future::join_all(candidates)
            .await
            .into_iter()
            .enumerate()
        {
            verdicts.push(None);
            match candidate {
                Err(error) => verdicts[index] = Some(Err(error.into())),
                Ok(candidate) => {
                    let same = groups
                        .iter_mut()
                        .find(|group| group[0].1.target == candidate.target);
                    match same {
                        Some(group) => group.push((index, candidate)),
                        None => groups.push(vec![(index, candidate)]),
                    }
                }
            }
        }
        for group in groups {
            let (indexes, candidates): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            let outcome = Queue::run(self, &candidates, options).await;
            for (place, index) in indexes.into_iter().enumerate() {
                verdicts[index] = Some(match &outcome {
                    Ok(verdicts) => verdicts[place].clone(),
                    Err(error) => Err(error.clone().into()),
                });
            }
        }
        Ok(verdicts.into_iter().flatten().collect())
    }
}
