//! The last warning that people got about a stack, so that the same again is only counted.

use chrono::TimeDelta;

use super::format::StoredRepeats;
use super::stored::Record;
use crate::model::{StackId, Time};
use crate::report::Topic;

const QUIET_FOR: TimeDelta = TimeDelta::hours(6);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Repeats {
    pub(super) fingerprint: String,
    /// The key of the report that people got, when, and on which topics.
    pub(super) told: String,
    pub(super) told_at: Time,
    pub(super) topics: Vec<Topic>,
    /// How many have come since, and the key of the last.
    pub(super) count: usize,
    pub(super) counted: String,
}

impl Record for Repeats {
    type Body = StoredRepeats;

    fn lifetime(&self) -> TimeDelta {
        TimeDelta::days(3)
    }
}

impl Repeats {
    /// By name, as a loop of failed creates makes a new stack each time.
    pub fn key(stack: &StackId) -> String {
        format!("repeats#{}/{}", stack.region(), stack.name())
    }

    /// The topics that have had the same as this report too recently.
    pub fn recently_told(&self, fingerprint: &str, report: &str, now: Time) -> &[Topic] {
        let is_repeat = self.fingerprint == fingerprint && self.told != report && now - self.told_at < QUIET_FOR;
        if is_repeat { &self.topics } else { &[] }
    }

    /// How many of these people were not told of, and since when.
    pub fn passed_over(&self, fingerprint: &str) -> Option<(usize, Time)> {
        (self.fingerprint == fingerprint && self.count > 0).then_some((self.count, self.told_at))
    }

    /// `reached` are the topics that it was news to.
    pub fn count(&mut self, report: &str, reached: &[Topic]) {
        if self.counted != report {
            self.count += 1;
            report.clone_into(&mut self.counted);
        }
        super::add_topics(&mut self.topics, reached);
    }

    pub fn tell(&mut self, fingerprint: &str, report: &str, reached: &[Topic], now: Time) {
        if self.told != report {
            *self =
                Self { fingerprint: fingerprint.to_owned(), told: report.to_owned(), told_at: now, ..Self::default() };
        }
        super::add_topics(&mut self.topics, reached);
    }
}
