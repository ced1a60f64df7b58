//! A resource that no longer matches its template. There is no field for values, which can be secret.

use serde::Serialize;

use super::stable_hash;
use crate::text::clean;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Drift {
    pub logical_id: String,
    pub resource_type: String,
    pub deleted: bool,
    pub paths: Vec<String>,
}

impl Drift {
    pub fn new<'a>(
        logical_id: &str,
        resource_type: &str,
        deleted: bool,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut paths: Vec<String> = paths.into_iter().map(clean).collect();
        paths.sort();
        paths.dedup();
        Self { logical_id: clean(logical_id), resource_type: clean(resource_type), deleted, paths }
    }
}

/// The same for the same set of drifted properties, in any order.
pub fn drift_identity(drifts: &[Drift]) -> String {
    let mut lines: Vec<String> = drifts
        .iter()
        .map(|drift| format!("{} {} {}", drift.logical_id, drift.deleted, drift.paths.join(" ")))
        .collect();
    lines.sort();
    stable_hash(&lines.join("\n"))
}
