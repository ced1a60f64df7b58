//! The one record that the sweeps share.

use chrono::TimeDelta;

use super::Lease;
use super::format::StoredDigests;
use super::stored::Record;
use crate::model::Time;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Digests {
    pub(super) lease: Option<Lease>,
    /// When the last weekly reminder was queued.
    pub(super) reminded: Option<Time>,
}

impl Record for Digests {
    type Body = StoredDigests;

    fn lifetime(&self) -> TimeDelta {
        TimeDelta::days(35)
    }
}

impl Digests {
    pub const KEY: &str = "digests";

    pub fn is_leased(&self, now: Time) -> bool {
        self.lease.as_ref().is_some_and(|lease| now < lease.until)
    }

    pub fn reminded(&self) -> Option<Time> {
        self.reminded
    }

    pub fn claim(&mut self, lease: &Lease) {
        self.lease = Some(lease.clone());
    }

    pub fn record_reminder(&mut self, now: Time) {
        self.reminded = Some(now);
    }

    pub fn release(&mut self, lease: &Lease) {
        self.lease.take_if(|held| held.owner == lease.owner);
    }
}
