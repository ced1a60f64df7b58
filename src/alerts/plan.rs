//! Chooses what to send after one look at a subject: its alert, the end of an earlier incident, or nothing.

use super::{Audience, Destinations, OpenPage, Outbox, Outgoing};
use crate::assess::{Alert, MAX_CLOCK_SKEW};
use crate::model::{Status, Time};
use crate::report::{Labels, Topic};

/// What one look at a subject found, as far as alerts go.
#[derive(Clone, Debug, Default)]
pub struct Condition {
    pub alert: Option<Alert>,
    /// True for a stack that is known to accept deployments again, or to be deleted.
    pub is_resolved: bool,
    /// True if something is wrong now, so that the end of a mute calls for another look.
    pub is_broken: bool,
    pub past_failure: Option<PastFailure>,
}

/// A failed rollback that the stack has since left. If the ledger was down at the time, a pager may have an ALARM about
/// it that the outbox does not know of.
#[derive(Clone, Debug)]
pub struct PastFailure {
    /// `None` if the case was damaged, so that the record of any page is lost.
    pub time: Option<Time>,
    pub labels: Labels,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub outgoing: Option<Outgoing>,
    pub purpose: Purpose,
    /// The pages that may have been sent while the ledger was down. A needless OK does no harm, so these get one.
    pub unrecorded_pages: Vec<OpenPage>,
    pub clears_pages: bool,
    pub awaits_unmute: bool,
}

/// Which alert a plan is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The alert that the subject's condition calls for, if there is one.
    CurrentAlert,
    /// A `resolved` report, for an incident that no other alert closes.
    Resolve,
    /// A `resolved` report for an earlier incident. The current alert must follow it, in another round.
    ResolveFirst,
}

impl Plan {
    pub fn new(
        condition: &Condition,
        audience: &Audience,
        outbox: &Outbox,
        destinations: &Destinations,
        now: Time,
    ) -> Self {
        let outgoing = |alert: Alert| Outgoing::new(alert, audience.clone(), outbox, destinations, now);
        let could_page = destinations.configured.contains(&Topic::Page) && !audience.is_quiet;
        let unrecorded_pages = match &condition.past_failure {
            Some(failure) if could_page && !failure.was_recorded_in(outbox) => OpenPage::unconfirmed(&failure.labels),
            _ => Vec::new(),
        };
        let mut plan = Self {
            outgoing: condition.alert.clone().map(outgoing),
            purpose: Purpose::CurrentAlert,
            clears_pages: condition.is_resolved && (outbox.pages.any_open() || !unrecorded_pages.is_empty()),
            unrecorded_pages,
            awaits_unmute: audience.is_muted && condition.is_broken,
        };
        // People must hear that an earlier incident is over before they hear of a later one.
        let unsent = if plan.has_alert_to_deliver() { condition.alert.as_ref() } else { None };
        if condition.is_resolved
            && let Some(incident) = outbox.incident_to_resolve(unsent)
        {
            let resolved = outgoing(Alert::resolved(incident));
            if resolved.has_work() || !outbox.open_incidents.is_empty() {
                plan.outgoing = Some(resolved);
                plan.purpose = if unsent.is_some() { Purpose::ResolveFirst } else { Purpose::Resolve };
            }
        }
        plan
    }

    pub fn has_alert_to_deliver(&self) -> bool {
        self.outgoing.as_ref().is_some_and(Outgoing::has_work)
    }

    pub fn has_work(&self) -> bool {
        self.has_alert_to_deliver() || self.purpose != Purpose::CurrentAlert || self.clears_pages
    }
}

impl PastFailure {
    /// True if an alert has been recorded since the failure. The ledger was working then, so it recorded any page too.
    fn was_recorded_in(&self, outbox: &Outbox) -> bool {
        let (Some(failed), Some((line, alerted))) = (self.time, &outbox.latest) else { return false };
        // A delete is an incident of its own, and a look at it does not see the failed rollback before it.
        let is_about_a_delete = matches!(line.status.of_stack(), Some(Status::DeleteInProgress | Status::DeleteFailed));
        *alerted + MAX_CLOCK_SKEW >= failed && !is_about_a_delete
    }
}

/// True if anything would have to be sent if the stack turned out to be healthy.
pub fn needs_resolved_or_ok(outbox: &Outbox, destinations: &Destinations, now: Time) -> bool {
    let healthy = Condition { is_resolved: true, ..Condition::default() };
    Plan::new(&healthy, &Audience::default(), outbox, destinations, now).has_work()
}
