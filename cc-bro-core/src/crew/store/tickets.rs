//! Queries on projects, tickets, turns, messages and entries.

use std::path::PathBuf;

use rusqlite::Params;

use super::{ProjectId, Store, TicketId, TicketRecord, TurnRecord, json};
use crate::Result;
use crate::crew::{Entry, SentMessage};

/// How many entries a turn keeps. Older ones make way.
const MAX_ENTRIES: i64 = 5000;

impl Store {
    pub fn projects(&self) -> Result<Vec<(ProjectId, PathBuf)>> {
        self.rows("SELECT id, root FROM projects ORDER BY root", [], |row| {
            Ok((row.get(0)?, row.get::<_, String>(1)?.into()))
        })
    }

    /// Adds a project, or with `id` moves one.
    pub fn put_project(&self, id: Option<ProjectId>, root: &str) -> Result<ProjectId> {
        self.execute(
            "INSERT INTO projects VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET root = excluded.root",
            (id, root),
        )?;
        Ok(id.unwrap_or_else(|| self.db.last_insert_rowid()))
    }

    pub fn ticket_named(&self, project: ProjectId, name: &str) -> Result<Option<TicketRecord>> {
        Ok(self
            .select_tickets("WHERE project = ? AND name = ?", (project, name))?
            .pop())
    }

    pub fn ticket(&self, id: TicketId) -> Result<TicketRecord> {
        self.select_tickets("WHERE id = ?", [id])?
            .pop()
            .ok_or_else(|| self.damaged(format!("ticket {id} is missing")))
    }

    /// A project's newest tickets: all, or only those that are or are not `done`.
    pub fn tickets(
        &self,
        project: ProjectId,
        done: Option<bool>,
        limit: Option<usize>,
    ) -> Result<Vec<TicketRecord>> {
        let limit = limit
            .and_then(|limit| i64::try_from(limit).ok())
            .unwrap_or(-1);
        match done {
            Some(done) => self.select_tickets(
                "WHERE project = ? AND done = ? ORDER BY recency DESC LIMIT ?",
                (project, done, limit),
            ),
            None => self.select_tickets(
                "WHERE project = ? ORDER BY recency DESC LIMIT ?",
                (project, limit),
            ),
        }
    }

    fn select_tickets(&self, filter: &str, params: impl Params) -> Result<Vec<TicketRecord>> {
        let rows = self.records(&format!("SELECT id, data FROM tickets {filter}"), params)?;
        Ok(rows
            .into_iter()
            .map(|(id, ticket)| TicketRecord { id, ..ticket })
            .collect())
    }

    /// Stores a ticket as its project's newest, and gives a new one its ID.
    pub fn put_newest_ticket(&self, ticket: &mut TicketRecord) -> Result<()> {
        let sql = "INSERT INTO tickets VALUES (nullif(?, 0), ?, ?, ?, (SELECT ifnull(max(recency), 0) + 1 FROM tickets), ?)
                   ON CONFLICT (id) DO UPDATE SET done = excluded.done, recency = excluded.recency, data = excluded.data";
        self.execute(
            sql,
            (
                ticket.id,
                ticket.project,
                &ticket.name,
                ticket.done,
                json(ticket)?,
            ),
        )?;
        if ticket.id == 0 {
            ticket.id = self.db.last_insert_rowid();
        }
        Ok(())
    }

    pub fn edit_ticket(
        &self,
        id: TicketId,
        edit: impl FnOnce(&mut TicketRecord),
    ) -> Result<TicketRecord> {
        let mut ticket = self.ticket(id)?;
        edit(&mut ticket);
        self.execute(
            "UPDATE tickets SET done = ?, data = ? WHERE id = ?",
            (ticket.done, json(&ticket)?, id),
        )?;
        Ok(ticket)
    }

    pub fn turn(&self, ticket: TicketId, number: u32) -> Result<TurnRecord> {
        let row = self
            .records(
                "SELECT 0, data FROM turns WHERE ticket = ? AND number = ?",
                (ticket, number),
            )?
            .pop();
        row.map(|row| row.1)
            .ok_or_else(|| self.damaged(format!("turn {number} of ticket {ticket} is missing")))
    }

    pub fn put_turn(&self, ticket: TicketId, turn: &TurnRecord) -> Result<()> {
        let row = (
            ticket,
            turn.result.turn,
            turn.result.status.is_finished(),
            json(turn)?,
        );
        self.execute("INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?)", row)
    }

    pub fn unfinished_turns(&self) -> Result<Vec<(TicketId, TurnRecord)>> {
        self.records(
            "SELECT ticket, data FROM turns WHERE NOT finished ORDER BY ticket, number",
            [],
        )
    }

    pub fn messages(&self, ticket: TicketId, turn: u32) -> Result<Vec<SentMessage>> {
        let sql = "SELECT place, data FROM messages WHERE ticket = ? AND turn = ? ORDER BY place";
        Ok(self
            .records(sql, (ticket, turn))?
            .into_iter()
            .map(|row| row.1)
            .collect())
    }

    /// Adds a message after the turn's others.
    pub fn add_message(&self, ticket: TicketId, turn: u32, message: &SentMessage) -> Result<()> {
        let sql = "INSERT INTO messages SELECT ?1, ?2, count(*), ?3 FROM messages WHERE ticket = ?1 AND turn = ?2";
        self.execute(sql, (ticket, turn, json(message)?))
    }

    pub fn mark_delivered(&self, ticket: TicketId, turn: u32, place: u32) -> Result<()> {
        let sql = "UPDATE messages SET data = json_set(data, '$.delivered', json('true'))
                   WHERE ticket = ? AND turn = ? AND place = ?";
        self.execute(sql, (ticket, turn, place))
    }

    /// A turn's entries, and how many earlier ones were dropped.
    pub fn entries(&self, ticket: TicketId, turn: u32) -> Result<(Vec<Entry>, u64)> {
        let sql = "SELECT place, data FROM entries WHERE ticket = ? AND turn = ? ORDER BY place";
        let rows = self.records(sql, (ticket, turn))?;
        let dropped = rows.first().map_or(0, |row| row.0.unsigned_abs());
        Ok((rows.into_iter().map(|row| row.1).collect(), dropped))
    }

    pub fn add_entry(&self, ticket: TicketId, turn: u32, place: i64, entry: &Entry) -> Result<()> {
        let oldest = (ticket, turn, place - MAX_ENTRIES);
        self.execute(
            "DELETE FROM entries WHERE ticket = ? AND turn = ? AND place <= ?",
            oldest,
        )?;
        self.execute(
            "INSERT INTO entries VALUES (?, ?, ?, ?)",
            (ticket, turn, place, json(entry)?),
        )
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
