//! The steps in order, written against the ports. Start at `reconcile`.

mod act;
mod drift;
mod examine;
mod gather;
mod investigate;
mod ledger;
mod log;
mod notify;
mod page;
mod post;
mod reconcile;
mod repeats;
mod resolve;
mod run;
mod stack_set;
mod sweep;
mod unrecorded;

pub use drift::reconcile_drift;
use examine::list_roots;
pub use examine::{Examination, describe};
pub use gather::{MAX_EVENTS, Reading};
pub use investigate::{EVIDENCE_BUDGET, attach_evidence, attach_hidden_errors};
pub use ledger::{Pauses, Stored};
pub use log::log_failed_look_up;
#[cfg(test)]
pub use reconcile::StillUnreadable;
use reconcile::read_pauses;
pub use reconcile::{Trigger, reconcile};
pub use run::{Outcome, Run};
pub use stack_set::{examine_stack_set, reconcile_stack_set};
pub use sweep::sweep;
