//! Finds the resources that a running stack is waiting on.

use super::Resource;
use super::walk::{StackNode, Visited, group_by_resource};
use crate::model::{Event, EventTime, Status, Tree};

#[derive(Clone, Debug)]
pub struct Wait {
    /// The deepest resources that are still in progress. Any that are doomed come first.
    pub on: Vec<Resource>,
    /// The time of the last event anywhere in the tree.
    pub quiet_since: EventTime,
    pub is_rollback: bool,
    /// Says which resource could not be checked for doom, and why, if a look-up was refused.
    pub doom_check_refusal: Option<String>,
}

pub fn wait(tree: &Tree, root: &StackNode) -> Option<Wait> {
    let quiet_since =
        tree.histories.values().filter_map(|history| history.events.last()).map(|event| event.time).max()?;
    let mut on = in_progress(root, &Visited::default());
    on.sort_by_key(|resource| (std::cmp::Reverse(resource.path.len()), resource.time));
    let is_rollback = root.history.status().is_some_and(Status::is_rolling_back);
    Some(Wait { on, quiet_since, is_rollback, doom_check_refusal: None })
}

fn in_progress<'a>(node: &StackNode<'a>, visited: &Visited<'a>) -> Vec<Resource> {
    let mut found = Vec::new();
    for resource_events in group_by_resource(&node.history.events) {
        let child =
            resource_events.iter().rev().find_map(|event| node.enter(&event.logical_id, &event.child()?, visited));
        let running = child.filter(|child| child.history.status().is_some_and(Status::is_running));
        let deeper = running.map(|child| in_progress(&child, visited)).unwrap_or_default();
        let is_in_progress = |event: &&Event| event.status.ends_with("_IN_PROGRESS");
        let unfinished = resource_events
            .iter()
            .rposition(|event| !is_in_progress(event))
            .map_or(&resource_events[..], |finished| &resource_events[finished + 1..]);
        if !deeper.is_empty() {
            found.extend(deeper);
        } else if let Some(latest) = unfinished.last() {
            found.push(node.resource(latest, unfinished));
        }
    }
    found
}
