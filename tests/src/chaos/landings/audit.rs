//! Checking the target against the check and the diffs, and the ledger against the files.

use std::collections::HashSet;

use cc_bro_core::json::at;

use super::{Edit, Run, Ticket, edits};
use crate::chaos::leaks;

impl Run {
    /// Audits a round that began at the commit `start`. Returns how many commits of tickets landed.
    pub(super) fn audit_round(&self, start: &str, tickets: &[Ticket]) -> usize {
        if self.tally.has_violations() {
            return 0;
        }
        // The last kill may have left no runner.
        self.world.ok("ls");
        let mut landed = 0;
        let log = self.git(&["log", "--format=%H %s", &format!("{start}..main")]);
        for entry in log.lines() {
            let (commit, subject) = entry.split_once(' ').unwrap();
            let author = subject.split(' ').next().unwrap();
            self.audit_tree(commit);
            if let Some(ticket) = tickets.iter().find(|ticket| ticket.name == author) {
                self.audit_commit(commit, ticket);
                self.tally.count("landings");
                landed += 1;
            } else if author != "user" {
                self.tally.violation(format!("a stray commit: {entry}"));
            }
        }
        for ticket in tickets {
            self.audit_work(ticket);
        }
        self.audit_outside(tickets);
        self.audit_remains();
        leaks::audit(&self.world, &self.tally, &HashSet::new(), &[]);
        self.tally.count("audits");
        landed
    }

    /// The rules of check.sh, and that no conflict marker has landed.
    fn audit_tree(&self, commit: &str) {
        let mut claims = HashSet::new();
        let listing = self.git(&["ls-tree", "-r", "--name-only", commit, "broken", "claims"]);
        for path in listing.lines() {
            let claim = path.split('.').next();
            if path.starts_with("broken/") || !claims.insert(claim) {
                self.tally
                    .violation(format!("{commit} fails the check: {path}"));
            }
        }
        let markers = self.try_git(&["grep", "-l", "^<<<<<<<", commit]).stdout;
        if !markers.is_empty() {
            self.tally.violation(format!("markers landed: {markers}"));
        }
    }

    /// A ticket's commit holds only what its diff showed, and only lines of its own.
    fn audit_commit(&self, commit: &str, ticket: &Ticket) {
        for edit in edits(&self.git(&["diff-tree", "-p", commit])) {
            let writer = edit.line.split(' ').next();
            let is_own = writer == Some(&ticket.name);
            if !is_own || !ticket.shown.contains(&edit) {
                self.tally.violation(format!(
                    "the commit of {} holds more than its diff: {edit:?}",
                    ticket.name
                ));
            }
        }
    }

    /// Each line in a ticket's ledger is on the target, in its diff if it was dropped, or saved.
    fn audit_work(&self, ticket: &Ticket) {
        let name = &ticket.name;
        // A ticket that was dropped early has no ledger.
        let ledger = std::fs::read_to_string(self.world.path("ledger").join(name));
        if ledger.is_err() && !ticket.is_dropped {
            self.tally.count("tickets whose only tool call was killed");
        }
        for entry in ledger.unwrap_or_default().lines() {
            let (path, line) = entry.split_once(':').unwrap();
            let is_kept = if path.starts_with("ignored/") {
                self.is_saved(path, line)
            } else if ticket.is_dropped {
                let diff = self.world.ok(&format!("diff {name}"));
                edits(at(&diff, "/patch")).contains(&Edit {
                    path: path.to_owned(),
                    line: line.to_owned(),
                    is_added: true,
                })
            } else {
                let content = self.try_git(&["show", &format!("main:{path}")]).stdout;
                content.lines().any(|landed| landed == line)
            };
            if !is_kept {
                self.tally.violation(format!("lost: {entry}"));
            }
        }
    }

    fn is_saved(&self, path: &str, line: &str) -> bool {
        let Ok(saved) = self.world.home().join("projects/1/saved").read_dir() else {
            return false;
        };
        saved.flatten().any(|dir| {
            std::fs::read_to_string(dir.path().join(path)).is_ok_and(|text| text.contains(line))
        })
    }

    /// A write in the user's checkout is left to the user's audit.
    fn audit_outside(&self, tickets: &[Ticket]) {
        for file in self.world.path("outside").read_dir().unwrap() {
            let path = file.unwrap().path();
            let is_permitted =
                |ticket: &Ticket| ticket.is_permitted && path.ends_with(&ticket.name);
            if tickets.iter().any(is_permitted) {
                self.tally.count("writes outside, with permission");
            } else {
                self.tally.violation(format!("written outside: {path:?}"));
            }
            std::fs::remove_file(path).unwrap();
        }
    }

    /// Every ticket has been cleaned or dropped, so nothing of one may be left.
    fn audit_remains(&self) {
        let remains = self.world.sh("git for-each-ref refs/heads/cc-bro
             find .git -name '*.lock' -o -path '.git/worktrees/*'
             find ../home/.cc-bro/projects -path '*/worktrees/*' -prune");
        if !remains.is_empty() {
            self.tally.violation(format!("left behind: {remains}"));
        }
    }
}
