//! Finds which properties an update changed. The update's events carry the new values, and its rollback's events carry
//! the old ones.

use std::collections::HashMap;

use crate::model::{Event, History, Properties};
use crate::text::Masked;

/// The most paths that are kept. A longer list would show only that the whole resource was rewritten.
const MAX_PATHS: usize = 30;

pub struct Changes<'a> {
    in_update: HashMap<&'a Masked, &'a Properties>,
    in_rollback: HashMap<&'a Masked, &'a Properties>,
}

impl<'a> Changes<'a> {
    pub fn of(history: &'a History) -> Self {
        let by_resource = |events: &'a [Event]| {
            events.iter().filter_map(|event| Some((&event.logical_id, event.properties.as_ref()?))).collect()
        };
        let (update, afterwards) = history.events.split_at(history.operation().len());
        Self { in_update: by_resource(update), in_rollback: by_resource(afterwards) }
    }

    /// Returns the paths of the resource's changed properties, or an empty list if the old or new values are missing.
    pub fn paths(&self, logical_id: &Masked) -> Vec<Masked> {
        let (Some(new), Some(old)) = (self.in_update.get(logical_id), self.in_rollback.get(logical_id)) else {
            return Vec::new();
        };
        let mut paths = new.differences(old);
        paths.truncate(MAX_PATHS);
        paths
    }
}
