//! Decides who gets each alert and when, and keeps the record of what they got. Nothing here does any I/O.
//!
//! Start at `route`, which has the rules. `plan` applies them to what one look at a subject found, and the engine's
//! driver carries that plan out.

mod audience;
mod digests;
mod outbox;
mod outgoing;
mod pages;
mod plan;
mod rate_limit;
mod repeats;
mod route;

pub use audience::Audience;
pub use digests::{DigestEntry, DigestQueues};
pub use outbox::{Outbox, Queued, Receipt, SentAlert};
pub use outgoing::{Destinations, Outgoing};
pub use pages::{OpenPage, Pages, pagers};
pub use plan::{Condition, PastFailure, Plan, Purpose, needs_resolved_or_ok};
pub use rate_limit::RateLimit;
pub use repeats::Repeats;
pub use route::{DropReason, Route};

use crate::model::{OperationId, StackId};

/// Identifies what alerts can be about. Each subject has an outbox of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SubjectId {
    /// A stack's failures and hangs.
    Stack(StackId),
    Drift(StackId),
    StackSet(OperationId),
}

impl SubjectId {
    /// The stack or the StackSet.
    pub fn stack(&self) -> &StackId {
        match self {
            Self::Stack(stack) | Self::Drift(stack) => stack,
            Self::StackSet(operation) => operation.set(),
        }
    }
}
