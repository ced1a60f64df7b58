//! What each team's digests must name, and which of them are due.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use crate::engine::ledger::{Case, Queued, Subject};
use crate::model::Time;
use crate::report::{Address, DigestLine, DigestReason, Topic};

/// How long old failures wait for the rest of a first sweep, so that they arrive as one digest.
const BACKLOG_WAIT: TimeDelta = TimeDelta::hours(1);
/// How long the first quiet stack waits for others, which makes their digest hourly at most.
const QUIET_WAIT: TimeDelta = TimeDelta::hours(1);
/// After this it is left to the digest, so that a broken topic does not have the stack read at every sweep.
const IN_FULL_FOR: TimeDelta = TimeDelta::minutes(30);
/// For each topic. More could not be marked as sent in the time left, and go with the next sweep.
const MAX_STACKS: usize = 2_000;

#[derive(Clone)]
pub struct Entry {
    pub subject: Subject,
    pub line: DigestLine,
    pub why: DigestReason,
    since: Time,
}

pub struct Queues {
    configured: Vec<Topic>,
    entries: BTreeMap<Address, Vec<Entry>>,
    now: Time,
}

impl Queues {
    pub fn new(configured: Vec<Topic>, now: Time) -> Self {
        Self { configured, entries: BTreeMap::new(), now }
    }

    pub fn consider(&mut self, subject: &Subject, case: &Case) {
        let Some((line, _)) = case.last_report() else { return };
        for &topic in &self.configured {
            let Some(&Queued { why, since, .. }) = case.queues().find(|queued| queued.topics.contains(&topic)) else {
                continue;
            };
            let entries = self.entries.entry(Address { topic, team: case.memory().team.clone() }).or_default();
            if entries.len() < MAX_STACKS {
                entries.push(Entry { subject: subject.clone(), line: line.clone(), why, since });
            }
        }
    }

    /// The digests to send now. `unfinished` means that the sweep left stacks for next time.
    pub fn due(&self, unfinished: bool) -> BTreeMap<Address, Vec<&Entry>> {
        let can_wait = |entry: &Entry| match entry.why {
            DigestReason::Old => unfinished && self.now - entry.since < BACKLOG_WAIT,
            DigestReason::Quiet => self.now - entry.since < QUIET_WAIT,
            DigestReason::Storm | DigestReason::Reminder => false,
        };
        let is_quiet = |entry: &Entry| entry.why == DigestReason::Quiet;
        let mut due = BTreeMap::new();
        for (address, entries) in self.entries.iter().filter(|(_, entries)| !entries.iter().all(can_wait)) {
            let with_quiet = entries.iter().any(|entry| is_quiet(entry) && !can_wait(entry));
            due.insert(address.clone(), entries.iter().filter(|entry| with_quiet || !is_quiet(entry)).collect());
        }
        due
    }

    /// The stacks that would be all that a storm's digest names, and on which topics.
    pub fn lone_in_storm(&self, unfinished: bool) -> Vec<(Subject, Vec<Topic>)> {
        let mut lone: BTreeMap<Subject, Vec<Topic>> = BTreeMap::new();
        for (address, entries) in self.due(unfinished) {
            if let [Entry { subject, why: DigestReason::Storm, since, .. }] = entries[..]
                && self.now - *since < IN_FULL_FOR
            {
                lone.entry(subject.clone()).or_default().push(address.topic);
            }
        }
        lone.into_iter().collect()
    }
}
