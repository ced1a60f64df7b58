//! Questions that the checks ask about what happened in a scenario. No answer depends on the wording of a message.

use serde_json::Value;

use super::*;
use crate::ports::ErrorKind;
use crate::report::{Address, Delivery, Meaning, Message, Topic};

/// What an invocation has read can be this old by the time it is published.
pub const ONE_RUN: TimeDelta = TimeDelta::seconds(90);

/// A message that a topic took.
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

    /// `None` for a digest or an OK.
    pub fn delivery(&self) -> Option<Delivery> {
        if let Meaning::Report { delivery, .. } = self.message.meaning { Some(delivery) } else { None }
    }

    pub fn is_partial(&self) -> bool {
        matches!(self.message.meaning, Meaning::Report { is_partial: true, .. })
    }

    pub fn is_ok(&self) -> bool {
        matches!(self.message.meaning, Meaning::PageCleared)
    }

    /// The stacks that it reports on: one for a report, and many for a digest.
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
    pub fn times<T>(&self, pick: impl Fn(&Happening) -> Option<T>) -> Vec<(Time, T)> {
        self.world.happenings.borrow().iter().filter_map(|(at, happening)| Some((*at, pick(happening)?))).collect()
    }

    pub fn happened(&self, period: impl RangeBounds<Time>, is_wanted: impl Fn(&Happening) -> bool) -> bool {
        self.world.happenings.borrow().iter().any(|(at, happening)| period.contains(at) && is_wanted(happening))
    }

    /// Returns what every team's topic of this kind took, oldest first.
    pub fn published(&self, topic: Topic) -> Vec<Published> {
        let found = self.times(|happening| match happening {
            Happening::Published(to, message) if to.topic == topic => Some((to.clone(), message.clone())),
            _ => None,
        });
        found.into_iter().map(|(at, (to, message))| Published { at, to, message }).collect()
    }

    pub fn continued(&self) -> Vec<(Time, StackId)> {
        self.times(|happening| if let Happening::Continued(id) = happening { Some(id.clone()) } else { None })
    }

    /// True if a call with `name` in its name failed during `period`.
    pub fn call_failed(&self, period: impl RangeBounds<Time>, name: &str) -> bool {
        self.happened(period, |happening| matches!(happening, Happening::Failed { call, .. } if call.contains(name)))
    }

    pub fn read_was_refused(&self, period: impl RangeBounds<Time>) -> bool {
        self.happened(period, |happening| {
            matches!(happening, Happening::Failed { call, kind: ErrorKind::Refused } if call.starts_with("DescribeStack"))
        })
    }

    /// The topics that get every kind of alert, except one that is broken for good.
    pub fn working_topics(&self) -> impl Iterator<Item = Topic> {
        [Topic::Text, Topic::Chat, Topic::Json].into_iter().filter(|&topic| Some(topic) != self.luck.broken_topic)
    }

    pub fn is_quiet(&self, id: &StackId) -> bool {
        self.world.policy.borrow().is_quiet(id)
    }
}
