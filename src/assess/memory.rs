//! What the ledger remembers about a stack from one look to the next, and every change that can be made to that memory.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use super::{Attempt, Hold, Inputs, MAX_ATTEMPTS, Policy, TrackedIncident};
use crate::diagnosis::Diagnosis;
use crate::model::{AnnouncedStack, Stack, StackId, State, Status, Team, Time};
use crate::services::Probe;
use crate::text::Masked;

/// Our clock and CloudFormation's can differ by this much.
pub const MAX_CLOCK_SKEW: TimeDelta = TimeDelta::seconds(5);
/// An EventBridge event that is older than this says little about the stack's current state. This is long enough to
/// cover Lambda's retries.
const MAX_EVENT_AGE: TimeDelta = TimeDelta::minutes(15);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    /// The state in which the stack was last seen. It is `None` for a stack with no incident.
    pub seen: Option<Seen>,
    pub incident: Option<TrackedIncident>,
    /// When the stack, in its current state, first could not be read in full.
    pub unreadable_since: Option<Time>,
    /// cfn-medic's attempts in this incident, newest first.
    pub attempts: Vec<Attempt>,
    pub held: Option<Held>,
    pub not_yet: Option<NotYet>,
    /// When an ECS service that blocks the rollback was first seen to be down in this incident.
    pub outage: Option<Time>,
    /// The stack's team when it was last described. Reports use this when the stack cannot be described.
    pub team: Option<Team>,
    /// The root stack, if this stack is nested. Its alerts are muted, quiet or ignored if the root stack's are.
    pub root: Option<StackId>,
    /// True for a StackSet's operation that has not been read yet, and that no event has called failed.
    pub may_have_succeeded: bool,
    /// True from when the stack's ledger item is found damaged until the stack has been assessed. Any earlier hold was
    /// lost with the item.
    pub was_lost: bool,
}

/// The probes that have answered "not ready yet" since one failure of the stack.
#[derive(Clone, Debug, PartialEq)]
pub struct NotYet {
    /// The id of the stack event that reported the failure.
    pub event: String,
    /// The `Probe::key` of each of those probes.
    pub probes: BTreeSet<String>,
}

/// The state of a stack at the last look.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub state: State,
    /// The latest time at which the stack is known to have been in this state.
    pub at: Time,
    /// The time of the EventBridge event that announced this state, if the stack could not be described.
    pub announced: Option<Time>,
    pub was_fully_read: bool,
}

/// A failure that cfn-medic did not continue, and handed to a person.
#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    pub hold: Hold,
    /// The id of the stack event that reported the failure, if the events could be read.
    pub event: Option<String>,
    pub state: State,
    pub at: Time,
    /// CloudFormation's error message, if it refused the call to continue.
    pub refusal: Option<Masked>,
    /// When cfn-medic stops, or stopped, watching for a fix. It is `None` if there was never a watch.
    pub watched_until: Option<Time>,
}

impl Held {
    /// Returns the key of the alert that hands this failure to a person.
    pub fn alert_key(&self) -> String {
        self.event.clone().unwrap_or_else(|| self.at.to_rfc3339())
    }
}

impl Memory {
    /// True if the stack refused deployments when it was last seen.
    pub fn was_broken(&self) -> bool {
        self.seen.as_ref().is_some_and(|seen| seen.state.status.refuses_deployment())
    }

    /// True if an EventBridge event is recent enough to be used when the stack cannot be described.
    pub fn can_trust_event(&self, event: &AnnouncedStack, now: Time) -> bool {
        let Some(time) = event.time else { return true };
        now - time < MAX_EVENT_AGE && self.seen.as_ref().is_none_or(|seen| time > seen.at)
    }

    /// Returns the hold that an earlier look recorded, if the stack is still in the same failure.
    pub fn hold_on(&self, stack: &Stack, diagnosis: &Diagnosis) -> Option<&Held> {
        let held = self.held.as_ref()?;
        let covers = if let (Some(event), Some(reached)) = (&held.event, &diagnosis.reached) {
            *event == reached.id
        } else {
            let announced = self.seen.as_ref().and_then(|seen| seen.announced);
            let failed =
                diagnosis.reached.as_ref().map_or(stack.state().began.max(announced), |reached| Some(reached.time));
            // An event or a listing can show less than an earlier look did, so compare what that look saw too.
            let has_moved_on = stack.state().has_changed_from(&held.state)
                || self.seen.as_ref().is_some_and(|seen| seen.state.has_changed_from(&held.state));
            !has_moved_on && failed.is_none_or(|failed| failed <= held.at + MAX_CLOCK_SKEW)
        };
        covers.then_some(held)
    }

    /// Records one look at the stack, and forgets whatever belonged to an earlier state or an earlier incident.
    pub(super) fn observe(&mut self, stack: &Stack, diagnosis: &Diagnosis, now: Time) {
        let state = stack.state();
        let announced = match stack {
            Stack::Announced(event) => event.time,
            Stack::Described(_) | Stack::Listed(_) | Stack::Saved(_) | Stack::Logged(_) => None,
        };
        let began_since = |seen: &Seen| state.began.is_some_and(|began| began > seen.at + MAX_CLOCK_SKEW);
        let is_new = |seen: &Seen| announced.is_some() || state.has_changed_from(&seen.state) || began_since(seen);
        if self.seen.as_ref().is_none_or(is_new) {
            self.seen = None;
            self.unreadable_since = None;
        }
        let at = announced.unwrap_or(now);
        let seen = self.seen.get_or_insert(Seen { state: state.clone(), at, announced, was_fully_read: false });
        if !matches!(stack, Stack::Announced(_)) {
            seen.at = now;
            seen.state.fill_in_from(&state);
        }
        if diagnosis.may_be_partial() {
            self.unreadable_since.get_or_insert(now);
        } else {
            seen.was_fully_read = true;
            self.unreadable_since = None;
        }
        if let Some(opened) = &diagnosis.opened {
            self.attempts.retain(|attempt| attempt.at + MAX_CLOCK_SKEW >= opened.time);
            self.held.take_if(|held| held.at + MAX_CLOCK_SKEW < opened.time);
            self.outage.take_if(|since| *since + MAX_CLOCK_SKEW < opened.time);
        }
    }

    /// Records that the stack could not be described and that no other source can be trusted. Returns when that was
    /// first so.
    pub fn note_unreadable(&mut self, now: Time) -> Time {
        *self.unreadable_since.get_or_insert(now)
    }

    /// Records that the stack has no incident. The hold and the attempts are kept until the next incident, in case
    /// AWS's answer was wrong.
    pub fn note_no_incident(&mut self) {
        self.was_lost = false;
        self.seen = None;
        self.unreadable_since = None;
    }

    /// Records the stack's team and root stack, which decide who gets its alerts.
    pub fn note_audience(&mut self, stack: &Stack, policy: &Policy) {
        if let Some(root) = stack.nested_in() {
            self.root = Some(root.clone());
        }
        if let Some(stack) = stack.described() {
            self.team = policy.team_of(&stack.tags);
        }
    }

    pub(super) fn note_attempt(&mut self, attempt: Attempt) {
        self.attempts.retain(|earlier| earlier.answers != attempt.answers);
        self.attempts.insert(0, attempt);
        self.attempts.truncate(MAX_ATTEMPTS);
    }

    /// Records that the stack has moved to `status`, so that it is not reported as still failed if it cannot be read
    /// afterwards.
    pub fn note_status(&mut self, status: Status, now: Time) {
        if self.seen.as_ref().is_none_or(|seen| seen.state.status != status) {
            self.unreadable_since = None;
        }
        self.seen = Some(Seen { state: State::of(status), at: now, announced: None, was_fully_read: false });
    }

    /// Records that the stack's current failure is left to a person.
    pub(super) fn hand_over(&mut self, hold: Hold, watched_until: Option<Time>, inputs: &Inputs) {
        let &Inputs { stack, diagnosis, now, .. } = inputs;
        let event = diagnosis.reached.as_ref().map(|reached| reached.id.clone());
        self.held = Some(Held { hold, event, state: stack.state(), at: now, refusal: None, watched_until });
    }

    /// Records that CloudFormation refused the call to continue. This replaces any hold that was being watched, and
    /// ends its watch.
    pub(super) fn note_refusal(&mut self, message: Masked, inputs: &Inputs) {
        let watch_ended = self.hold_on(inputs.stack, inputs.diagnosis).map(|_| inputs.now);
        self.hand_over(Hold::CallRefused, watch_ended, inputs);
        if let Some(held) = &mut self.held {
            held.refusal = Some(message);
        }
    }

    /// Ends the watch for a fix. The watch does not resume, even if the reason for ending it goes away.
    pub(super) fn stop_watching(&mut self, now: Time) {
        if let Some(held) = &mut self.held {
            held.watched_until = held.watched_until.map(|until| until.min(now));
        }
    }

    /// Remembers which probes have answered "not ready yet" since the stack's current failure.
    pub(super) fn note_probes(&mut self, inputs: &Inputs) {
        let Some(failure) = &inputs.diagnosis.reached else { return };
        let not_yet = inputs.probes.iter().filter(|(_, answer)| answer.is_not_yet());
        let mut probes: BTreeSet<String> = not_yet.map(|(probe, _)| probe.key()).collect();
        if let Some(earlier) = self.not_yet.take_if(|earlier| earlier.event == failure.id) {
            probes.extend(earlier.probes);
        }
        if !probes.is_empty() {
            self.not_yet = Some(NotYet { event: failure.id.clone(), probes });
        }
    }

    pub(super) fn said_not_yet(&self, probe: &Probe, diagnosis: &Diagnosis) -> bool {
        let (Some(not_yet), Some(failure)) = (&self.not_yet, &diagnosis.reached) else { return false };
        not_yet.event == failure.id && not_yet.probes.contains(&probe.key())
    }

    pub(super) fn note_outage(&mut self, now: Time) {
        self.outage.get_or_insert(now);
    }
}
