//! Finds the real failures of one phase, following each nested stack that failed.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};

use super::changes::Changes;
use super::{Failure, Resource};
use crate::catalogue::{Cause, Judgement, judge};
use crate::model::{Event, EventTime, History, MAX_DEPTH, NESTED_STACK, StackId, Status, Tree};
use crate::text::{Masked, Unmasked};

const SKIPPED: &str = "Resource skipped during UpdateRollback";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Operation,
    FailedAttempt,
    Cleanup,
}

/// One stack of a tree, and the way to it.
pub struct StackNode<'a> {
    tree: &'a Tree,
    pub id: &'a StackId,
    pub history: &'a History,
    path: Vec<Masked>,
    /// When the root's latest rollback that failed was begun, if that was a continue.
    continued: Option<EventTime>,
    changes: OnceCell<Changes<'a>>,
}

/// The stacks that a walk has entered. Saved files can point in circles.
#[derive(Default)]
pub struct Visited<'a>(RefCell<HashSet<&'a StackId>>);

impl<'a> StackNode<'a> {
    pub fn root(tree: &'a Tree, id: &StackId) -> Option<Self> {
        let (id, history) = tree.histories.get_key_value(id)?;
        Some(Self {
            tree,
            id,
            history,
            path: Vec::new(),
            continued: history.failed_continue(),
            changes: OnceCell::new(),
        })
    }

    /// The child, if it was read and this walk has not been there.
    pub fn enter(&self, logical_id: &Masked, child: &StackId, visited: &Visited<'a>) -> Option<Self> {
        let (id, history) = self.tree.histories.get_key_value(child).filter(|_| self.path.len() < MAX_DEPTH)?;
        let mut visited = visited.0.borrow_mut();
        visited.insert(self.id);
        let path = || self.path.iter().cloned().chain([logical_id.clone()]).collect();
        visited.insert(id).then(|| Self {
            tree: self.tree,
            id,
            history,
            path: path(),
            continued: self.continued,
            changes: OnceCell::new(),
        })
    }

    /// A child that the last attempt never reached still shows the attempt before.
    pub fn took_part_in_last_attempt(&self) -> bool {
        self.history.latest().is_some_and(|latest| Some(latest.time) >= self.continued) || self.continued.is_none()
    }

    /// Earliest first.
    pub fn failures(&self, phase: Phase) -> Vec<Failure> {
        let mut found = self.collect(phase, &Visited::default());
        found.sort_by_key(|failure| (failure.resource.time, failure.cause() == Cause::Unknown));
        found
    }

    fn collect(&self, phase: Phase, visited: &Visited<'a>) -> Vec<Failure> {
        let events = match phase {
            Phase::Operation => self.history.operation(),
            Phase::FailedAttempt if self.took_part_in_last_attempt() => self.history.failed_attempt(),
            Phase::FailedAttempt => &[],
            Phase::Cleanup => self.history.cleanup(),
        };
        let mut found: Vec<Failure> =
            trails(events).iter().flat_map(|trail| self.of_resource(trail, phase, visited)).collect();
        match phase {
            Phase::Operation if found.is_empty() => found.extend(self.own_failure()),
            Phase::Cleanup => {
                found.extend(self.children(visited).iter().flat_map(|child| child.collect(phase, visited)));
            }
            _ => {}
        }
        found
    }

    /// What failed inside a nested stack or, if it shows nothing, the resource's own failure.
    fn of_resource(&self, trail: &[&Event], phase: Phase, visited: &Visited<'a>) -> Vec<Failure> {
        let own = standing_failure(trail, phase, Event::is_real_failure);
        let Some(failed) = own.or_else(|| standing_failure(trail, phase, Event::is_failure)) else {
            return self.in_running_child(trail, phase, visited);
        };
        let child = failed.failed_child().and_then(|child| self.enter(&failed.logical_id, &child, visited));
        let child_phase = if phase == Phase::Cleanup { Phase::FailedAttempt } else { phase };
        let mut deeper = child.as_ref().map(|child| child.collect(child_phase, visited)).unwrap_or_default();
        if !failed.blames_child() {
            // The child's own event may say no more than that its parent stopped it.
            deeper.retain(|failure| !failure.resource.is_the_stack_itself() || failure.cause() != Cause::Unknown);
        }
        if !deeper.is_empty() || own.is_none() {
            return deeper;
        }
        let child_is_deleted =
            child.and_then(|child| child.history.status()).is_some_and(|status| status.operation() == "delete")
                || failed.says_child_is_deleted();
        let skippable = failed.status == "UPDATE_FAILED" && (failed.resource_type != NESTED_STACK || child_is_deleted);
        vec![Failure { skippable, ..self.failure(failed, trail) }]
    }

    /// A nested stack tells its parent of a failure only once its other resources have stopped.
    fn in_running_child(&self, trail: &[&Event], phase: Phase, visited: &Visited<'a>) -> Vec<Failure> {
        let is_going_forwards = phase == Phase::Operation && self.history.status().is_some_and(Status::opens_incident);
        if !is_going_forwards || trail.last().is_none_or(|latest| latest.is_complete()) {
            return Vec::new();
        }
        let child = trail.iter().rev().find_map(|event| self.enter(&event.logical_id, &event.child()?, visited));
        child.map(|child| child.collect(phase, visited)).unwrap_or_default()
    }

    /// Where no resource failed, the reason is on the stack's own event.
    fn own_failure(&self) -> Option<Failure> {
        let own: Vec<&Event> = self.history.events.iter().filter(|event| event.own.is_some()).collect();
        let end = self.history.turning_point().map_or(self.history.events.len(), |mark| mark.index + 1);
        let reports_failure = |event: &&Event| event.own.is_some() && event.opening().is_none();
        let event = self.history.events[..end].iter().filter(reports_failure).find(|event| event.reason.is_some())?;
        let mut failure = self.failure(event, &own);
        if event.is_user_initiated() {
            // Straight after UPDATE_IN_PROGRESS this is a cancel. In a child it is only the parent driving.
            let was_updating =
                own.iter().take_while(|earlier| earlier.id != event.id).last()?.own == Some(Status::UpdateInProgress);
            failure.judgement = Judgement::of(Cause::UserCancelled);
            return (was_updating && self.path.is_empty()).then_some(failure);
        }
        // A child that only lists its cancelled resources says less than its parent's event.
        (self.path.is_empty() || !event.reason_starts_with("The following resource(s)")).then_some(failure)
    }

    fn failure(&self, event: &Event, trail: &[&Event]) -> Failure {
        let reason = event.reason.clone().unwrap_or_default();
        let judgement = judge(&reason, Some(&event.resource_type));
        Failure {
            changed: self.changes.get_or_init(|| Changes::of(self.history)).paths(&event.logical_id),
            operation: event.operation.clone(),
            ..Failure::new(self.resource(event, trail), reason, judgement)
        }
    }

    /// The resource as of `event`. A failure can lack what its earlier events, in `trail`, had.
    pub fn resource(&self, event: &Event, trail: &[&Event]) -> Resource {
        let known = |field: fn(&Event) -> &Option<Unmasked>| {
            field(event).clone().or_else(|| trail.iter().rev().find_map(|event| field(event).clone()))
        };
        let hooks = trail.iter().filter_map(|event| event.hook_refusal());
        let signals = trail.iter().filter_map(|event| event.failure_signal());
        let mut evidence: Vec<Masked> = hooks.chain(signals).collect();
        evidence.dedup();
        Resource {
            stack: self.id.clone(),
            path: self.path.clone(),
            logical_id: event.logical_id.clone(),
            construct: None,
            physical_id: known(|event| &event.physical_id),
            resource_type: event.resource_type.clone(),
            status: event.status.clone(),
            began: trail.first().map_or(event.time, |first| first.time),
            time: event.time,
            handler: known(|event| &event.handler),
            evidence,
        }
    }

    /// The children that were read, each with the logical id that its parent gives it.
    pub fn children(&self, visited: &Visited<'a>) -> Vec<Self> {
        let enter =
            |event: &Event| self.enter(&event.logical_id, &event.failed_child().or_else(|| event.child())?, visited);
        self.history.events.iter().filter_map(enter).collect()
    }

    /// The resources that someone skipped while continuing the rollback.
    pub fn skipped(&self) -> Vec<Resource> {
        self.skipped_below(&Visited::default())
    }

    pub fn retained(&self) -> Vec<Resource> {
        self.retained_below(&Visited::default())
    }

    fn retained_below(&self, visited: &Visited<'a>) -> Vec<Resource> {
        let kept = self.history.events.iter().filter(|event| event.status == "DELETE_SKIPPED");
        let mut seen = HashSet::new();
        let here = kept.filter(|event| seen.insert(&event.logical_id)).map(|event| self.resource(event, &[]));
        here.chain(self.children(visited).into_iter().flat_map(|child| child.retained_below(visited))).collect()
    }

    fn skipped_below(&self, visited: &Visited<'a>) -> Vec<Resource> {
        let rollback = &self.history.events[self.history.operation().len()..];
        // A stack policy's denial logs the same words, with no failure in the rollback before them.
        let skip = |trail: Vec<&Event>| {
            let event =
                trail.iter().skip_while(|event| !event.is_failure()).find(|event| event.reason_starts_with(SKIPPED))?;
            Some(self.resource(event, &trail))
        };
        let below = self.children(visited).into_iter().flat_map(|child| child.skipped_below(visited));
        trails(rollback).into_iter().filter_map(skip).chain(below).collect()
    }
}

/// Each resource's events, in the order in which the resources first appear.
pub fn trails(events: &[Event]) -> Vec<Vec<&Event>> {
    let mut positions: HashMap<&str, usize> = HashMap::new();
    let mut trails: Vec<Vec<&Event>> = Vec::new();
    for event in events.iter().filter(|event| event.own.is_none()) {
        let position = *positions.entry(&event.logical_id).or_insert(trails.len());
        match trails.get_mut(position) {
            Some(trail) => trail.push(event),
            None => trails.push(vec![event]),
        }
    }
    trails
}

/// The operation is judged by how a resource first went wrong, and a rollback or a cleanup by how it ended.
fn standing_failure<'a>(trail: &[&'a Event], phase: Phase, counts: fn(&Event) -> bool) -> Option<&'a Event> {
    let counts = |event: &&Event| counts(event);
    let unresolved = trail.iter().rev().copied().take_while(|event| !event.is_complete()).find(counts);
    if phase != Phase::Operation {
        return unresolved;
    }
    // Only a delete is tried again within one operation.
    trail.iter().copied().find(counts).filter(|first| first.status != "DELETE_FAILED" || unresolved.is_some())
}
