//! A recipe is a step of advice as the TOML files write it, with `${names}` that are still to be filled in.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Risk {
    ReadOnly,
    #[default]
    Safe,
    Destructive,
}

/// What CloudFormation was doing to the resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum When {
    Deploy,
    Rollback,
    Delete,
}

impl When {
    pub fn of(resource_status: &str, rolling_back: bool) -> Self {
        match (resource_status.starts_with("DELETE"), rolling_back) {
            (true, _) => Self::Delete,
            (false, true) => Self::Rollback,
            (false, false) => Self::Deploy,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub text: String,
    /// The command is split into words before it is filled in. `--region` is added unless the command already has it.
    pub command: Option<String>,
    #[serde(default)]
    pub risk: Risk,
    /// The step applies only in these phases. An empty list means every phase.
    #[serde(default)]
    pub when: Vec<When>,
    /// The step applies only to these resource types. A final `*` stands for the rest of the name.
    #[serde(default)]
    pub types: Vec<String>,
    /// The step applies only if all of these variables are set.
    #[serde(default)]
    pub needs: Vec<String>,
    /// The step applies only if none of these variables is set.
    #[serde(default)]
    pub unless: Vec<String>,
    /// If true, the step applies only if no earlier step in its list did.
    #[serde(default)]
    pub otherwise: bool,
}
