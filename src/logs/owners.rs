//! Works out which stack each failed resource is in, where a log mixes the events of nested stacks and the root stack.

use std::collections::HashMap;

use super::deployments::Deployment;
use super::row::Row;
use super::words;
use crate::model::{NESTED_STACK, StackId};

pub struct Owners {
    /// The stack of each logical id that a reason lists as failed. `None` means the root stack.
    by_id: HashMap<String, Option<StackId>>,
    root: StackId,
    has_nested_stacks: bool,
}

impl Owners {
    pub fn of(rows: &[Row], deployment: &Deployment, root: &StackId) -> Self {
        let mut by_id = HashMap::new();
        for row in rows {
            let owner = match row.embedded_stack() {
                Some(child) => Some(child),
                None if row.is_surely_a_stack() && !deployment.is_about_root_stack(row) => {
                    Some(stack_in_same_region(&row.id, root))
                }
                None => None,
            };
            for id in words::listed_ids(&row.reason) {
                let known = by_id.entry(id.to_owned()).or_insert(None);
                if known.as_ref().is_none_or(|stack: &StackId| stack.known_arn().is_none()) && owner.is_some() {
                    known.clone_from(&owner);
                }
            }
        }
        let has_nested_stacks =
            rows.iter().any(|row| row.resource_type == NESTED_STACK && !deployment.is_about_root_stack(row));
        Self { by_id, root: root.clone(), has_nested_stacks }
    }

    /// Returns the nested stack that holds the row's resource, or `None` if the root stack holds it. The id has an
    /// empty name if there are nested stacks and the log does not show which stack holds the resource.
    pub fn nested_stack_of(&self, row: &Row) -> Option<StackId> {
        match self.by_id.get(&row.id) {
            Some(owner) => owner.clone(),
            None if words::looks_nested(&row.stack) && row.stack != self.root.name() => {
                Some(stack_in_same_region(&row.stack, &self.root))
            }
            None => self.has_nested_stacks.then(|| stack_in_same_region("", &self.root)),
        }
    }
}

/// Returns the id of a stack with this name in the same region as the root stack.
fn stack_in_same_region(name: &str, root: &StackId) -> StackId {
    StackId::without_arn(name, root.known_region().unwrap_or_default())
}
