use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::Record;
use crate::assess::{Attempt, Hold};
use crate::model::{Fingerprint, StackId, Time};
use crate::report::{Folded, Kind, Mention, Topic};

/// Drift can go back and forth between a few sets of properties.
const DRIFTS_REMEMBERED: usize = 10;

/// What a case is about. A stack's failures and its drift have a case each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Failures(StackId),
    Drift(StackId),
}

impl Subject {
    pub fn key(&self) -> String {
        match self {
            Self::Failures(stack) => format!("stack#{}", stack.arn()),
            Self::Drift(stack) => format!("drift#{}", stack.arn()),
        }
    }

    pub fn from_key(key: &str) -> Option<Self> {
        match key.split_once('#')? {
            ("stack", arn) => StackId::parse(arn).map(Self::Failures),
            ("drift", arn) => StackId::parse(arn).map(Self::Drift),
            _ => None,
        }
    }
}

/// Everything that the ledger knows about one subject.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    /// The state that was last examined. The sweep passes over a stack that still shows it.
    pub seen: Option<Fingerprint>,
    /// When to look again even so. `None` means that nothing is left to do.
    pub due: Option<Time>,
    /// When it was last examined, so that a sweep short of time takes the others first.
    pub examined: Option<Time>,
    /// One invocation is acting or publishing, and cannot live past this time.
    pub lease: Option<Time>,
    /// Since when the history has been throttled, failing or lagging.
    pub troubled: Option<Time>,
    pub attempts: Vec<Attempt>,
    pub held: Option<Held>,
    pub notices: Vec<Notice>,
    /// The latest report, as a digest would put it.
    pub mention: Option<Mention>,
    pub mentioned: Option<Time>,
    pub owed: Option<Owed>,
}

/// A failed state that was handed to a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub hold: Hold,
    /// The event that reported the failure, if the events could be read.
    pub event: Option<String>,
    pub state: Fingerprint,
    pub at: Time,
    /// CloudFormation's words, when it refused our call.
    pub refusal: Option<String>,
}

impl Held {
    pub fn covers(&self, event: Option<&str>, state: &Fingerprint, failed: Option<Time>) -> bool {
        match (self.event.as_deref(), event) {
            (Some(held), Some(current)) => held == current,
            _ => self.state.could_be(state) && failed.is_none_or(|failed| failed <= self.at),
        }
    }
}

/// One report, and the topics that have it or will get it in a digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub kind: Kind,
    pub key: String,
    pub topics: Vec<Topic>,
}

/// The topics whose next digest must carry the case's mention.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Owed {
    pub why: Folded,
    pub topics: Vec<Topic>,
    pub since: Time,
}

impl Record for Case {
    fn lifetime(&self) -> TimeDelta {
        match &self.seen {
            // Drift: long enough for a quarterly detection to find the same drift remembered.
            None => TimeDelta::days(100),
            // The sweep renews these for as long as the stack stays broken.
            Some(seen) if self.due.is_some() || self.owed.is_some() || seen.status.refuses_deployment() => {
                TimeDelta::days(35)
            }
            // Outlasts the latest that EventBridge and Lambda can deliver an event.
            Some(_) => TimeDelta::days(3),
        }
    }
}

impl Case {
    pub fn is_leased(&self, now: Time) -> bool {
        self.lease.is_some_and(|until| now < until)
    }

    pub fn told(&self, kind: Kind, key: &str) -> &[Topic] {
        self.notices.iter().find(|notice| notice.kind == kind && notice.key == key).map_or(&[], |notice| &notice.topics)
    }

    pub fn mark_told(&mut self, kind: Kind, key: &str, topics: &[Topic]) {
        let mut topics = [self.told(kind, key), topics].concat();
        topics.sort();
        topics.dedup();
        self.notices.retain(|notice| notice.kind != kind || (kind == Kind::Drift && notice.key != key));
        self.notices.insert(0, Notice { kind, key: key.to_owned(), topics });
        self.notices.truncate(DRIFTS_REMEMBERED);
    }
}
