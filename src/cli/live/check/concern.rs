//! One thing that `check` found.

use serde::Serialize;

use crate::model::StackId;
use crate::text::Masked;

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
    pub logical_id: Option<Masked>,
    pub text: Masked,
}

impl Concern {
    pub fn new(code: Code, stack: &StackId, logical_id: Option<&str>, text: &str) -> Self {
        let level = match code {
            Code::RefusesDeployment | Code::DataLoss => Level::Problem,
            Code::Replacement => Level::Note,
            _ => Level::Warning,
        };
        Self {
            level,
            code,
            stack: stack.name().to_owned(),
            logical_id: logical_id.map(Masked::name),
            text: Masked::new(text),
        }
    }
}
