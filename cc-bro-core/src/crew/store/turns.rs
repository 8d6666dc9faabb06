//! Queries on turns, and on what was said and done in them.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IntoDeserializer;

use super::{Ending, Store, TurnRecord, json};
use crate::crew::model::{Entry, SentMessage, Span, TicketId, TurnStatus};
use crate::{Event, Result};

/// How many entries a turn keeps. Older ones make way.
const MAX_ENTRIES: i64 = 5000;

impl Store {
    pub fn turn(&self, ticket: TicketId, number: u32) -> Result<TurnRecord> {
        let sql = "SELECT 0, data FROM turns WHERE ticket = ? AND number = ?";
        let Some((_, turn)) = self.records(sql, (ticket, number))?.pop() else {
            return Err(self.damaged(format!("turn {number} of ticket {ticket} is missing")));
        };
        Ok(TurnRecord { number, ..turn })
    }

    pub fn put_turn(&self, ticket: TicketId, turn: &TurnRecord) -> Result<()> {
        // A turn that was settled stays so.
        let sql = "
            INSERT INTO turns VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
            ON CONFLICT DO UPDATE
            SET status = ?3, duration_ms = ?4, error = ?5, data = ?7,
                unanswered = ?6 AND (unanswered OR status IS NULL)";
        let ending = turn.ending();
        let ending = ending.as_ref();
        let row = (
            ticket,
            turn.number,
            ending.map(|ending| ending.status.to_string()),
            ending
                .and_then(|ending| ending.duration_ms)
                .map(u64::cast_signed),
            ending.and_then(|ending| ending.error.as_deref()),
            turn.is_unanswered(),
            json(turn)?,
        );
        self.execute(sql, row)
    }

    /// What the turns before `number` changed, in order, without reading all of each.
    pub fn spans_before(&self, ticket: TicketId, number: u32) -> Result<Vec<Span>> {
        let sql = "
            SELECT 0, json_object('before', data -> 'before', 'after', data -> 'after') FROM turns
            WHERE ticket = ? AND number < ? AND data ->> 'before' != data ->> 'after'
            ORDER BY number";
        let records = self.records(sql, (ticket, number))?;
        Ok(records.into_iter().map(|(_, span)| span).collect())
    }

    /// How a turn ended, without reading all of it; `None` if it has not.
    pub fn ending(&self, ticket: TicketId, number: u32) -> Result<Option<Ending>> {
        let sql = "
            SELECT status, duration_ms, error FROM turns
            WHERE ticket = ? AND number = ? AND status IS NOT NULL";
        let mut rows = self.rows(sql, (ticket, number), |row| {
            <(String, Option<i64>, Option<String>)>::try_from(row)
        })?;
        let Some((status, duration_ms, error)) = rows.pop() else {
            return Ok(None);
        };
        let status = TurnStatus::deserialize(status.into_deserializer())
            .map_err(|error: serde::de::value::Error| self.damaged(error))?;
        Ok(Some(Ending {
            status,
            duration_ms: duration_ms.map(i64::cast_unsigned),
            error,
        }))
    }

    /// The ticket and number of each turn that has no outcome.
    pub fn unfinished_turns(&self) -> Result<Vec<(TicketId, u32)>> {
        let sql = "SELECT ticket, number FROM turns WHERE status IS NULL ORDER BY ticket, number";
        self.rows(sql, [], |row| row.try_into())
    }

    /// The turns that failed or were interrupted, and were not retried or settled since.
    pub fn unanswered_turns(&self, ticket: TicketId) -> Result<Vec<u32>> {
        let sql = "
            SELECT number FROM turns INDEXED BY unanswered_turns
            WHERE ticket = ? AND unanswered ORDER BY number";
        self.rows(sql, [ticket], |row| row.get(0))
    }

    /// Records that the user took the ticket as it is, unanswered turns and all.
    pub fn settle(&self, ticket: TicketId) -> Result<()> {
        let sql = "UPDATE turns SET unanswered = FALSE WHERE ticket = ? AND unanswered";
        self.execute(sql, [ticket])
    }

    pub fn messages(&self, ticket: TicketId, turn: u32) -> Result<Vec<SentMessage>> {
        let sql = "SELECT place, data FROM messages WHERE ticket = ? AND turn = ? ORDER BY place";
        let rows = self.records(sql, (ticket, turn))?;
        Ok(rows.into_iter().map(|(_, message)| message).collect())
    }

    /// Adds a message after the turn's others.
    pub fn add_message(&self, ticket: TicketId, turn: u32, message: &SentMessage) -> Result<()> {
        let sql = "
            INSERT INTO messages
            SELECT ?1, ?2, count(*), ?3 FROM messages WHERE ticket = ?1 AND turn = ?2";
        self.execute(sql, (ticket, turn, json(message)?))
    }

    pub fn mark_delivered(&self, ticket: TicketId, turn: u32, place: u32) -> Result<()> {
        let sql = "
            UPDATE messages SET data = json_set(data, '$.delivered', json('true'))
            WHERE ticket = ? AND turn = ? AND place = ? AND json_valid(data)";
        self.execute(sql, (ticket, turn, place))
    }

    /// A turn's entries, and how many earlier ones were dropped.
    ///
    /// One that cannot be read, as when a later version added its kind, becomes a warning.
    pub fn entries(&self, ticket: TicketId, turn: u32) -> Result<(Vec<Entry>, u64)> {
        let sql = "SELECT place, data FROM entries WHERE ticket = ? AND turn = ? ORDER BY place";
        let rows = self.each_record(sql, (ticket, turn))?;
        let dropped = rows.first().map_or(0, |(place, _)| place.unsigned_abs());
        let mut entries: Vec<Entry> = Vec::with_capacity(rows.len());
        for (_, entry) in rows {
            let at = entries.last().map_or(Timestamp::UNIX_EPOCH, |last| last.at);
            entries.push(entry.unwrap_or_else(|_| Entry {
                at,
                event: Event::warning("a step that this version of cc-bro cannot read"),
            }));
        }
        Ok((entries, dropped))
    }

    pub fn add_entry(&self, ticket: TicketId, turn: u32, place: i64, entry: &Entry) -> Result<()> {
        let sql = "DELETE FROM entries WHERE ticket = ? AND turn = ? AND place <= ?";
        self.execute(sql, (ticket, turn, place - MAX_ENTRIES))?;
        let sql = "INSERT INTO entries VALUES (?, ?, ?, ?)";
        self.execute(sql, (ticket, turn, place, json(entry)?))
    }

    pub fn replace_entry(
        &self,
        ticket: TicketId,
        turn: u32,
        place: i64,
        entry: &Entry,
    ) -> Result<()> {
        let sql = "UPDATE entries SET data = ? WHERE ticket = ? AND turn = ? AND place = ?";
        self.execute(sql, (json(entry)?, ticket, turn, place))
    }
}
