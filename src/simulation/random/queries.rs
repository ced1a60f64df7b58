//! Queries over what happened in a scenario, for the checks. No result depends on the wording of a message.

use serde_json::Value;

use super::*;
use crate::ports::ErrorKind;
use crate::report::{Address, Delivery, Meaning, Message, Topic};

/// The longest that an invocation runs. What it has read can be this old by the time that it publishes.
pub const ONE_INVOCATION: TimeDelta = TimeDelta::seconds(90);

/// A message that a topic accepted.
pub struct Published {
    pub at: Time,
    pub to: Address,
    pub message: Message,
}

impl Published {
    /// Returns an empty string for an attribute that the message lacks.
    pub fn attribute(&self, name: &str) -> &str {
        self.message.attributes.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    /// Returns how a report was delivered, or `None` for a digest or an OK.
    pub fn delivery(&self) -> Option<Delivery> {
        if let Meaning::Report { delivery, .. } = self.message.meaning { Some(delivery) } else { None }
    }

    pub fn is_partial(&self) -> bool {
        matches!(self.message.meaning, Meaning::Report { is_partial: true, .. })
    }

    pub fn is_ok(&self) -> bool {
        matches!(self.message.meaning, Meaning::PageCleared)
    }

    /// Returns a line for each stack that the message is about: one for a report, and many for a digest.
    pub fn lines(&self) -> &[DigestLine] {
        match &self.message.meaning {
            Meaning::Report { line, .. } => std::slice::from_ref(line),
            Meaning::Digest(lines) => lines,
            Meaning::PageCleared => &[],
        }
    }

    pub fn is_about(&self, id: &StackId) -> bool {
        self.lines().iter().any(|line| line.stack == *id)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.message.body).unwrap()
    }
}

impl Scenario {
    /// Returns what `pick` finds in each happening, with the time of that happening.
    pub fn find_happenings<T>(&self, pick: impl Fn(&Happening) -> Option<T>) -> Vec<(Time, T)> {
        self.world.happenings.borrow().iter().filter_map(|(at, happening)| Some((*at, pick(happening)?))).collect()
    }

    pub fn happened(&self, period: impl RangeBounds<Time>, is_wanted: impl Fn(&Happening) -> bool) -> bool {
        self.world.happenings.borrow().iter().any(|(at, happening)| period.contains(at) && is_wanted(happening))
    }

    /// Returns the messages that this kind of topic accepted, for all teams, oldest first.
    pub fn published(&self, topic: Topic) -> Vec<Published> {
        let found = self.find_happenings(|happening| match happening {
            Happening::Published(to, message) if to.topic == topic => Some((to.clone(), message.clone())),
            _ => None,
        });
        found.into_iter().map(|(at, (to, message))| Published { at, to, message }).collect()
    }

    pub fn continued(&self) -> Vec<(Time, StackId)> {
        self.find_happenings(|happening| if let Happening::Continued(id) = happening { Some(id.clone()) } else { None })
    }

    /// True if a call with `name` in its name failed during `period`.
    pub fn call_failed(&self, period: impl RangeBounds<Time>, name: &str) -> bool {
        self.happened(period, |happening| matches!(happening, Happening::Failed { call, .. } if call.contains(name)))
    }

    pub fn read_was_refused(&self, period: impl RangeBounds<Time>) -> bool {
        self.happened(period, |happening| match happening {
            Happening::Failed { call, kind: ErrorKind::Refused } => call.starts_with("DescribeStack"),
            _ => false,
        })
    }

    /// Returns the topics that get every kind of alert, without the one that is permanently broken.
    pub fn working_topics(&self) -> impl Iterator<Item = Topic> {
        [Topic::Text, Topic::Chat, Topic::Json].into_iter().filter(|&topic| Some(topic) != self.conditions.broken_topic)
    }

    pub fn is_quiet(&self, id: &StackId) -> bool {
        self.world.policy.borrow().is_quiet(id)
    }
}
