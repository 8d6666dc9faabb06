//! Queries on projects and tickets.

use std::path::PathBuf;

use rusqlite::Params;

use super::{Store, TicketRecord, json};
use crate::Result;
use crate::crew::model::{ListQuery, ProjectId, TicketId};

impl Store {
    pub fn projects(&self) -> Result<Vec<(ProjectId, PathBuf)>> {
        self.rows("SELECT id, root FROM projects ORDER BY root", [], |row| {
            Ok((row.get(0)?, row.get::<_, String>(1)?.into()))
        })
    }

    pub fn project_root(&self, id: ProjectId) -> Result<PathBuf> {
        let sql = "SELECT root FROM projects WHERE id = ?";
        let mut roots = self.rows(sql, [id], |row| row.get::<_, String>(0))?;
        let missing = || self.damaged(format!("project {id} is missing"));
        Ok(roots.pop().ok_or_else(missing)?.into())
    }

    /// Adds a project, or with `id` moves one.
    pub fn put_project(&self, id: Option<ProjectId>, root: &str) -> Result<ProjectId> {
        let sql = "
            INSERT INTO projects VALUES (?, ?)
            ON CONFLICT (id) DO UPDATE SET root = excluded.root";
        self.execute(sql, (id, root))?;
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
        let query = ListQuery {
            done,
            busy: None,
            limit,
        };
        self.list_tickets(project, query)
    }

    /// Like [`tickets`](Self::tickets), with every filter of a query.
    pub fn list_tickets(&self, project: ProjectId, query: ListQuery) -> Result<Vec<TicketRecord>> {
        // A plus keeps SQLite from the project's index: there are few unfinished turns to look up.
        let busy = match query.busy {
            None => "project = ?",
            Some(true) => "+project = ? AND id IN (SELECT ticket FROM turns WHERE status IS NULL)",
            Some(false) => {
                "project = ? AND id NOT IN (SELECT ticket FROM turns WHERE status IS NULL)"
            }
        };
        let done = match query.done {
            None => "",
            Some(true) => "AND done = 1",
            Some(false) => "AND done = 0",
        };
        let limit = query.limit.and_then(|limit| i64::try_from(limit).ok());
        let filter = format!("WHERE {busy} {done} ORDER BY recency DESC LIMIT ?");
        self.select_tickets(&filter, (project, limit.unwrap_or(-1)))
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
        let sql = "
            INSERT INTO tickets
            VALUES (nullif(?, 0), ?, ?, ?, (SELECT ifnull(max(recency), 0) + 1 FROM tickets), ?)
            ON CONFLICT (id) DO UPDATE
            SET done = excluded.done, recency = excluded.recency, data = excluded.data";
        let data = json(ticket)?;
        self.execute(
            sql,
            (ticket.id, ticket.project, &ticket.name, ticket.done, data),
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
}
