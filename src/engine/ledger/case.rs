//! A case is everything that the ledger knows about one subject. This file has the ways in which one changes.

use chrono::TimeDelta;

use super::Lease;
use super::format::StoredCase;
use super::stored::Record;
use crate::alerts::{OpenPage, Outbox, Receipt};
use crate::assess::{Memory, back_off};
use crate::model::Time;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub memory: Memory,
    pub outbox: Outbox,
    /// When a sweep must look again, whatever the listing shows. `None` means that nothing is left to do.
    pub(super) due: Option<Time>,
    /// The time of the last look. A sweep that is short of time starts with the cases that have waited longest.
    pub(super) examined: Option<Time>,
    pub(super) lease: Option<Lease>,
    /// An event came while another invocation held the lease, so the subject needs another look.
    pub(super) missed_event: bool,
}

impl Record for Case {
    type Body = StoredCase;

    fn lifetime(&self) -> TimeDelta {
        if self.outbox.has_reported_drift() {
            // A quarterly drift detection must still find the same drift remembered.
            TimeDelta::days(100)
        } else if self.memory.was_broken() || self.due.is_some() || self.outbox.has_follow_up() {
            // The sweep renews these for as long as the stack stays broken.
            TimeDelta::days(35)
        } else {
            // This outlasts the longest that EventBridge and Lambda can delay an event.
            TimeDelta::days(3)
        }
    }

    fn in_place_of_damaged() -> Option<Self> {
        Some(Self { memory: Memory { was_lost: true, ..Memory::default() }, ..Self::default() })
    }
}

impl Case {
    pub fn due(&self) -> Option<Time> {
        self.due
    }

    /// True if a sweep must look at the subject now. A damaged case is due at once, so that it gets replaced.
    pub fn is_due(&self, now: Time) -> bool {
        self.due.map_or(self.memory.was_lost, |due| due <= now)
    }

    pub fn examined(&self) -> Option<Time> {
        self.examined
    }

    pub fn is_leased(&self, now: Time) -> bool {
        self.lease.as_ref().is_some_and(|lease| now < lease.until)
    }

    pub fn is_held_by(&self, lease: &Lease) -> bool {
        self.lease.as_ref().is_some_and(|held| held.owner == lease.owner)
    }

    /// True if the subject has no incident, nothing is left to do, and nobody is waiting to hear about it.
    pub fn is_closed(&self) -> bool {
        self.memory.seen.is_none()
            && self.due.is_none()
            && !self.outbox.is_open()
            && !self.outbox.awaits_unmute
            && !self.memory.was_lost
    }

    /// Records a look that found nothing to do now.
    pub fn record_look(&mut self, memory: Memory, look_again: Option<Time>, now: Time) {
        self.memory = memory;
        self.due = look_again;
        self.examined = Some(now);
        self.lease = None;
        self.missed_event = false;
        self.outbox.pages.assume_expected_were_sent();
    }

    /// Records a look that found something to do. If the function is killed, the case falls due when the lease ends.
    ///
    /// Attempts and holds are both in `memory`, so one failure cannot be both continued and handed to a person.
    pub fn claim(&mut self, memory: Memory, lease: &Lease, now: Time) {
        self.record_look(memory, Some(lease.until), now);
        self.lease = Some(lease.clone());
    }

    pub fn record_oks(&mut self, lease: &Lease, refused: &[OpenPage], now: Time) {
        if self.is_held_by(lease) {
            self.outbox.pages.record_oks(refused, now);
        }
    }

    /// Ends the work. An invocation that outlived its lease changes nothing, as another may hold the case by now.
    pub fn release(&mut self, lease: &Lease, receipt: Option<&Receipt>, look_again: Option<Time>, now: Time) {
        if !self.is_held_by(lease) {
            return;
        }
        self.outbox.pages.expected.clear();
        let retry_alert = receipt.and_then(|receipt| self.outbox.record(receipt, now));
        let retry_ok = self.outbox.pages.ok_failing_since.map(|since| back_off(since, now));
        let for_missed_event = self.missed_event.then_some(now);
        self.due = [look_again, retry_alert, retry_ok, for_missed_event].into_iter().flatten().min();
        self.lease = None;
    }

    pub fn note_missed_event(&mut self, now: Time) {
        self.missed_event = true;
        if !self.is_leased(now) {
            self.due = Some(now);
        }
    }

    /// Records that the subject has no incident. If work was left, a second look must agree, so that one wrong answer
    /// from AWS cannot drop that work.
    pub fn close(&mut self, now: Time) {
        let needs_second_look = self.memory.seen.is_some() && self.due.is_some();
        let mut memory = self.memory.clone();
        memory.note_no_incident();
        self.record_look(memory, needs_second_look.then_some(now), now);
        self.outbox.reminder = None;
        self.outbox.awaits_unmute = false;
    }
}
