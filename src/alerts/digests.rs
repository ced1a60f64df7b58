//! Collects what every outbox has queued into one digest for each team and topic, and decides which digests are due.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::{Audience, Outbox, Queued, SubjectId};
use crate::model::Time;
use crate::report::{Address, DigestLine, DigestReason, TopicSet};

/// Old failures wait this long for the rest of an account's first sweep, so that they arrive as one digest.
const BACKLOG_WAIT: TimeDelta = TimeDelta::hours(1);
/// The first quiet stack waits this long for others, so that their digest comes at most hourly.
const QUIET_WAIT: TimeDelta = TimeDelta::hours(1);
/// After this long, sweeps stop trying to send the full alert in place of a one-line digest. Each try reads the stack.
const SEND_ALONE_WITHIN: TimeDelta = TimeDelta::minutes(30);
/// A sweep has no time to record more entries than this as sent. The rest go with the next sweep.
const MAX_ENTRIES_PER_TOPIC: usize = 2_000;

#[derive(Clone)]
pub struct DigestEntry {
    pub subject: SubjectId,
    pub line: DigestLine,
    pub reason: DigestReason,
    since: Time,
}

pub struct DigestQueues {
    configured: TopicSet,
    entries: BTreeMap<Address, Vec<DigestEntry>>,
    now: Time,
}

impl DigestQueues {
    pub fn new(configured: TopicSet, now: Time) -> Self {
        Self { configured, entries: BTreeMap::new(), now }
    }

    /// What was queued before a mute stays in the outbox until the mute ends.
    pub fn add(&mut self, subject: &SubjectId, outbox: &Outbox, audience: &Audience) {
        if audience.is_muted {
            return;
        }
        let Some((line, _)) = &outbox.latest else { return };
        for &topic in &self.configured {
            let Some(&Queued { reason, since, .. }) = outbox.queued_for(topic) else { continue };
            let entries = self.entries.entry(Address { topic, team: audience.team.clone() }).or_default();
            if entries.len() < MAX_ENTRIES_PER_TOPIC {
                entries.push(DigestEntry { subject: subject.clone(), line: line.clone(), reason, since });
            }
        }
    }

    /// Returns the digests to send now. `has_backlog` means that the sweep left stacks for the next one.
    pub fn due(&self, has_backlog: bool) -> BTreeMap<Address, Vec<&DigestEntry>> {
        let can_wait = |entry: &DigestEntry| match entry.reason {
            DigestReason::Old => has_backlog && self.now - entry.since < BACKLOG_WAIT,
            DigestReason::Quiet => self.now - entry.since < QUIET_WAIT,
            DigestReason::Storm | DigestReason::Reminder => false,
        };
        let is_quiet = |entry: &DigestEntry| entry.reason == DigestReason::Quiet;
        let mut due = BTreeMap::new();
        for (address, entries) in &self.entries {
            if entries.iter().all(can_wait) {
                continue;
            }
            let quiet_are_due = entries.iter().any(|entry| is_quiet(entry) && !can_wait(entry));
            due.insert(address.clone(), entries.iter().filter(|entry| quiet_are_due || !is_quiet(entry)).collect());
        }
        due
    }

    /// Returns the subjects that would be the only entry in a storm's digest, each with the topics on which that is so.
    pub fn alone_in_storm(&self, has_backlog: bool) -> BTreeMap<SubjectId, TopicSet> {
        let mut alone: BTreeMap<SubjectId, TopicSet> = BTreeMap::new();
        for (address, entries) in self.due(has_backlog) {
            if let [DigestEntry { subject, reason: DigestReason::Storm, since, .. }] = entries[..]
                && self.now - *since < SEND_ALONE_WITHIN
            {
                alone.entry(subject.clone()).or_default().insert(address.topic);
            }
        }
        alone
    }
}
