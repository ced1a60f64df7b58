//! A step as the data files write it, with `${names}` to fill in.

use serde::Deserialize;

use super::{Risk, Step, Variables};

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub text: String,
    /// Split into words before it is filled in. `--region` is added.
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

pub fn cook(recipes: &[Recipe], variables: &Variables, when: When) -> Vec<Step> {
    let mut steps = Vec::new();
    for recipe in recipes {
        if recipe.applies(variables, when) && (steps.is_empty() || !recipe.otherwise) {
            steps.extend(recipe.fill(variables));
        }
    }
    steps
}

impl Recipe {
    fn applies(&self, variables: &Variables, when: When) -> bool {
        let actual = variables.get("type").unwrap_or_default();
        let is_type =
            |wanted: &String| wanted.strip_suffix('*').map_or(wanted == actual, |prefix| actual.starts_with(prefix));
        let is_known = |name: &String| variables.get(name).is_some();
        (self.when.is_empty() || self.when.contains(&when))
            && (self.types.is_empty() || self.types.iter().any(is_type))
            && self.needs.iter().all(is_known)
            && !self.unless.iter().any(is_known)
    }

    pub fn fill(&self, variables: &Variables) -> Option<Step> {
        let step = Step::new(self.risk, variables.fill(&self.text)?);
        let Some(command) = &self.command else {
            return Some(step);
        };
        let words: Option<Vec<String>> = shlex::split(command)?.iter().map(|word| variables.fill(word)).collect();
        Some(step.run(words?, variables.get("region")?))
    }
}
