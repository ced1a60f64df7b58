//! Combines stack events that someone saved into one tree of stacks.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};

use super::{Event, IncidentCutter, REFUSED, SavedStack, StackId, Status, Time};
use crate::text::listed;

/// Each stack's events, oldest first.
#[derive(Default)]
pub struct Recording {
    pub stacks: BTreeMap<StackId, Vec<Event>>,
}

impl Recording {
    /// Adds the events of one file, which can be oldest first or newest first.
    pub fn add(&mut self, by_stack: BTreeMap<StackId, Vec<Event>>) {
        for (id, mut events) in by_stack {
            // Events can share a timestamp. The sort is stable, so those keep the file's order, which must be oldest
            // first.
            if !is_oldest_first(&events) {
                events.reverse();
            }
            let known = self.stacks.entry(id).or_default();
            known.extend(events);
            known.sort_by_key(|event| event.time);
            let mut seen = HashSet::new();
            known.retain(|event| seen.insert(event.id.clone()));
        }
    }

    /// Returns the root stack, which is the only stack that is not nested in another.
    pub fn root(&self) -> Result<StackId> {
        let children: BTreeSet<StackId> =
            self.stacks.values().flatten().flat_map(|event| [event.child(), event.failed_child()]).flatten().collect();
        let names: BTreeSet<&str> = children.iter().map(StackId::name).collect();
        // If a parent's file is missing, its child is still recognized, because its name starts with the parent's.
        let is_nested = |id: &StackId| {
            children.contains(id) || id.name().match_indices('-').any(|(end, _)| names.contains(&id.name()[..end]))
        };
        match self.stacks.keys().filter(|id| !is_nested(id)).collect::<Vec<_>>()[..] {
            [root] => {
                ensure!(
                    self.stacks[root].iter().any(|event| event.stack_status.is_some()),
                    "none of the events is about stack {root} itself, so its status is unknown. \
                     Save them with no --query or --max-items"
                );
                Ok(root.clone())
            }
            [] => bail!("each of these stacks is nested in another, so there is no root"),
            ref several => bail!(
                "these stacks are not one tree: {}. Give one root stack and its nested stacks",
                listed(several.iter().map(ToString::to_string))
            ),
        }
    }

    /// Returns the stack and the validation errors of the latest change set, if the recording ends with its failure.
    pub fn refused_deployment(&self) -> Option<(SavedStack, Vec<Event>)> {
        let (id, events) = self.stacks.iter().max_by_key(|(_, events)| events.last().map(|event| event.time))?;
        let last = events.last().filter(|last| last.status == REFUSED)?;
        let errors = events.iter().filter(|event| event.status == REFUSED && event.operation == last.operation);
        let unknown = || SavedStack { id: id.clone(), status: Status::Unrecognized, reason: None };
        let stack = self.stack(id).unwrap_or_else(unknown);
        if stack.status.refuses_deployment() { None } else { Some((stack, errors.cloned().collect())) }
    }

    pub fn last_time(&self) -> Option<Time> {
        self.stacks.values().filter_map(|events| events.last()?.time.known()).max()
    }

    /// Keeps only the root stack's latest incident that went wrong or never ended. Returns false if there is none.
    pub fn keep_last_failure(&mut self, root: &StackId) -> bool {
        let mut earlier = self.stacks.remove(root).unwrap_or_default();
        let mut until = None;
        while !earlier.is_empty() {
            let mut cutter = IncidentCutter::new(None);
            for event in earlier.iter().rev() {
                if cutter.is_finished() {
                    break;
                }
                cutter.push(event.clone());
            }
            let incident = cutter.finish();
            earlier.truncate(earlier.len() - incident.events.len());
            let since = incident.events.first().map(|event| event.time);
            let went_wrong =
                incident.events.iter().any(Event::is_failure) || incident.status().is_some_and(Status::is_swept);
            if went_wrong {
                self.stacks.values_mut().for_each(|events| {
                    events.retain(|event| Some(event.time) >= since && until.is_none_or(|until| event.time < until));
                });
                self.stacks.insert(root.clone(), incident.events);
                return true;
            }
            until = since;
        }
        false
    }

    /// Returns the stack with the status and the reason of its last own event.
    pub fn stack(&self, id: &StackId) -> Option<SavedStack> {
        let as_of = |event: &Event| {
            Some(SavedStack { id: id.clone(), status: event.stack_status?, reason: event.reason.clone() })
        };
        self.stacks.get(id)?.iter().rev().find_map(as_of)
    }
}

fn is_oldest_first(events: &[Event]) -> bool {
    match (events.first(), events.last()) {
        (Some(first), Some(last)) if first.time != last.time => first.time < last.time,
        (first, _) => first.and_then(Event::opening).is_some(),
    }
}
