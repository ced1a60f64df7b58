//! What a running stack waits on.

use super::Resource;
use super::failures::{StackNode, Visited, trails};
use crate::model::{Event, EventTime, Status, Tree};

#[derive(Clone, Debug)]
pub struct Wait {
    /// The deepest resources that are still in progress.
    pub on: Vec<Resource>,
    /// The time of the last event anywhere in the tree.
    pub quiet_since: EventTime,
}

pub fn wait(tree: &Tree, root: &StackNode) -> Option<Wait> {
    let quiet_since =
        tree.histories.values().filter_map(|history| history.events.last()).map(|event| event.time).max()?;
    let mut on = in_progress(root, &Visited::default());
    on.sort_by_key(|resource| (std::cmp::Reverse(resource.path.len()), resource.time));
    Some(Wait { on, quiet_since })
}

fn in_progress<'a>(node: &StackNode<'a>, visited: &Visited<'a>) -> Vec<Resource> {
    let mut found = Vec::new();
    for trail in trails(&node.history.events) {
        let child = trail.iter().rev().find_map(|event| node.enter(&event.logical_id, &event.child()?, visited));
        let running = child.filter(|child| child.history.status().is_some_and(Status::is_running));
        let deeper = running.map(|child| in_progress(&child, visited)).unwrap_or_default();
        let is_open = |event: &&Event| event.status.ends_with("_IN_PROGRESS");
        let open = trail.iter().rposition(|event| !is_open(event)).map_or(&trail[..], |closed| &trail[closed + 1..]);
        if deeper.is_empty() {
            found.extend(open.last().map(|latest| node.resource(latest, open)));
        }
        found.extend(deeper);
    }
    found
}
