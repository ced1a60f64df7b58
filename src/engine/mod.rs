//! Everything that the function does, written against the ports. Start at `driver`.

mod act;
mod deliver;
mod driver;
mod examine;
mod gather;
mod investigate;
mod ledger;
mod log;
mod past_statuses;
mod publish;
mod run;
mod subjects;
mod sweep;
mod without_ledger;

#[cfg(test)]
pub use driver::StillUnreadable;
pub use driver::{Outcome, reconcile};
pub use examine::{Examination, describe};
pub use gather::{MAX_EVENTS, ReadLimits};
pub use investigate::{
    EVIDENCE_BUDGET, attach_container_logs, attach_doom, attach_evidence, attach_hidden_errors, attach_log_groups,
    stack_to_deploy,
};
pub use ledger::{Damaged, Pauses, Stored};
pub use log::log_failed_look_up;
pub use run::Run;
pub use subjects::{DriftSubject, StackSetSubject, StackSubject, Subject, examine_stack_set};
pub use sweep::sweep;
