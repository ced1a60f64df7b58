//! The item that the sweeps share, so that only one of them sends digests at a time.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::Lease;
use super::format::StoredDigests;
use super::stored::Record;
use crate::assess::back_off;
use crate::model::Time;
use crate::report::Address;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Digests {
    pub(super) lease: Option<Lease>,
    /// When the last weekly reminder was queued.
    pub(super) reminded: Option<Time>,
    /// The digests that could not be published to any topic at the last try.
    pub(super) failing: BTreeMap<Address, FailingDigest>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct FailingDigest {
    pub since: Time,
    pub retry_at: Time,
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

    pub fn is_backing_off(&self, address: &Address, now: Time) -> bool {
        self.failing.get(address).is_some_and(|failing| now < failing.retry_at)
    }

    /// Backs off from the digests in `failed`, which could not be published just now. Any other digest whose retry was
    /// due has been sent or is empty, so it is forgotten.
    pub fn record_failures(&mut self, failed: &[Address], now: Time) {
        self.failing.retain(|address, failing| failed.contains(address) || now < failing.retry_at);
        for address in failed {
            let since = self.failing.get(address).map_or(now, |failing| failing.since);
            self.failing.insert(address.clone(), FailingDigest { since, retry_at: back_off(since, now) });
        }
    }

    pub fn release(&mut self, lease: &Lease) {
        self.lease.take_if(|held| held.owner == lease.owner);
    }
}
