//! With `AfterFix=act`, cfn-medic watches a rollback that it handed to a person, and continues it once it has seen a
//! fix for every blocker.

use chrono::TimeDelta;

use super::decision::holds;
use super::readiness::{BlockerState, answer, denied_to_role, not_before};
use super::{Attempts, Caller, Held, Hold, Inputs, Memory, Mode, minutes, remediation};
use crate::diagnosis::Failure;
use crate::model::Time;
use crate::services::{Probe, Readiness, cannot_settle};
use crate::text::Masked;

/// Most fixes come soon after the alert, so every sweep checks for this long. After that, checks are less frequent.
const CHECK_EVERY_SWEEP_FOR: TimeDelta = TimeDelta::hours(2);
const LATER_CHECK_INTERVAL: TimeDelta = TimeDelta::minutes(15);

/// The change that cfn-medic must see in one blocker before it continues the rollback.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fix {
    /// The stack's role is granted this action, which IAM's policy simulator had denied.
    Granted(Masked),
    /// The resource with this logical id becomes stable, after its service had said that it was not.
    Settled(Masked),
    /// The time passes until which AWS said that it would refuse the change.
    TimePassed(Time),
    /// The blocker is transient, and needs only the usual wait before a retry.
    Waited,
}

/// The fixes that cfn-medic is watching for, and when it will give up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watch {
    pub fixes: Vec<Fix>,
    pub until: Time,
}

fn is_watchable(hold: Hold) -> bool {
    matches!(hold, Hold::NotTransient | Hold::ServiceUnsteady)
}

/// Returns when a watch that starts now would end, or `None` if this failure cannot be watched.
pub fn deadline(inputs: &Inputs, memory: &Memory, attempts: Attempts) -> Option<Time> {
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
    if fixes.is_empty() || fixes.iter().any(comes_too_late) { None } else { Some(until) }
}

impl Watch {
    /// Returns the watch on a held failure. It is `None` once the time is up, the setting is off, or any other hold
    /// applies.
    pub(super) fn of(held: &Held, inputs: &Inputs, memory: &Memory, attempts: Attempts) -> Option<Self> {
        let until = held.watched_until.filter(|&until| inputs.now < until)?;
        // A history that cannot be read just now prevents a continue, but does not end the watch.
        let allows_watching = |hold: Hold| is_watchable(hold) || matches!(hold, Hold::Stale | Hold::IncompleteHistory);
        let may_go_on = inputs.policy.after_fix == Mode::Act
            && is_watchable(held.hold)
            && holds(inputs, memory, attempts).into_iter().all(allows_watching);
        if !may_go_on {
            return None;
        }
        Some(Self { fixes: fixes(inputs, memory).unwrap_or_default(), until })
    }

    pub(super) fn look_again(held: &Held, now: Time) -> Time {
        if now - held.at < CHECK_EVERY_SWEEP_FOR { now } else { now + LATER_CHECK_INTERVAL }
    }
}

/// True if every blocker's fix has been seen, and no hold other than the watched one prevents a continue.
pub fn has_seen_every_fix(held: &Held, inputs: &Inputs, memory: &Memory, attempts: Attempts) -> bool {
    let Some(reached) = &inputs.diagnosis.reached else { return false };
    let is_seen = |blocker: &Failure| match fix(blocker, inputs, memory) {
        None => false,
        Some(Fix::Granted(_)) => denied_to_role(blocker, inputs)
            .is_some_and(|permission| answer(&Probe::Permission(permission), inputs, memory) == Readiness::Ready),
        Some(Fix::TimePassed(time)) if !blocker.is_transient() => inputs.now >= time,
        Some(Fix::Settled(_) | Fix::TimePassed(_) | Fix::Waited) => {
            let state = BlockerState::of(blocker, inputs, memory);
            state.allows_retry()
                && not_before(blocker, state, attempts, reached.time).is_none_or(|time| inputs.now >= time)
        }
    };
    Watch::of(held, inputs, memory, attempts).is_some_and(|watch| !watch.fixes.is_empty())
        // People must have been told that cfn-medic would continue the rollback, or they could collide with it.
        && matches!(inputs.caller, Caller::Function { has_announced_hold: true, .. })
        && inputs.pauses.is_some()
        && !holds(inputs, memory, attempts).contains(&Hold::IncompleteHistory)
        && inputs.diagnosis.blockers.iter().all(is_seen)
}

/// Returns the fixes to name in the alert, or `None` if some blocker has no fix that can be observed.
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
    if let Some(permission) = denied_to_role(blocker, inputs) {
        // If the simulator allowed the action all along, the denial has another source, and an "allowed" proves no fix.
        let action = permission.action.clone();
        return said_not_yet(&Probe::Permission(permission)).then_some(Fix::Granted(action));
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
