//! `AfterFix=act`: a rollback that was handed to a person is continued once each blocker's fix has been seen.

use chrono::TimeDelta;

use super::decision::holds;
use super::readiness::{BlockerState, answer, denied_to_role, not_before};
use super::{Attempts, Caller, Held, Hold, Inputs, Memory, Mode, minutes, remediation};
use crate::diagnosis::Failure;
use crate::model::Time;
use crate::services::{Probe, Readiness, cannot_settle};
use crate::text::Masked;

/// Most fixes come while the person is still at it.
const CLOSELY_FOR: TimeDelta = TimeDelta::hours(2);
const LATER_EVERY: TimeDelta = TimeDelta::minutes(15);

/// What must be seen of one blocker.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fix {
    /// An action that IAM's simulator denied to the stack's role.
    Granted(Masked),
    /// A resource whose service said not yet.
    Settled(Masked),
    TimePassed(Time),
    /// It is transient, and needs only what any retry would wait for.
    Waited,
}

/// What is being watched for, and until when.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watch {
    pub fixes: Vec<Fix>,
    pub until: Time,
}

fn is_watchable(hold: Hold) -> bool {
    matches!(hold, Hold::NotTransient | Hold::ServiceUnsteady)
}

/// For a state that is being handed over now: when watching it would end, if it can be watched.
pub fn begins(inputs: &Inputs, memory: &Memory, attempts: Attempts) -> Option<Time> {
    let can_remember = !matches!(inputs.caller, Caller::FunctionWithoutLedger);
    if inputs.policy.after_fix != Mode::Act
        || !can_remember
        || !holds(inputs, memory, attempts).into_iter().all(is_watchable)
    {
        return None;
    }
    let until = inputs.now + minutes(remediation().watch_minutes);
    let fixes = fixes(inputs, memory)?;
    let comes_too_late = |fix: &Fix| matches!(fix, Fix::TimePassed(time) if *time >= until);
    (!fixes.is_empty() && !fixes.iter().any(comes_too_late)).then_some(until)
}

impl Watch {
    /// `None` once the time is up, the setting is off, or any other hold applies.
    pub(super) fn of(held: &Held, inputs: &Inputs, memory: &Memory, attempts: Attempts) -> Option<Self> {
        let until = held.watched_until.filter(|&until| inputs.now < until)?;
        // A history that cannot be read just now only keeps it from acting.
        let allows_watching = |hold: Hold| is_watchable(hold) || matches!(hold, Hold::Stale | Hold::IncompleteHistory);
        let may_go_on = inputs.policy.after_fix == Mode::Act
            && is_watchable(held.hold)
            && holds(inputs, memory, attempts).into_iter().all(allows_watching);
        may_go_on.then(|| Self { fixes: fixes(inputs, memory).unwrap_or_default(), until })
    }

    pub(super) fn look_again(held: &Held, now: Time) -> Time {
        if now - held.at < CLOSELY_FOR { now } else { now + LATER_EVERY }
    }
}

/// Whether every blocker's fix has been seen, and no hold but the one that was watched stands in the way.
pub fn is_over(held: &Held, inputs: &Inputs, memory: &Memory, attempts: Attempts) -> bool {
    let Some(reached) = &inputs.diagnosis.reached else { return false };
    let is_seen = |blocker: &Failure| match fix(blocker, inputs, memory) {
        None => false,
        Some(Fix::Granted(_)) => denied_to_role(blocker, inputs)
            .is_some_and(|right| answer(&Probe::Permission(right), inputs, memory) == Readiness::Ready),
        Some(Fix::TimePassed(time)) if !blocker.is_transient() => inputs.now >= time,
        Some(Fix::Settled(_) | Fix::TimePassed(_) | Fix::Waited) => {
            let state = BlockerState::of(blocker, inputs, memory);
            state.allows_retry()
                && not_before(blocker, state, attempts, reached.time).is_none_or(|time| inputs.now >= time)
        }
    };
    Watch::of(held, inputs, memory, attempts).is_some_and(|watch| !watch.fixes.is_empty())
        // People must have heard that cfn-medic would take the stack back, or they could collide with it.
        && matches!(inputs.caller, Caller::Function { has_announced_hold: true, .. })
        && inputs.pauses.is_some()
        && !holds(inputs, memory, attempts).contains(&Hold::IncompleteHistory)
        && inputs.diagnosis.blockers.iter().all(is_seen)
}

/// The ones worth naming. `None` if some blocker has no fix that can be observed.
fn fixes(inputs: &Inputs, memory: &Memory) -> Option<Vec<Fix>> {
    let mut fixes: Vec<Fix> =
        inputs.diagnosis.blockers.iter().map(|blocker| fix(blocker, inputs, memory)).collect::<Option<_>>()?;
    fixes.retain(|fix| *fix != Fix::Waited);
    fixes.sort();
    fixes.dedup();
    Some(fixes)
}

fn fix(blocker: &Failure, inputs: &Inputs, memory: &Memory) -> Option<Fix> {
    let said_not_yet = |probe: &Probe| memory.said_not_yet(probe, inputs.diagnosis);
    if let Some(right) = denied_to_role(blocker, inputs) {
        // If the simulator allowed it all along, something else denies it, and its answer shows nothing.
        let action = right.action.clone();
        return said_not_yet(&Probe::Permission(right)).then_some(Fix::Granted(action));
    }
    let stated = blocker.stated_time().map(Fix::TimePassed);
    if !blocker.is_transient() {
        stated
    } else if !cannot_settle(blocker) && Probe::of(blocker).is_some_and(|probe| said_not_yet(&probe)) {
        Some(Fix::Settled(blocker.resource.logical_id.clone()))
    } else if BlockerState::of(blocker, inputs, memory).allows_retry() {
        stated.or(Some(Fix::Waited))
    } else {
        None
    }
}
