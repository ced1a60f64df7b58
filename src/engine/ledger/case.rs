//! Everything that the ledger knows about one subject, and the only ways in which that changes.

use chrono::TimeDelta;

use super::format::StoredCase;
use super::open::{Open, is_closed_by};
use super::stored::Record;
use super::{Alarm, Lease, add_topics};
use crate::assess::{Incident, Kind, Memory, Notice, back_off};
use crate::model::Time;
use crate::report::{DigestLine, DigestReason, Severity, Topic};

/// Drift can go back and forth between a few sets of properties.
const DRIFTS_REMEMBERED: usize = 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub(super) memory: Memory,
    /// When to look again, whatever the listing shows. `None` means that nothing is left to do.
    pub(super) due: Option<Time>,
    /// When it was last looked at, so that a sweep short of time takes the others first.
    pub(super) examined: Option<Time>,
    pub(super) lease: Option<Lease>,
    /// An event came that no run could take up, so the stack needs another look.
    pub(super) missed_event: bool,
    /// The latest report of each kind, newest first.
    pub(super) told: Vec<Told>,
    /// The latest report as a digest would put it, and when it first went out.
    pub(super) last_report: Option<(DigestLine, Time)>,
    /// The latest report, for the topics that get it in a digest.
    pub(super) queued: Option<Queued>,
    /// Kept apart, so that a report that waits for one broken topic cannot hold up the others' reminder.
    pub(super) reminder: Option<Queued>,
    pub(super) open: Open,
    /// A release that closed no incidents wrote it last. Only a look can tell whether its incident is still open.
    pub(super) is_inherited: bool,
}

/// One report, and the topics that have it or will get it in a digest.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Told {
    pub kind: Kind,
    pub key: String,
    pub topics: Vec<Topic>,
    /// Those of `topics` that have only a bare alert.
    pub bare: Vec<Topic>,
    /// Since when some topic has not taken it.
    pub failing_since: Option<Time>,
}

/// The topics whose next digest must name the stack.
#[derive(Clone, Debug, PartialEq)]
pub struct Queued {
    pub why: DigestReason,
    pub topics: Vec<Topic>,
    pub since: Time,
}

/// What became of one try at sending a report.
pub struct Delivery<'a> {
    pub notice: &'a Notice,
    pub line: DigestLine,
    pub sent: Vec<Topic>,
    pub queued: Vec<Topic>,
    pub why_queued: DigestReason,
    /// Those that are never to get it, as it is a repeat or is muted.
    pub passed_over: Vec<Topic>,
    pub alarms: Vec<Alarm>,
    pub some_failed: bool,
}

impl Record for Case {
    type Body = StoredCase;

    fn lifetime(&self) -> TimeDelta {
        let is_broken = self.memory.seen.as_ref().is_some_and(|seen| seen.state.status.refuses_deployment());
        let awaits_digest = self.queued.is_some() && !self.is_closed();
        if self.has_drift() {
            // Long enough for a quarterly detection to find the same drift remembered.
            TimeDelta::days(100)
        } else if is_broken || awaits_digest || self.due.is_some() || self.is_open() {
            // The sweep renews these for as long as the stack stays broken.
            TimeDelta::days(35)
        } else {
            // Outlasts the latest that EventBridge and Lambda can deliver an event.
            TimeDelta::days(3)
        }
    }
}

impl Case {
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn due(&self) -> Option<Time> {
        self.due
    }

    pub fn examined(&self) -> Option<Time> {
        self.examined
    }

    pub fn last_report(&self) -> Option<&(DigestLine, Time)> {
        self.last_report.as_ref()
    }

    /// The report before the reminder.
    pub fn queues(&self) -> impl Iterator<Item = &Queued> {
        self.queued.iter().chain(&self.reminder)
    }

    pub fn is_leased(&self, now: Time) -> bool {
        self.lease.as_ref().is_some_and(|lease| now < lease.until)
    }

    pub fn is_closed(&self) -> bool {
        self.memory.seen.is_none() && self.due.is_none() && !self.is_open()
    }

    /// Whether someone is waiting to hear that it is over.
    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn is_inherited(&self) -> bool {
        self.is_inherited
    }

    pub fn is_paged(&self) -> bool {
        self.open.is_paged()
    }

    pub fn alarms(&self) -> &[Alarm] {
        &self.open.alarms
    }

    /// For a stack that is out: an incident that needs a `resolved`, as `next`, which is about to be told, does not close it.
    pub fn to_resolve(&self, next: Option<&Notice>) -> Option<Incident> {
        let open = self.open.incidents.iter().find(|open| next.is_none_or(|next| !is_closed_by(open, next)));
        // Some topic may still lack it.
        let last = self.told.first().filter(|told| told.kind == Kind::Resolved && next.is_none());
        open.cloned().or(last.map(|told| Incident { id: told.key.clone(), is_known: true }))
    }

    pub fn open_incidents(&self) -> usize {
        self.open.incidents.len()
    }

    /// Only a warning that follows another, or nothing, and that closes no incident can be a repeat.
    pub fn could_repeat(&self) -> bool {
        let last = self.told.first().zip(self.last_report.as_ref());
        !self.is_open()
            && last.is_none_or(|(told, (line, _))| told.kind == Kind::NeedsHuman && line.severity == Severity::Warning)
    }

    pub fn has_drift(&self) -> bool {
        self.told.iter().any(|told| told.kind == Kind::Drift)
    }

    /// Those of `topics` that do not have the report yet.
    pub fn untold(&self, notice: &Notice, topics: &[Topic]) -> Vec<Topic> {
        let Some(told) = self.told.iter().find(|told| told.is(notice)) else { return topics.to_vec() };
        let has_it = |topic: &Topic| told.topics.contains(topic) && (notice.is_partial || !told.bare.contains(topic));
        topics.iter().copied().filter(|topic| !has_it(topic)).collect()
    }

    /// Those of `topics` that are to get this report in a storm's digest.
    pub fn in_storm_digest(&self, notice: &Notice, topics: &[Topic]) -> Vec<Topic> {
        let is_latest = self.told.first().is_some_and(|told| told.is(notice));
        let queued = self.queued.iter().filter(|queued| is_latest && queued.why == DigestReason::Storm);
        queued.flat_map(|queued| &queued.topics).copied().filter(|topic| topics.contains(topic)).collect()
    }

    pub fn has_told_anyone(&self, notice: &Notice) -> bool {
        self.told.iter().any(|told| told.is(notice) && !told.topics.is_empty())
    }
}

/// The transitions.
impl Case {
    /// A look found nothing to do now.
    pub fn settle(&mut self, memory: Memory, look_again: Option<Time>, now: Time) {
        self.memory = memory;
        self.due = look_again;
        self.examined = Some(now);
        self.lease = None;
        self.missed_event = false;
        self.is_inherited = false;
        self.open.assume_paged();
    }

    /// Before the report goes out, so that a run that is killed after sending it still leaves its end to be told.
    pub fn expect(&mut self, notice: &Notice, owed: &[Topic]) {
        if notice.opens_incident() {
            self.open.open(&notice.incident);
        }
        if owed.contains(&Topic::Page) {
            self.open.expect_page(notice.audience.team.as_ref());
        }
    }

    /// An OK went to each topic that had an ALARM, but for `left`.
    pub fn record_oks(&mut self, lease: &Lease, left: &[Alarm], now: Time) {
        if self.is_held_by(lease) {
            self.open.clear_alarms(left, now);
        }
    }

    /// A look found something to do. If the run is killed, the case falls due when the lease ends.
    ///
    /// An attempt and a hold are both in `memory`, so a failed state is never both acted on and handed over.
    pub fn claim(&mut self, memory: Memory, lease: &Lease, now: Time) {
        self.settle(memory, Some(lease.until), now);
        self.lease = Some(lease.clone());
    }

    /// The call to continue the rollback has been answered.
    pub fn record_answer(&mut self, lease: &Lease, memory: Memory) {
        if self.is_held_by(lease) {
            self.memory = memory;
        }
    }

    /// The work is over. A run that outlived its lease changes nothing, as the case may be another's by now.
    pub fn release(&mut self, lease: &Lease, delivery: Option<&Delivery>, look_again: Option<Time>, now: Time) {
        if !self.is_held_by(lease) {
            return;
        }
        self.open.expected.clear();
        self.open.add_alarms(delivery.iter().flat_map(|delivery| delivery.alarms.clone()));
        let retry = delivery.and_then(|delivery| self.record_delivery(delivery, now));
        let for_missed_event = self.missed_event.then_some(now);
        let for_ok = self.open.ok_failing_since.map(|since| back_off(since, now));
        self.due = [look_again, retry, for_missed_event, for_ok].into_iter().flatten().min();
        self.lease = None;
    }

    pub fn miss_event(&mut self, now: Time) {
        self.missed_event = true;
        if !self.is_leased(now) {
            self.due = Some(now);
        }
    }

    /// The stack has no incident. With work left that takes two looks, so that one odd answer drops nothing.
    pub fn close(&mut self, now: Time) {
        let look_once_more = self.memory.seen.is_some() && self.due.is_some();
        let mut memory = self.memory.clone();
        memory.note_no_incident();
        self.settle(memory, look_once_more.then_some(now), now);
        self.reminder = None;
    }

    /// The stack is back in line, so the same drift would be news again.
    pub fn forget_drift(&mut self) {
        *self = Self::default();
    }

    pub fn queue_reminder(&mut self, topics: &[Topic], now: Time) {
        self.reminder = Some(Queued { why: DigestReason::Reminder, topics: topics.to_vec(), since: now });
    }

    /// A digest with `line` reached `topics`. If a newer report has been queued meanwhile, that one still waits.
    pub fn record_digest(&mut self, line: &DigestLine, topics: &[Topic]) {
        if self.last_report.as_ref().is_none_or(|(last, _)| last != line) {
            return;
        }
        for queue in [&mut self.queued, &mut self.reminder] {
            queue.take_if(|queued| {
                queued.topics.retain(|topic| !topics.contains(topic));
                queued.topics.is_empty()
            });
        }
    }

    fn is_held_by(&self, lease: &Lease) -> bool {
        self.lease.as_ref().is_some_and(|held| held.owner == lease.owner)
    }

    /// A newer report replaces whatever an older one still had queued, except where it is itself passed over.
    fn record_queued(&mut self, delivery: &Delivery, is_newer: bool, now: Time) {
        let mut queued =
            self.queued.take().unwrap_or(Queued { why: delivery.why_queued, topics: Vec::new(), since: now });
        queued
            .topics
            .retain(|topic| !delivery.sent.contains(topic) && (!is_newer || delivery.passed_over.contains(topic)));
        // A quiet stack that keeps failing must not keep putting its digest off.
        let keeps_its_turn = queued.why == DigestReason::Quiet && delivery.why_queued == DigestReason::Quiet;
        if queued.topics.is_empty() && !keeps_its_turn {
            queued = Queued { why: delivery.why_queued, topics: Vec::new(), since: now };
        }
        add_topics(&mut queued.topics, &delivery.queued);
        self.queued = (!queued.topics.is_empty()).then_some(queued);
    }

    /// Gives when to try again the topics that failed.
    fn record_delivery(&mut self, delivery: &Delivery, now: Time) -> Option<Time> {
        let notice = delivery.notice;
        let earlier = self.told.iter().find(|told| told.is(notice)).cloned();
        if earlier.is_none() {
            self.last_report = None;
            self.reminder = None;
        }
        self.record_queued(delivery, earlier.is_none(), now);
        let first_sent = self.last_report.as_ref().map_or(now, |(_, time)| *time);
        self.last_report = Some((delivery.line.clone(), first_sent));

        let new = Told {
            kind: notice.kind,
            key: notice.key.clone(),
            topics: Vec::new(),
            bare: Vec::new(),
            failing_since: None,
        };
        let mut told = earlier.unwrap_or(new);
        let reached = [&delivery.sent[..], &delivery.queued, &delivery.passed_over].concat();
        if !reached.is_empty() {
            self.open.close(notice);
        }
        add_topics(&mut told.topics, &reached);
        if notice.is_partial {
            add_topics(&mut told.bare, &reached);
            // Once woken is enough.
            told.bare.retain(|&topic| topic != Topic::Page);
        } else {
            told.bare.retain(|topic| !reached.contains(topic));
        }
        told.failing_since = delivery.some_failed.then(|| told.failing_since.unwrap_or(now));
        let retry = told.failing_since.map(|since| back_off(since, now));
        self.told.retain(|other| other.kind != notice.kind || (notice.kind == Kind::Drift && !other.is(notice)));
        self.told.insert(0, told);
        self.told.truncate(DRIFTS_REMEMBERED);
        retry
    }
}

impl Told {
    fn is(&self, notice: &Notice) -> bool {
        self.kind == notice.kind && self.key == notice.key
    }
}
