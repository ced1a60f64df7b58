//! One thing that `check` found.

use serde::Serialize;

use crate::cli::rule::{Code, Rule};
use crate::model::StackId;
use crate::text::Masked;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Problem,
    Warning,
    Note,
}

#[derive(Clone, Debug, Serialize)]
pub struct Concern {
    pub level: Level,
    pub code: Code,
    pub stack: String,
    pub logical_id: Option<Masked>,
    pub text: Masked,
    /// `--allow` names it, so it fails nothing.
    pub allowed: bool,
}

impl Concern {
    pub fn new(code: Code, stack: &StackId, logical_id: Option<&str>, text: &str) -> Self {
        let level = match code {
            Code::RefusesDeployment | Code::DataLoss | Code::NoStack => Level::Problem,
            Code::Replacement | Code::StartsEmpty => Level::Note,
            _ => Level::Warning,
        };
        Self {
            level,
            code,
            stack: stack.name().to_owned(),
            logical_id: logical_id.map(Masked::name),
            text: Masked::new(text),
            allowed: false,
        }
    }

    pub fn is_named_by(&self, rule: &Rule) -> bool {
        rule.code == self.code && (rule.logical_id.is_none() || rule.logical_id == self.logical_id)
    }

    /// The rule that names its resource wins, and between equals the denial.
    pub fn apply(&mut self, allowed: &[Rule], denied: &[Rule]) {
        let closest = |rules: &[Rule]| {
            rules.iter().filter(|rule| self.is_named_by(rule)).map(|rule| rule.logical_id.is_some()).max()
        };
        let (allowance, denial) = (closest(allowed), closest(denied));
        self.allowed = allowance > denial;
        if denial.is_some() && !self.allowed {
            self.level = Level::Problem;
        }
    }
}
