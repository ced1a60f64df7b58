//! Which stack each failed resource is in, where a log mixes the events of nested stacks with the root's.

use std::collections::HashMap;

use super::deployments::Deployment;
use super::row::Row;
use super::words;
use crate::model::{NESTED_STACK, StackId};

pub struct Owners {
    /// From the lists of what failed. `None` is the root.
    by_id: HashMap<String, Option<StackId>>,
    root: StackId,
    has_nested_stacks: bool,
}

impl Owners {
    pub fn of(rows: &[Row], attempt: &Deployment, root: &StackId) -> Self {
        let mut by_id = HashMap::new();
        for row in rows {
            let owner = match row.embedded_stack() {
                Some(child) => Some(child),
                None if row.is_surely_a_stack() && !attempt.is_own(row) => Some(named(&row.id, root)),
                None => None,
            };
            for id in words::listed_ids(&row.reason) {
                let known = by_id.entry(id.to_owned()).or_insert(None);
                if known.as_ref().is_none_or(|stack: &StackId| stack.known_arn().is_none()) && owner.is_some() {
                    known.clone_from(&owner);
                }
            }
        }
        let has_nested_stacks = rows.iter().any(|row| row.resource_type == NESTED_STACK && !attempt.is_own(row));
        Self { by_id, root: root.clone(), has_nested_stacks }
    }

    /// `None` for the root. One with no name if the log does not show which.
    pub fn nested_stack_of(&self, row: &Row) -> Option<StackId> {
        match self.by_id.get(&row.id) {
            Some(owner) => owner.clone(),
            None if words::looks_nested(&row.stack) && row.stack != self.root.name() => {
                Some(named(&row.stack, &self.root))
            }
            None => self.has_nested_stacks.then(|| named("", &self.root)),
        }
    }
}

/// A stack in the same region as `root`.
fn named(name: &str, root: &StackId) -> StackId {
    StackId::without_arn(name, root.known_region().unwrap_or_default())
}
