//! The DynamoDB table in which the function remembers alerts and attempts. `docs/ledger.md` has its states and format.
//!
//! Every write is a compare-and-swap on one item, so two invocations cannot both believe that they hold it.

mod case;
mod digests;
mod format;
mod keys;
mod pauses;
mod stored;
#[cfg(test)]
mod tests;

pub use case::Case;
pub use digests::Digests;
pub use keys::{case_key, rate_limit_key, repeats_key, subject_of_key};
pub use pauses::Pauses;
pub use stored::{Damaged, MAX_RACES, Stored};

use crate::model::Time;

/// Marks an item that one invocation is working on. That invocation cannot live past `until`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub owner: String,
    pub until: Time,
}
