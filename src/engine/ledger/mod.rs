//! The record of who was told what, and of each attempt. `docs/ledger.md` has its states and its format.
//!
//! Every write is a compare-and-swap on one item, so two invocations cannot both think that they hold it.

mod case;
mod digests;
mod format;
mod open;
mod pace;
mod pauses;
mod repeats;
mod stored;
#[cfg(test)]
mod tests;

pub use case::{Case, Delivery, Queued};
pub use digests::Digests;
pub use open::{Alarm, pagers};
pub use pace::admit;
pub use pauses::Pauses;
pub use repeats::Repeats;
pub use stored::Stored;

use crate::model::{OperationId, StackId, Time};
use crate::report::Topic;

/// One run is working on a record, and cannot live past `until`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub owner: String,
    pub until: Time,
}

/// What a case is about. A stack's failures and its drift have a case each, and so has each failed operation of a StackSet.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Failures(StackId),
    Drift(StackId),
    Operation(OperationId),
}

impl Subject {
    pub fn key(&self) -> String {
        match self {
            Self::Failures(stack) => format!("stack#{}", stack.arn()),
            Self::Drift(stack) => format!("drift#{}", stack.arn()),
            Self::Operation(operation) => format!("operation#{}#{}", operation.set().arn(), operation.id()),
        }
    }

    pub fn id(&self) -> &StackId {
        match self {
            Self::Failures(stack) | Self::Drift(stack) => stack,
            Self::Operation(operation) => operation.set(),
        }
    }

    pub fn from_key(key: &str) -> Option<Self> {
        match key.split_once('#')? {
            ("stack", arn) => StackId::parse(arn).map(Self::Failures),
            ("drift", arn) => StackId::parse(arn).map(Self::Drift),
            ("operation", rest) => {
                let (arn, id) = rest.split_once('#')?;
                OperationId::new(StackId::of_stack_set(arn)?, id).map(Self::Operation)
            }
            _ => None,
        }
    }
}

fn add_topics(topics: &mut Vec<Topic>, more: &[Topic]) {
    topics.extend(more);
    topics.sort();
    topics.dedup();
}
