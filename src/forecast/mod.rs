//! Foresees how a change set would fail, and where its rollback would stick. Each forecast has its own file.
//!
//! A forecast of failure blocks a release, so none rests on a guess. Whatever is unknown gives no forecast.

mod arns;
pub mod aws_warning;
pub mod export_in_use;
pub mod export_missing;
pub mod fixed_name;
pub mod index_changes;
mod inverses;
pub mod name_taken;
mod names;
pub mod one_way;
mod proposal;
pub mod role_cannot_undo;
pub mod skipped_resource;
pub mod stack_policy;
#[cfg(test)]
pub mod tests;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use proposal::Proposal;

use crate::advice::Step;
use crate::model::{Change, OUTPUT, Schema};
use crate::text::Masked;

/// The schemas that could be read, by resource type.
pub type SchemasByType = BTreeMap<Masked, Rc<Schema>>;

pub struct Forecast {
    /// The logical id and the type of the resource or the output that it is about.
    pub about: Option<(Masked, Masked)>,
    /// The path of the property to change, such as `/TableName`.
    pub property: Option<Masked>,
    /// Says what would happen, and why.
    pub text: String,
    pub steps: Vec<Step>,
}

/// The result of a forecast that depends on other stacks.
pub enum Outlook {
    Finding(Forecast),
    /// The outcome depends on another change. The text says how, such as which stack to deploy first.
    Note(String),
}

impl Forecast {
    fn of(change: &Change, text: String, steps: Vec<Step>) -> Self {
        Self { about: Some((change.logical_id.clone(), change.resource_type.clone())), property: None, text, steps }
    }

    fn of_output(logical_id: &str, text: String, steps: Vec<Step>) -> Self {
        Self { about: Some((Masked::name(logical_id), Masked::name(OUTPUT))), property: None, text, steps }
    }

    /// `path` has no leading slash.
    fn at_property(self, path: Option<&str>) -> Self {
        Self { property: path.map(|path| Masked::new(&format!("/{path}"))), ..self }
    }
}
