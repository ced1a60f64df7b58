//! Which stacks a sweep has to read, and in what order. Pure, but for the shuffle.

use std::collections::{BTreeMap, HashSet};

use chrono::TimeDelta;

use crate::assess::{OLD, is_evidently_fine, is_too_young_to_hang};
use crate::engine::ledger::{Case, Stored, Subject};
use crate::engine::reconcile::{Sighting, Source};
use crate::model::{Stack, StackId, Time};

/// An old failure that is new to us waits behind any case that has not been examined for this long.
const BACKLOG_YIELDS: TimeDelta = TimeDelta::minutes(3);

pub enum Task {
    Failures(Box<Sighting>),
    Drift(StackId),
}

/// By region, and longest unexamined first, so that a sweep short of time leaves different stacks each time.
pub fn tasks(listed: &[Stack], cases: &BTreeMap<String, Stored<Case>>, now: Time) -> BTreeMap<String, Vec<Task>> {
    let look = |stack: Stack| Task::Failures(Box::new(Sighting { stack, source: Source::Sweep }));
    let is_due = |case: &Case| case.due.is_some_and(|due| due <= now);
    let mut ranked: Vec<(Option<Time>, StackId, Task)> = Vec::new();
    let mut listed_keys = HashSet::new();
    for stack in listed {
        let key = Subject::Failures(stack.id.clone()).key();
        let case = cases.get(&key).map(|stored| &stored.value);

        let wanted = match case {
            Some(case) => is_due(case) || (case.seen != Some(stack.fingerprint()) && !is_too_young_to_hang(stack, now)),
            None => !is_evidently_fine(stack, now),
        };
        if wanted {
            let rank = case.map_or(stack.is_older_than(OLD, now).then(|| now - BACKLOG_YIELDS), |case| case.examined);
            ranked.push((rank, stack.id.clone(), look(stack.clone())));
        }
        listed_keys.insert(key);
    }
    // What no listing shows: a cleanup leftover, drift, another region's stack, or one that has moved on.
    for (key, Stored { value: case, .. }) in
        cases.iter().filter(|(key, case)| is_due(&case.value) && !listed_keys.contains(*key))
    {
        match (Subject::from_key(key), &case.seen) {
            (Some(Subject::Drift(id)), _) => ranked.push((case.examined, id.clone(), Task::Drift(id))),
            (Some(Subject::Failures(id)), Some(seen)) => {
                let stack = Stack {
                    began: seen.began,
                    operation: seen.operation.clone(),
                    ..Stack::new(id.clone(), seen.status)
                };
                ranked.push((case.examined, id, look(stack)));
            }
            _ => {}
        }
    }
    fastrand::shuffle(&mut ranked);
    ranked.sort_by_key(|(rank, ..)| *rank);
    let mut by_region: BTreeMap<String, Vec<Task>> = BTreeMap::new();
    for (_, id, task) in ranked {
        by_region.entry(id.region().to_owned()).or_default().push(task);
    }
    by_region
}
