//! Checking the tickets against what the models received, and the processes against the tickets.

use std::collections::{HashMap, HashSet};

use cc_bro_core::json::{at, items};
use serde_json::Value;

use super::{MESSAGES, Run, Tag};
use crate::chaos::leaks;

/// What the models received.
#[derive(Default)]
struct Received {
    /// Each conversation as its model saw it.
    conversations: Vec<Vec<Tag>>,
    /// How often each message was the new one. One that was only ever seen as history has 0.
    deliveries: HashMap<Tag, usize>,
}

impl Received {
    fn add(&mut self, conversation: Vec<Tag>, delivered: &[Tag]) {
        for tag in &conversation {
            self.deliveries.entry(*tag).or_default();
        }
        for tag in delivered {
            *self.deliveries.entry(*tag).or_default() += 1;
        }
        self.conversations.push(conversation);
    }
}

fn tag_of(prompt: &str) -> Option<Tag> {
    let (_, rest) = prompt.split_once('<')?;
    let (numbers, _) = rest.split_once('>')?;
    let (ticket, serial) = numbers.split_once('/')?;
    Some(Tag {
        ticket: ticket.parse().ok()?,
        serial: serial.parse().ok()?,
    })
}

impl Run {
    /// Checks the messages of one round, and every process. Returns how many turns there are.
    pub(super) fn audit_round(&self, round: usize, doomed: &[u32]) -> usize {
        let tickets = self.settle();
        self.audit_messages(|tag| tag.serial / MESSAGES == round);
        let mut warm = HashSet::new();
        let mut turns = 0;
        for ticket in &tickets {
            if ticket["status"] == "completed" {
                warm.insert(at(ticket, "/name"));
            }
            turns += ticket["turn"].as_u64().unwrap() as usize;
        }
        leaks::audit(&self.world, &self.tally, &warm, doomed);
        self.tally.count("audits");
        turns
    }

    /// Checks every message again, and that nothing at all is left once no worker may stay warm.
    pub(super) fn audit_everything(&self) {
        self.audit_messages(|_| true);
        self.world.ok("config set max_warm 0 --global");
        leaks::audit(&self.world, &self.tally, &HashSet::new(), &[]);
        let placeholders = self.world.sh("find . -type f -empty -perm 444");
        if !placeholders.is_empty() {
            self.tally
                .violation(format!("a sandbox left: {placeholders}"));
        }
        self.world.ok("config unset max_warm --global");
    }

    pub(super) fn count_turns(&self) {
        for ticket in self.settle() {
            for turn in self.turns(at(&ticket, "/name")) {
                let status = at(&turn, "/status");
                let kind = at(&turn, "/error/kind");
                self.tally.count(format!("turns {status} {kind}").trim());
            }
        }
    }

    /// The tickets, once their turns have ended.
    fn settle(&self) -> Vec<Value> {
        let list = || items(&self.world.ok("ls")["tickets"]).to_vec();
        for ticket in list().iter().filter(|ticket| ticket["state"] != "review") {
            let wait = format!("wait {} --timeout 60", at(ticket, "/name"));
            if self.world.run(&wait).code == 3 {
                self.tally.violation(format!("stuck: {ticket}"));
            }
        }
        list()
    }

    fn turns(&self, name: &str) -> Vec<Value> {
        items(&self.world.ok(&format!("show {name} --all"))["turns"]).to_vec()
    }

    fn audit_messages(&self, is_due: impl Fn(&Tag) -> bool) {
        let received = self.received();
        let mut histories = HashMap::new();
        let acknowledged = self.acknowledged.lock().unwrap();
        for (tag, number) in acknowledged.iter().filter(|(tag, _)| is_due(tag)) {
            let history = histories
                .entry(tag.ticket)
                .or_insert_with(|| self.turns(&format!("t{}", tag.ticket)));
            let turn = &history[number - 1];
            if !accounts_for(turn, *tag, &received) {
                self.tally.violation(format!("lost: {tag:?} in {turn}"));
            }
        }
        for (tag, count) in &received.deliveries {
            if *count > 1 {
                self.tally.violation(format!("doubled: {tag:?}"));
            }
        }
        for tags in &received.conversations {
            if !tags.is_sorted_by(|a, b| a.ticket == b.ticket && a.serial < b.serial) {
                self.tally.violation(format!("out of order: {tags:?}"));
            }
        }
    }

    fn received(&self) -> Received {
        let mut received = Received::default();
        let mut refused = HashSet::new();
        // A real CLI sends the whole conversation with every request.
        for request in self.world.model.requests() {
            let conversation = request.prompts.iter().filter_map(|text| tag_of(text));
            let mut delivered = None;
            // After a 400, Claude Code asks again by itself, with fewer options. A message that
            // was sent to it twice would stand twice in the conversation, and so be out of order.
            let is_retry = request.path.ends_with("/messages")
                && request.prompt().contains("[[fail 400]]")
                && !refused.insert(request.prompt().to_owned());
            if request.tool_results.is_empty() && !is_retry {
                delivered = tag_of(request.prompt());
            }
            received.add(conversation.collect(), delivered.as_slice());
        }
        for file in self.world.path("home/.stand-in").read_dir().unwrap() {
            let file = file.unwrap().path();
            if !file.ends_with("launches") {
                let memory: Vec<Tag> = self.world.read(file).lines().filter_map(tag_of).collect();
                received.add(memory.clone(), &memory);
            }
        }
        received
    }
}

/// Whether `turn` has the message, and either answered it or says why not.
fn accounts_for(turn: &Value, tag: Tag, received: &Received) -> bool {
    let messages = items(&turn["messages"]).iter();
    let texts: Vec<&str> = messages.map(|sent| at(sent, "/text")).collect();
    if !texts.iter().any(|text| tag_of(text) == Some(tag)) {
        return false;
    }
    if turn["status"] != "completed" {
        return turn["error"].is_object();
    }
    let last = texts[texts.len() - 1];
    let is_answered = at(turn, "/reply") == format!("echo: {last}") || last.contains("[[run");
    is_answered && received.deliveries.contains_key(&tag)
}
