//! The record of one subject's alerts: what each topic got, what waits for a digest, and what is still open.

use super::{OpenPage, Pages, Plan};
use crate::assess::{Alert, Held, IncidentId, Kind, Severity, back_off};
use crate::model::Time;
use crate::report::{DigestLine, DigestReason, Labels, Topic, TopicSet};

/// Drift can go back and forth between a few sets of properties, and each set is reported once.
const MAX_SENT_ALERTS: usize = 10;
/// Several incidents are open at once only if the stack was never seen healthy between them.
const MAX_OPEN_INCIDENTS: usize = 5;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outbox {
    /// The latest alert of each kind, newest first.
    pub sent: Vec<SentAlert>,
    /// The latest alert as a digest would show it, and when it was first routed.
    pub latest: Option<(DigestLine, Time)>,
    /// The topics that are to get the latest alert in a digest.
    pub queued: Option<Queued>,
    /// The topics that are to get the weekly reminder. It is stored separately, so that an alert which is stuck on one
    /// topic does not delay it.
    pub reminder: Option<Queued>,
    /// The incidents whose readers are waiting to hear how they end, oldest first.
    pub open_incidents: Vec<IncidentId>,
    pub pages: Pages,
    /// The subject was broken under a mute, so it needs another look when the mute ends.
    pub awaits_unmute: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SentAlert {
    pub kind: Kind,
    pub key: String,
    /// The topics that need nothing more: they got it, will get it in a digest, or are never to get it.
    pub handled: TopicSet,
    /// The handled topics that got only a partial alert, and so still need the full one.
    pub partial: TopicSet,
    /// Set while some topic refuses it.
    pub failing_since: Option<Time>,
}

/// The topics whose next digest must name the subject.
#[derive(Clone, Debug, PartialEq)]
pub struct Queued {
    pub reason: DigestReason,
    pub topics: TopicSet,
    pub since: Time,
}

/// The result of one try at delivering an alert.
pub struct Receipt {
    pub alert: Alert,
    pub line: DigestLine,
    pub sent: TopicSet,
    pub queued: TopicSet,
    pub digest_reason: DigestReason,
    pub dropped: TopicSet,
    pub pages: Vec<OpenPage>,
    pub some_failed: bool,
}

impl Receipt {
    pub fn handled(&self) -> TopicSet {
        &(&self.sent | &self.queued) | &self.dropped
    }
}

/// Questions about the record.
impl Outbox {
    /// True if someone is waiting to hear that an incident is over.
    pub fn is_open(&self) -> bool {
        !self.open_incidents.is_empty() || self.pages.any_open()
    }

    /// True if something is still to be sent in a digest, or once an incident or a mute ends.
    pub fn has_follow_up(&self) -> bool {
        self.queued.is_some() || self.is_open() || self.awaits_unmute
    }

    pub fn knows(&self, alert: &Alert) -> bool {
        self.find(alert).is_some()
    }

    /// Returns when the alert was first routed, if it is the latest one.
    pub fn first_routed(&self, alert: &Alert) -> Option<Time> {
        let (_, time) = self.latest.as_ref()?;
        self.is_latest(alert).then_some(*time)
    }

    pub fn has_handled(&self, alert: &Alert, topic: Topic) -> bool {
        let Some(sent) = self.find(alert) else { return false };
        sent.handled.contains(&topic) && (alert.is_partial || !sent.partial.contains(&topic))
    }

    pub fn has_handled_any_topic(&self, alert: &Alert) -> bool {
        self.find(alert).is_some_and(|sent| !sent.handled.is_empty())
    }

    /// True if people have got the alert about this hold, by itself or in a digest that has gone out.
    pub fn has_announced(&self, held: &Held) -> bool {
        let is_about_it = |sent: &SentAlert| sent.kind == Kind::NeedsHuman && sent.key == held.alert_key();
        let Some(position) = self.sent.iter().position(is_about_it) else { return false };
        // The queue belongs to the latest alert.
        let is_queued = |topic| position == 0 && self.queued.as_ref().is_some_and(|it| it.topics.contains(topic));
        // A partial alert does not say that cfn-medic will continue the rollback, so it does not count.
        let SentAlert { handled, partial, .. } = &self.sent[position];
        handled.difference(partial).any(|topic| topic.is_read_by_people() && !is_queued(topic))
    }

    pub fn is_in_storm_digest(&self, alert: &Alert, topic: Topic) -> bool {
        let waits = |queued: &Queued| queued.reason == DigestReason::Storm && queued.topics.contains(&topic);
        self.is_latest(alert) && self.queued.as_ref().is_some_and(waits)
    }

    /// What the topic's next digest must say about the subject. An alert comes before a reminder.
    pub fn queued_for(&self, topic: Topic) -> Option<&Queued> {
        self.queued.iter().chain(&self.reminder).find(|queued| queued.topics.contains(&topic))
    }

    /// Returns the oldest open incident that `next` will not close, which needs a `resolved` report of its own.
    pub fn incident_to_resolve(&self, next: Option<&Alert>) -> Option<IncidentId> {
        if let Some(open) = self.open_incidents.iter().find(|open| next.is_none_or(|next| !closes(next, open))) {
            return Some(open.clone());
        }
        // An incident closes once any topic has its `resolved` report, so another topic may still lack the last one.
        match (next, self.sent.first()) {
            (None, Some(last)) if last.kind == Kind::Resolved => Some(IncidentId(last.key.clone())),
            _ => None,
        }
    }

    /// True if no incident is open, and the last alert, if there was any, was a `needs-human` warning.
    pub fn next_could_be_a_repeat(&self) -> bool {
        let last = self.sent.first().zip(self.latest.as_ref());
        !self.is_open()
            && last.is_none_or(|(sent, (line, _))| sent.kind == Kind::NeedsHuman && line.severity == Severity::Warning)
    }

    pub fn has_reported_drift(&self) -> bool {
        self.sent.iter().any(|sent| sent.kind == Kind::Drift)
    }

    fn find(&self, alert: &Alert) -> Option<&SentAlert> {
        self.sent.iter().find(|sent| sent.is(alert))
    }

    fn is_latest(&self, alert: &Alert) -> bool {
        self.sent.first().is_some_and(|sent| sent.is(alert))
    }
}

/// Changes to the record.
impl Outbox {
    /// Call this before the plan is carried out. If the function is then killed, a later run still sends the `resolved`
    /// report and the OK.
    pub fn prepare(&mut self, plan: &Plan) {
        self.awaits_unmute = plan.awaits_unmute;
        self.pages.add(plan.unrecorded_pages.iter().cloned());
        let Some(outgoing) = &plan.outgoing else { return };
        if outgoing.alert.opens_incident() {
            self.open(&outgoing.alert.incident);
        }
        if outgoing.will_page() {
            self.pages.expected = OpenPage::unconfirmed(&Labels::of(&outgoing.alert, outgoing.audience.team.clone()));
        }
    }

    /// Returns when to retry the topics that failed, if any did.
    pub fn record(&mut self, receipt: &Receipt, now: Time) -> Option<Time> {
        let (alert, handled) = (&receipt.alert, receipt.handled());
        if !self.is_latest(alert) {
            self.forget_queued_topics();
        }
        let earlier = self.find(alert).cloned();
        if earlier.is_none() {
            self.latest = None;
            self.reminder = None;
        }
        self.record_queued(receipt, earlier.is_none(), now);
        match &mut self.latest {
            // A retry that could read less must not take anything out of the digest's line.
            Some(_) if alert.is_partial => {}
            Some((line, _)) => line.clone_from(&receipt.line),
            None => self.latest = Some((receipt.line.clone(), now)),
        }
        self.pages.add(receipt.pages.iter().cloned());
        if !handled.is_empty() {
            self.open_incidents.retain(|open| !closes(alert, open));
        }

        let mut sent = earlier.unwrap_or_else(|| SentAlert::new(alert));
        sent.handled.extend(&handled);
        if alert.is_partial {
            sent.partial.extend(&handled);
            // Do not page again when the full alert follows the partial one.
            sent.partial.remove(&Topic::Page);
        } else {
            sent.partial = &sent.partial - &handled;
        }
        sent.failing_since = if receipt.some_failed { sent.failing_since.or(Some(now)) } else { None };
        let retry = sent.failing_since.map(|since| back_off(since, now));
        self.sent.retain(|other| other.kind != alert.kind || (alert.kind == Kind::Drift && !other.is(alert)));
        self.sent.insert(0, sent);
        self.sent.truncate(MAX_SENT_ALERTS);
        retry
    }

    pub fn queue_reminder(&mut self, topics: &TopicSet, now: Time) {
        self.reminder = Some(Queued { reason: DigestReason::Reminder, topics: topics.clone(), since: now });
    }

    /// A digest with `line` reached `topics`. If a newer alert has been queued meanwhile, that one still waits.
    pub fn record_digest(&mut self, line: &DigestLine, topics: &TopicSet) {
        if self.latest.as_ref().is_none_or(|(latest, _)| latest != line) {
            return;
        }
        for queue in [&mut self.queued, &mut self.reminder] {
            if let Some(queued) = queue {
                queued.topics = &queued.topics - topics;
            }
            queue.take_if(|queued| queued.topics.is_empty());
        }
    }

    fn open(&mut self, incident: &IncidentId) {
        if !self.open_incidents.contains(incident) && self.open_incidents.len() < MAX_OPEN_INCIDENTS {
            self.open_incidents.push(incident.clone());
            // If the incident was wrongly reported as resolved, its real end must be reported again.
            self.sent.retain(|sent| sent.kind != Kind::Resolved || sent.key != incident.0);
        }
    }

    /// Call this before another alert replaces the latest one. A digest names only the latest alert, so the queued
    /// topics will never get the replaced one. They must get it if it comes back, as drift can.
    fn forget_queued_topics(&mut self) {
        if let (Some(replaced), Some(queued)) = (self.sent.first_mut(), &self.queued) {
            replaced.handled = &replaced.handled - &queued.topics;
        }
    }

    /// A new alert takes the place of an older one in the digest, except on the topics for which the new one is dropped.
    fn record_queued(&mut self, receipt: &Receipt, is_new_alert: bool, now: Time) {
        let fresh = Queued { reason: receipt.digest_reason, topics: TopicSet::new(), since: now };
        let mut queued = self.queued.take().unwrap_or_else(|| fresh.clone());
        queued.topics = &queued.topics - &receipt.sent;
        if is_new_alert {
            queued.topics = &queued.topics & &receipt.dropped;
        }
        // A quiet stack that keeps failing must not keep putting its digest off.
        let keeps_its_time = queued.reason == DigestReason::Quiet && fresh.reason == DigestReason::Quiet;
        if queued.topics.is_empty() && !keeps_its_time {
            queued = fresh;
        }
        queued.topics.extend(&receipt.queued);
        if !queued.topics.is_empty() {
            self.queued = Some(queued);
        }
    }
}

impl SentAlert {
    fn new(alert: &Alert) -> Self {
        let (handled, partial) = Default::default();
        Self { kind: alert.kind, key: alert.key.clone(), handled, partial, failing_since: None }
    }

    fn is(&self, alert: &Alert) -> bool {
        self.kind == alert.kind && self.key == alert.key
    }
}

fn closes(alert: &Alert, open: &IncidentId) -> bool {
    alert.closes_incident && alert.incident == *open
}
