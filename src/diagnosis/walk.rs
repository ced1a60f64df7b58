//! Finds the real failures in one phase of an incident, and descends into each nested stack that failed.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};

use super::changes::Changes;
use super::{Failure, Resource, Skipped};
use crate::catalogue::{Cause, Judgement, judge};
use crate::model::{Event, EventTime, History, MAX_DEPTH, NESTED_STACK, SKIPPED, StackId, Status, Tree};
use crate::text::{Masked, listed};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Operation,
    FailedAttempt,
    Cleanup,
}

/// One stack of a tree, and the path that leads to it from the root stack.
pub struct StackNode<'a> {
    tree: &'a Tree,
    pub id: &'a StackId,
    pub history: &'a History,
    path: Vec<Masked>,
    /// The start of the root stack's latest failed rollback, if that rollback was a continue.
    continued: Option<EventTime>,
    changes: OnceCell<Changes<'a>>,
    /// The logical ids of the resources that the operation or its rollback updated.
    updated: OnceCell<HashSet<&'a Masked>>,
}

/// The stacks that a walk has already entered. Saved events can nest stacks in a cycle, which must not be followed.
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
            updated: OnceCell::new(),
        })
    }

    /// Returns a child's node, unless the child's events were not read, it is too deep or this walk has entered it.
    pub fn enter(&self, logical_id: &Masked, child: &StackId, visited: &Visited<'a>) -> Option<Self> {
        if self.path.len() >= MAX_DEPTH {
            return None;
        }
        let (id, history) = self.tree.histories.get_key_value(child)?;
        let mut visited = visited.0.borrow_mut();
        visited.insert(self.id);
        if !visited.insert(id) {
            return None;
        }
        Some(Self {
            tree: self.tree,
            id,
            history,
            path: self.path.iter().cloned().chain([logical_id.clone()]).collect(),
            continued: self.continued,
            changes: OnceCell::new(),
            updated: OnceCell::new(),
        })
    }

    /// True if the latest failed attempt reached this stack. If it did not, the stack's events still show the attempt
    /// before.
    pub fn took_part_in_last_attempt(&self) -> bool {
        self.history.latest().is_some_and(|latest| Some(latest.time) >= self.continued) || self.continued.is_none()
    }

    /// Returns the phase's failures in this stack and the stacks below it, earliest first.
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
        let mut found: Vec<Failure> = group_by_resource(events)
            .iter()
            .flat_map(|resource_events| self.failures_of_resource(resource_events, phase, visited))
            .collect();
        match phase {
            Phase::Operation if found.is_empty() => {
                if let Some(failure) = self.stack_failure() {
                    found.push(failure);
                }
            }
            Phase::Cleanup => {
                found.extend(self.children(visited).iter().flat_map(|child| child.collect(phase, visited)));
            }
            _ => {}
        }
        found
    }

    /// Returns the failures behind one resource. For a nested stack these are the failures inside it. If there are none
    /// inside, or for any other resource, the result is the resource's own failure.
    fn failures_of_resource(&self, resource_events: &[&Event], phase: Phase, visited: &Visited<'a>) -> Vec<Failure> {
        let own = failure_that_counts(resource_events, phase, Event::is_real_failure);
        let Some(failed) = own.or_else(|| failure_that_counts(resource_events, phase, Event::is_failure)) else {
            return self.failures_in_running_child(resource_events, phase, visited);
        };
        let child = failed.failed_child().and_then(|child| self.enter(&failed.logical_id, &child, visited));
        let child_phase = if phase == Phase::Cleanup { Phase::FailedAttempt } else { phase };
        let mut deeper = child.as_ref().map(|child| child.collect(child_phase, visited)).unwrap_or_default();
        if !failed.blames_child() {
            // The child stack's own event may say only that its parent stopped it, which explains nothing.
            deeper.retain(|failure| !failure.resource.is_the_stack_itself() || failure.cause() != Cause::Unknown);
        }
        if !deeper.is_empty() || own.is_none() {
            return deeper;
        }
        let child_is_deleted =
            child.and_then(|child| child.history.status()).is_some_and(|status| status.operation() == "delete")
                || failed.says_child_is_deleted();
        let skippable = failed.status == "UPDATE_FAILED" && (failed.resource_type != NESTED_STACK || child_is_deleted);
        let mut failure = self.failure(failed, resource_events);
        failure.skippable = skippable;
        vec![failure]
    }

    /// Returns the failures inside a nested stack that is still running. A nested stack reports a failure to its parent
    /// only after its other resources have stopped.
    fn failures_in_running_child(
        &self,
        resource_events: &[&Event],
        phase: Phase,
        visited: &Visited<'a>,
    ) -> Vec<Failure> {
        let is_going_forwards = phase == Phase::Operation && self.history.status().is_some_and(Status::opens_incident);
        if !is_going_forwards || resource_events.last().is_none_or(|latest| latest.is_complete()) {
            return Vec::new();
        }
        let child =
            resource_events.iter().rev().find_map(|event| self.enter(&event.logical_id, &event.child()?, visited));
        child.map(|child| child.collect(phase, visited)).unwrap_or_default()
    }

    /// Returns the failure on the stack's own event, which is where the reason is if no resource failed.
    fn stack_failure(&self) -> Option<Failure> {
        let own: Vec<&Event> = self.history.events.iter().filter(|event| event.stack_status.is_some()).collect();
        let end = self.history.turning_point().map_or(self.history.events.len(), |mark| mark.index + 1);
        let reports_failure = |event: &&Event| event.stack_status.is_some() && event.opening().is_none();
        let event = self.history.events[..end].iter().filter(reports_failure).find(|event| event.reason.is_some())?;
        let mut failure = self.failure(event, &own);
        if failure.cause() == Cause::StackTimeout {
            let cancelled = self.history.events.iter().filter(|event| event.is_failure() && !event.is_real_failure());
            let slow = listed(cancelled.map(|event| &event.logical_id));
            if !slow.is_empty() {
                failure.resource.evidence.push(Masked::new(&format!("Not finished in time: {slow}")));
            }
        }
        if event.is_user_initiated() {
            // "User Initiated" straight after `UPDATE_IN_PROGRESS` means that someone cancelled the update. In a nested
            // stack it means only that the parent started the rollback.
            let was_updating = own.iter().take_while(|earlier| earlier.id != event.id).last()?.stack_status
                == Some(Status::UpdateInProgress);
            failure.judgement = Judgement::of(Cause::UserCancelled);
            return (was_updating && self.path.is_empty()).then_some(failure);
        }
        // If a nested stack's reason only lists its resources, the event in its parent is more informative.
        (self.path.is_empty() || !event.reason_starts_with("The following resource(s)")).then_some(failure)
    }

    fn failure(&self, event: &Event, resource_events: &[&Event]) -> Failure {
        let reason = event.reason.clone().unwrap_or_default();
        let judgement = judge(&reason, Some(&event.resource_type));
        let mut failure = Failure::new(self.resource(event, resource_events), reason, judgement);
        failure.changed = self.changes.get_or_init(|| Changes::of(self.history)).paths(&event.logical_id);
        failure.properties.clone_from(&event.properties);
        failure.operation.clone_from(&event.operation);
        failure
    }

    /// Returns the resource as it was at `event`. A field that `event` lacks is taken from `resource_events`.
    pub fn resource(&self, event: &Event, resource_events: &[&Event]) -> Resource {
        let best_first = || [&event].into_iter().chain(resource_events.iter().rev());
        let hooks = resource_events.iter().filter_map(|event| event.hook_refusal());
        let signals = resource_events.iter().filter_map(|event| event.failure_signal());
        let mut evidence: Vec<Masked> = hooks.chain(signals).collect();
        evidence.dedup();
        Resource {
            path: self.path.clone(),
            physical_id: best_first().find_map(|event| event.physical_id.clone()),
            began: resource_events.first().map_or(event.time, |first| first.time),
            handler: best_first().find_map(|event| event.handler.clone()),
            is_spare_copy: event.status.starts_with("DELETE_") && self.was_updated(&event.logical_id),
            evidence,
            ..Resource::at(self.id, event)
        }
    }

    fn was_updated(&self, logical_id: &Masked) -> bool {
        let updates = || self.history.events.iter().filter(|event| event.status.starts_with("UPDATE_"));
        self.updated.get_or_init(|| updates().map(|event| &event.logical_id).collect()).contains(logical_id)
    }

    /// Returns the nodes of the child stacks whose events were read.
    pub fn children(&self, visited: &Visited<'a>) -> Vec<Self> {
        let enter =
            |event: &Event| self.enter(&event.logical_id, &event.failed_child().or_else(|| event.child())?, visited);
        self.history.events.iter().filter_map(enter).collect()
    }

    /// Returns the resources that someone skipped while continuing the rollback.
    pub fn skipped(&self) -> Vec<Skipped> {
        self.skipped_below(&Visited::default())
    }

    pub fn retained(&self) -> Vec<Resource> {
        self.retained_below(&Visited::default())
    }

    fn retained_below(&self, visited: &Visited<'a>) -> Vec<Resource> {
        // CloudFormation also logs `DELETE_SKIPPED` for a resource that it could not create. If the name was taken, the
        // resource of that name is someone else's.
        let had_name_taken = |event: &&Event| {
            event.status == "CREATE_FAILED"
                && judge(&event.reason.clone().unwrap_or_default(), Some(&event.resource_type)).cause
                    == Cause::AlreadyExists
        };
        let kept: Vec<&Event> = self.history.events.iter().filter(|event| event.status == "DELETE_SKIPPED").collect();
        let kept_ids: HashSet<&Masked> = kept.iter().map(|event| &event.logical_id).collect();
        let of_kept = self.history.events.iter().filter(|event| kept_ids.contains(&event.logical_id));
        let mut seen: HashSet<&Masked> = of_kept.filter(had_name_taken).map(|event| &event.logical_id).collect();
        let here =
            kept.into_iter().filter(|event| seen.insert(&event.logical_id)).map(|event| self.resource(event, &[]));
        here.chain(self.children(visited).into_iter().flat_map(|child| child.retained_below(visited))).collect()
    }

    fn skipped_below(&self, visited: &Visited<'a>) -> Vec<Skipped> {
        let rollback = &self.history.events[self.history.operation().len()..];
        // A skip counts only after a failure in the rollback, because a stack policy's denial logs the same words.
        let skip = |resource_events: Vec<&Event>| {
            let position = resource_events.iter().rposition(|event| event.reason_starts_with(SKIPPED))?;
            let failed = resource_events[..position].iter().rfind(|event| event.is_failure())?;
            let mut blocker = self.failure(failed, &resource_events);
            blocker.skippable = true;
            Some(Skipped {
                resource: self.resource(resource_events[position], &resource_events),
                blocker: Some(blocker),
            })
        };
        let below = self.children(visited).into_iter().flat_map(|child| child.skipped_below(visited));
        group_by_resource(rollback).into_iter().filter_map(skip).chain(below).collect()
    }
}

/// Groups the events by resource, in the order in which the resources first appear.
pub fn group_by_resource(events: &[Event]) -> Vec<Vec<&Event>> {
    let mut positions: HashMap<&str, usize> = HashMap::new();
    let mut groups: Vec<Vec<&Event>> = Vec::new();
    for event in events.iter().filter(|event| event.stack_status.is_none()) {
        let position = *positions.entry(&event.logical_id).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(resource_events) => resource_events.push(event),
            None => groups.push(vec![event]),
        }
    }
    groups
}

/// Returns the event that counts as a resource's failure in this phase. In the operation that is its first failure. In
/// a rollback or a cleanup it is its last failure, unless the resource completed afterwards.
fn failure_that_counts<'a>(
    resource_events: &[&'a Event],
    phase: Phase,
    counts: fn(&Event) -> bool,
) -> Option<&'a Event> {
    let counts = |event: &&Event| counts(event);
    let unresolved = resource_events.iter().rev().copied().take_while(|event| !event.is_complete()).find(counts);
    if phase != Phase::Operation {
        return unresolved;
    }
    // CloudFormation retries a delete within one operation, so a failed delete does not count if a retry succeeded.
    resource_events.iter().copied().find(counts).filter(|first| first.status != "DELETE_FAILED" || unresolved.is_some())
}
