//! Decides which of a log's deployments still count, and which were replaced by a later deployment of the same stack.

use std::collections::HashMap;

use super::deployments::Deployment;
use super::destination::{self, Destination};
use super::lines::Log;

/// The most destinations that are remembered for one stack name, which bounds the work. Beyond this limit, a failure
/// may be reported although it was replaced.
const MAX_DESTINATIONS: usize = 100;

/// Which earlier deployments of the same stack a later deployment replaces.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Replaces {
    Everything,
    OnlyDeletes,
}

/// Returns the deployments that still count, and then those that were replaced. Both lists keep their order.
pub fn partition(deployments: Vec<Deployment>, log: &Log) -> (Vec<Deployment>, Vec<Deployment>) {
    let destinations = destination::of_each(&deployments, log);
    let mut later: HashMap<String, Vec<(Destination, Replaces)>> = HashMap::new();
    let (mut remaining, mut replaced) = (Vec::new(), Vec::new());
    for (deployment, destination) in deployments.into_iter().zip(destinations).rev() {
        let later = later.entry(deployment.name.clone()).or_default();
        let is_replaced = later.iter().any(|(other, replaces)| {
            destination.may_be_same_as(other) && (*replaces == Replaces::Everything || deployment.is_delete())
        });
        if is_replaced {
            replaced.push(deployment);
            continue;
        }
        if later.len() < MAX_DESTINATIONS
            && let Some(replaces) = what_it_replaces(&deployment)
        {
            later.push((destination, replaces));
        }
        remaining.push(deployment);
    }
    remaining.reverse();
    replaced.reverse();
    (remaining, replaced)
}

/// Returns which earlier deployments this one replaces, if any. A failure is not undone by deleting the failed stack,
/// by a deployment that is refused because of the failure, or by a preview.
fn what_it_replaces(deployment: &Deployment) -> Option<Replaces> {
    let has_a_result =
        if deployment.has_failed() { deployment.has_events() } else { deployment.succeeded_at.is_some() };
    if deployment.name.is_empty() || !has_a_result || deployment.is_preview {
        return None;
    }
    Some(if deployment.is_delete() { Replaces::OnlyDeletes } else { Replaces::Everything })
}
