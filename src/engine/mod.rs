//! The steps in order, written against the ports.

mod gather;
pub mod investigate;
mod ledger;
mod reconcile;
mod sweep;

#[cfg(test)]
pub use gather::MAX_EVENTS;
pub use gather::gather;
pub use investigate::services_are_steady;
pub use reconcile::{Run, Sighting, Source, reconcile, reconcile_drift};
pub use sweep::sweep;
