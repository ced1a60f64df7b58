//! A step as the data files write it, with `${names}` to fill in.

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
    /// Split into words before it is filled in. `--region` is added, unless it has its own.
    pub command: Option<String>,
    #[serde(default)]
    pub risk: Risk,
    /// Only at these times. Empty means always.
    #[serde(default)]
    pub when: Vec<When>,
    /// Only for these resource types. A final `*` stands for the rest of the name.
    #[serde(default)]
    pub types: Vec<String>,
    /// Only when these names are known.
    #[serde(default)]
    pub needs: Vec<String>,
    /// Only when none of these names is known.
    #[serde(default)]
    pub unless: Vec<String>,
    /// Only when no step above it applied.
    #[serde(default)]
    pub otherwise: bool,
}
