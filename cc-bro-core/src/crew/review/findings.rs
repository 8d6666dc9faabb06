//! Passing what a reviewer found on to the writer.

use crate::crew::store::{Store, TicketRecord};
use crate::{ErrorKind, Remedy, Result};

/// A prompt with every reply of the ticket's latest review, and then the sender's own `remark`.
pub(in crate::crew) fn findings(
    store: &Store,
    writer: &TicketRecord,
    remark: &str,
) -> Result<String> {
    let mut replies = Vec::new();
    if let Some(latest) = writer.reviews.last()
        && let Some(review) = store.ticket_named(writer.project, &latest.link.name)?
    {
        for number in 1..=review.last_turn {
            let outcome = store.turn(review.id, number)?.outcome.unwrap_or_default();
            if outcome.verdict.is_some() {
                replies.extend(outcome.reply);
            }
        }
    }
    if replies.is_empty() {
        let ticket = writer.name.clone();
        return Err(ErrorKind::Invalid
            .because(format!("{ticket} has no review with findings to send"))
            .with_remedy(Remedy::Review { ticket }));
    }
    let prompt = format!(
        "Your work was reviewed. Deal with each finding, or say why it is wrong.\n\n{}\n\n{remark}",
        replies.join("\n\n")
    );
    Ok(prompt.trim_end().to_owned())
}
