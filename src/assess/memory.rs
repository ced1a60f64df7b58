//! What is remembered of a stack from one look to the next, and each way in which that changes.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use super::{Attempt, Hold, Inputs, MAX_ATTEMPTS, Policy, TrackedIncident};
use crate::diagnosis::Diagnosis;
use crate::model::{AnnouncedStack, Stack, StackId, State, Status, Team, Time};
use crate::services::Probe;
use crate::text::Masked;

/// Our clock and CloudFormation's can differ by this much.
pub const SKEW: TimeDelta = TimeDelta::seconds(5);
/// Outlasts Lambda's retries. An event that is older says little about how the stack stands now.
const FRESH: TimeDelta = TimeDelta::minutes(15);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    /// `None` for a stack with no incident.
    pub seen: Option<Seen>,
    pub incident: Option<TrackedIncident>,
    /// Since when the stack, in the state that was seen, could not be read whole.
    pub unreadable_since: Option<Time>,
    /// This incident's, newest first.
    pub attempts: Vec<Attempt>,
    pub held: Option<Held>,
    pub not_yet: Option<NotYet>,
    /// When a blocking service was first seen down in this incident.
    pub outage: Option<Time>,
    /// As of the last description, for the reports that have none to go on.
    pub team: Option<Team>,
    /// Set for a nested stack, whose alerts are muted, quiet or ignored if its root's are.
    pub root: Option<StackId>,
    /// True for a StackSet's operation that has not been read yet, and that no event has called failed.
    pub may_have_succeeded: bool,
    /// True from when the case is found damaged until the stack has been assessed. Any earlier hold is forgotten.
    pub was_lost: bool,
}

/// The probes that have said not yet about one failed state.
#[derive(Clone, Debug, PartialEq)]
pub struct NotYet {
    /// The id of the stack event that reported the failure.
    pub event: String,
    /// Their keys.
    pub probes: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub state: State,
    /// The latest time at which the stack is known to have been in this state.
    pub at: Time,
    /// The time of the event that announced this state, if that was all there was to go on.
    pub announced: Option<Time>,
    pub was_fully_read: bool,
}

/// A failed state that was handed to a person.
#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    pub hold: Hold,
    /// The id of the stack event that reported the failure, if the events could be read.
    pub event: Option<String>,
    pub state: State,
    pub at: Time,
    /// CloudFormation's words, when it refused our call.
    pub refusal: Option<Masked>,
    /// Set if its fix is, or was, watched for.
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

    /// Whether an event may stand in for a description that could not be had.
    pub fn believes(&self, event: &AnnouncedStack, now: Time) -> bool {
        let Some(time) = event.time else { return true };
        now - time < FRESH && self.seen.as_ref().is_none_or(|seen| time > seen.at)
    }

    /// The hold that an earlier look put on this same failed state.
    pub fn hold_on(&self, stack: &Stack, diagnosis: &Diagnosis) -> Option<&Held> {
        let held = self.held.as_ref()?;
        let covers = if let (Some(event), Some(reached)) = (&held.event, &diagnosis.reached) {
            *event == reached.id
        } else {
            let announced = self.seen.as_ref().and_then(|seen| seen.announced);
            let failed =
                diagnosis.reached.as_ref().map_or(stack.state().began.max(announced), |reached| Some(reached.time));
            // A stand-in for a description can show less than an earlier look did.
            let has_moved_on = stack.state().has_changed_from(&held.state)
                || self.seen.as_ref().is_some_and(|seen| seen.state.has_changed_from(&held.state));
            !has_moved_on && failed.is_none_or(|failed| failed <= held.at + SKEW)
        };
        covers.then_some(held)
    }

    /// Takes in one look. What belonged to an earlier state, or to an earlier incident, ends here.
    pub(super) fn observe(&mut self, stack: &Stack, diagnosis: &Diagnosis, now: Time) {
        let state = stack.state();
        let announced = match stack {
            Stack::Announced(event) => event.time,
            Stack::Described(_) | Stack::Listed(_) | Stack::Saved(_) | Stack::Logged(_) => None,
        };
        let began_since = |seen: &Seen| state.began.is_some_and(|began| began > seen.at + SKEW);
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
            self.attempts.retain(|attempt| attempt.at + SKEW >= opened.time);
            self.held.take_if(|held| held.at + SKEW < opened.time);
            self.outage.take_if(|since| *since + SKEW < opened.time);
        }
    }

    /// The stack could not be described, and nothing else that is known of it can be trusted.
    pub fn note_unreadable(&mut self, now: Time) -> Time {
        *self.unreadable_since.get_or_insert(now)
    }

    /// The hold and the attempts stay until the next incident, in case the answer that ended this one was wrong.
    pub fn note_no_incident(&mut self) {
        self.was_lost = false;
        self.seen = None;
        self.unreadable_since = None;
    }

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

    /// It has moved on, so if it cannot be read after this, it must not be reported as still failed.
    pub fn note_status(&mut self, status: Status, now: Time) {
        if self.seen.as_ref().is_none_or(|seen| seen.state.status != status) {
            self.unreadable_since = None;
        }
        self.seen = Some(Seen { state: State::of(status), at: now, announced: None, was_fully_read: false });
    }

    pub(super) fn hand_over(&mut self, hold: Hold, watched_until: Option<Time>, inputs: &Inputs) {
        let &Inputs { stack, diagnosis, now, .. } = inputs;
        let event = diagnosis.reached.as_ref().map(|reached| reached.id.clone());
        self.held = Some(Held { hold, event, state: stack.state(), at: now, refusal: None, watched_until });
    }

    /// A refusal also replaces a hold that was being watched.
    pub(super) fn note_refusal(&mut self, words: Masked, inputs: &Inputs) {
        let watch_ended = self.hold_on(inputs.stack, inputs.diagnosis).map(|_| inputs.now);
        self.hand_over(Hold::CallRefused, watch_ended, inputs);
        if let Some(held) = &mut self.held {
            held.refusal = Some(words);
        }
    }

    /// For good, even if what stopped it is undone.
    pub(super) fn stop_watching(&mut self, now: Time) {
        if let Some(held) = &mut self.held {
            held.watched_until = held.watched_until.map(|until| until.min(now));
        }
    }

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
