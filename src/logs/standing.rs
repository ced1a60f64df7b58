//! Which of a log's deployments still count, and which a later one has replaced.

use std::collections::HashMap;

use super::deployments::Deployment;
use super::destination::{self, Destination};
use super::lines::Log;

/// For one name. It bounds the work, and past it a failure stands that might have been replaced.
const MAX_DESTINATIONS: usize = 100;

/// What a later attempt does to the earlier ones at the same stack.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Replaces {
    Everything,
    OnlyDeletes,
}

/// Those that stand, and those that were replaced, each in order.
pub fn divide(attempts: Vec<Deployment>, log: &Log) -> (Vec<Deployment>, Vec<Deployment>) {
    let destinations = destination::of_each(&attempts, log);
    let mut later: HashMap<String, Vec<(Destination, Replaces)>> = HashMap::new();
    let (mut standing, mut replaced) = (Vec::new(), Vec::new());
    for (attempt, destination) in attempts.into_iter().zip(destinations).rev() {
        let later = later.entry(attempt.name.clone()).or_default();
        let is_replaced = later.iter().any(|(other, replaces)| {
            destination.may_be(other) && (*replaces == Replaces::Everything || attempt.is_delete())
        });
        if is_replaced {
            replaced.push(attempt);
            continue;
        }
        if let Some(replaces) = what_it_replaces(&attempt).filter(|_| later.len() < MAX_DESTINATIONS) {
            later.push((destination, replaces));
        }
        standing.push(attempt);
    }
    standing.reverse();
    replaced.reverse();
    (standing, replaced)
}

/// Clearing a failed stack away, being refused because of it, or previewing a change, does not undo the failure.
fn what_it_replaces(attempt: &Deployment) -> Option<Replaces> {
    let has_a_result = if attempt.has_failed() { attempt.has_events() } else { attempt.succeeded_at.is_some() };
    if attempt.name.is_empty() || !has_a_result || attempt.is_preview {
        return None;
    }
    Some(if attempt.is_delete() { Replaces::OnlyDeletes } else { Replaces::Everything })
}
