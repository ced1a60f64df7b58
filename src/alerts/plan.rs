//! Chooses what to send after one look at a subject: its alert, the end of an earlier incident, or nothing.

use super::{Audience, Destinations, Outbox, Outgoing};
use crate::assess::Alert;
use crate::model::Time;

#[derive(Clone, Debug)]
pub struct Plan {
    pub outgoing: Option<Outgoing>,
    /// True if `outgoing` is a `resolved` report that the outbox calls for, in place of the subject's own alert.
    pub resolves_an_incident: bool,
    /// True if the subject's own alert is still to be sent afterwards.
    pub puts_off_own_alert: bool,
    pub clears_pages: bool,
    pub is_muted: bool,
}

impl Plan {
    /// `is_resolved` means that the subject is a stack that accepts deployments again, or is deleted.
    pub fn new(
        alert: Option<&Alert>,
        is_resolved: bool,
        audience: &Audience,
        outbox: &Outbox,
        destinations: &Destinations,
        now: Time,
    ) -> Self {
        let outgoing = |alert: Alert| Outgoing::new(alert, audience.clone(), outbox, destinations, now);
        let own = alert.cloned().map(outgoing);
        let unsent = own.as_ref().filter(|own| own.has_work()).map(|own| &own.alert);
        let (clears_pages, is_muted) = (is_resolved && outbox.pages.any_open(), audience.is_muted);
        // People must hear that an earlier incident is over before they hear of a later one.
        if is_resolved && let Some(incident) = outbox.incident_to_resolve(unsent) {
            let resolved = outgoing(Alert::resolved(incident));
            if resolved.has_work() || !outbox.open_incidents.is_empty() {
                let puts_off_own_alert = unsent.is_some();
                return Self {
                    outgoing: Some(resolved),
                    resolves_an_incident: true,
                    puts_off_own_alert,
                    clears_pages,
                    is_muted,
                };
            }
        }
        Self { outgoing: own, resolves_an_incident: false, puts_off_own_alert: false, clears_pages, is_muted }
    }

    pub fn has_alert_to_deliver(&self) -> bool {
        self.outgoing.as_ref().is_some_and(Outgoing::has_work)
    }

    pub fn has_work(&self) -> bool {
        self.has_alert_to_deliver() || self.resolves_an_incident || self.clears_pages
    }
}

/// True if anything would have to be sent if the stack turned out to be healthy.
pub fn awaits_closing(outbox: &Outbox, destinations: &Destinations, now: Time) -> bool {
    Plan::new(None, true, &Audience::default(), outbox, destinations, now).has_work()
}
