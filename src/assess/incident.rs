//! Gives all the reports about one incident the same id, even those sent before its events could be read.

use super::memory::MAX_CLOCK_SKEW;
use super::{Caller, Inputs, Memory};
use crate::model::{OperationId, Stack, StackId, Time, stable_hash};

/// The `incident` field of a report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IncidentId(pub String);

impl IncidentId {
    /// `opening_event` is the id of the stack event that began the incident.
    pub fn of(stack: &StackId, opening_event: Option<&str>) -> Self {
        Self(stable_hash(&format!("{} {}", stack.arn(), opening_event.unwrap_or_default())))
    }

    pub fn of_operation(operation: &OperationId) -> Self {
        Self::of(operation.set(), Some(operation.id()))
    }
}

/// The incident that the last look at a stack saw.
#[derive(Clone, Debug, PartialEq)]
pub struct TrackedIncident {
    pub id: IncidentId,
    /// `None` until the event that began the incident has been read.
    pub opening_event: Option<String>,
    pub first_seen: Time,
}

impl TrackedIncident {
    /// Returns the incident that this look sees. `earlier` is what the ledger remembered before it.
    pub(super) fn of(inputs: &Inputs, earlier: &Memory) -> Self {
        let &Inputs { stack, diagnosis, now, .. } = inputs;
        // Events that lag behind the status can still end with the previous incident.
        let opened = if diagnosis.reached.is_some() { diagnosis.opened.as_ref() } else { None };
        let is_same = |tracked: &&Self| match (opened, &tracked.opening_event) {
            (Some(opened), Some(known)) => opened.id == *known,
            (Some(opened), None) => opened.time <= tracked.first_seen + MAX_CLOCK_SKEW,
            (None, _) => {
                let state = stack.state();
                // An event is trusted only if it is later than the last look, so it announces a change.
                let is_new_event = matches!(stack, Stack::Announced(event) if event.time.is_some());
                let is_same_state = earlier.seen.as_ref().is_some_and(|seen| !state.has_changed_from(&seen.state));
                let is_unchanged = is_same_state && !is_new_event;
                let has_begun_anew = state.began.is_some_and(|began| began > tracked.first_seen + MAX_CLOCK_SKEW);
                (earlier.was_broken() || is_unchanged) && !has_begun_anew
            }
        };
        let opening_event = opened.map(|opened| opened.id.clone());
        if let Some(tracked) = earlier.incident.as_ref().filter(is_same) {
            return Self { opening_event: opening_event.or(tracked.opening_event.clone()), ..tracked.clone() };
        }
        let id = if opening_event.is_some() || matches!(inputs.caller, Caller::CommandLine) {
            IncidentId::of(stack.id(), opening_event.as_deref())
        } else {
            // The time keeps this incident apart from others of the same stack that could not be read either.
            IncidentId::of(stack.id(), Some(&now.to_rfc3339()))
        };
        Self { id, opening_event, first_seen: now }
    }
}
