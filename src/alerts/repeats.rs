//! The last warning that people got about a stack, so that the same failure again is only counted.

use chrono::TimeDelta;

use crate::assess::Alert;
use crate::model::Time;
use crate::report::TopicSet;

/// After this long, people are sent a repeat after all, with the count.
const SUPPRESS_FOR: TimeDelta = TimeDelta::hours(6);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Repeats {
    pub fingerprint: String,
    /// The key of the alert that people got.
    pub sent_key: String,
    pub sent_at: Time,
    pub topics: TopicSet,
    /// How many repeats have been dropped since.
    pub count: usize,
    /// The key of the last repeat that was counted, so that a retry is not counted twice.
    pub counted_key: String,
}

impl Repeats {
    /// Returns the topics that recently got another alert about the same failure.
    pub fn topics_with_same_failure(&self, alert: &Alert, now: Time) -> TopicSet {
        let is_repeat = self.is_about(alert) && self.sent_key != alert.key && now - self.sent_at < SUPPRESS_FOR;
        if is_repeat { self.topics.clone() } else { TopicSet::new() }
    }

    /// Returns the key of the latest failure that was sent or counted, which is the id of its stack event.
    pub fn latest_key(&self) -> &str {
        if self.count > 0 { &self.counted_key } else { &self.sent_key }
    }

    /// Returns how many repeats of this failure were dropped, and since when.
    pub fn dropped(&self, alert: &Alert) -> Option<(usize, Time)> {
        (self.is_about(alert) && self.count > 0).then_some((self.count, self.sent_at))
    }

    /// `reached` are the topics that got this repeat, because they had missed the first alert.
    pub fn record_repeat(&mut self, alert: &Alert, reached: &TopicSet) {
        if self.counted_key != alert.key {
            self.count += 1;
            self.counted_key.clone_from(&alert.key);
        }
        self.topics.extend(reached);
    }

    pub fn record_sent(&mut self, alert: &Alert, reached: &TopicSet, now: Time) {
        if self.sent_key != alert.key {
            let fingerprint = alert.fingerprint.clone().unwrap_or_default();
            *self = Self { fingerprint, sent_key: alert.key.clone(), sent_at: now, ..Self::default() };
        }
        self.topics.extend(reached);
    }

    fn is_about(&self, alert: &Alert) -> bool {
        alert.fingerprint.as_ref() == Some(&self.fingerprint)
    }
}
