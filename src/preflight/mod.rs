//! What would lose data in, or block, the next deployment. It only reads.

mod changes;
mod standing;
mod template;
#[cfg(test)]
mod tests;

pub use changes::{Change, ChangeSet, Effect, check_change_set};
use serde::Serialize;
pub use standing::{check_drift, check_stack, family};

use crate::history::StackId;
use crate::ports::Called;
use crate::report::clean;

pub trait Inspector {
    /// After transforms. The deployed one, or the one that a change set would deploy.
    async fn template(&self, stack: &StackId, change_set: Option<&str>) -> Called<String>;
    async fn children(&self, stack: &StackId) -> Called<Vec<StackId>>;
    /// Each export in the region, with the stack that exports it.
    async fn exports(&self, region: &str) -> Called<Vec<(StackId, String)>>;
    /// An error unless the change set is complete.
    async fn change_set(&self, stack: &StackId, name: &str) -> Called<ChangeSet>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Problem,
    Warning,
    Note,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    RefusesDeployment,
    DataLoss,
    Replacement,
    UnprotectedData,
    NoTerminationProtection,
    Drift,
    ImportedExport,
    NoServiceTimeout,
    NoServiceRole,
    NotChecked,
}

#[derive(Clone, Debug, Serialize)]
pub struct Concern {
    pub level: Level,
    pub code: Code,
    pub stack: String,
    pub logical_id: Option<String>,
    pub text: String,
}

impl Concern {
    pub fn new(code: Code, stack: &StackId, logical_id: Option<&str>, text: &str) -> Self {
        let level = match code {
            Code::RefusesDeployment | Code::DataLoss => Level::Problem,
            Code::Replacement => Level::Note,
            _ => Level::Warning,
        };
        Self { level, code, stack: stack.name().to_owned(), logical_id: logical_id.map(clean), text: clean(text) }
    }
}
