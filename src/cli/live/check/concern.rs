//! Defines a finding of `check`, and how `--allow` and `--deny` apply to it.

use serde::Serialize;

use super::family::Member;
use crate::cli::rule::{Code, Rule};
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
    /// The logical ids of the nested stacks that lead from the root stack to `stack`.
    pub path: Vec<Masked>,
    pub logical_id: Option<Masked>,
    pub text: Masked,
    /// True if `--allow` names this finding, so that it cannot fail the check.
    pub allowed: bool,
}

impl Concern {
    pub fn new(code: Code, stack: &Member, logical_id: Option<&str>, text: &str) -> Self {
        let level = match code {
            Code::RefusesDeployment | Code::DataLoss | Code::NoStack => Level::Problem,
            Code::Replacement | Code::Removal | Code::StartsEmpty => Level::Note,
            _ => Level::Warning,
        };
        Self {
            level,
            code,
            stack: stack.id.name().to_owned(),
            path: stack.path.clone(),
            logical_id: logical_id.map(Masked::name),
            text: Masked::new(text),
            allowed: false,
        }
    }

    pub fn is_named_by(&self, rule: &Rule) -> bool {
        rule.code == self.code
            && (rule.logical_id.is_none() || rule.logical_id == self.logical_id)
            && rule.path.as_ref().is_none_or(|path| *path == self.path)
    }

    /// Returns the rule that names this finding's resource and no other.
    pub fn exact_rule(&self) -> Rule {
        Rule { code: self.code, path: Some(self.path.clone()), logical_id: self.logical_id.clone() }
    }

    /// Applies the `--allow` and `--deny` rules. The most specific rule that matches wins, and `--deny` wins a tie.
    pub fn apply(&mut self, allowed: &[Rule], denied: &[Rule]) {
        let specificity = |rules: &[Rule]| {
            rules
                .iter()
                .filter(|rule| self.is_named_by(rule))
                .map(|rule| (rule.logical_id.is_some(), rule.path.is_some()))
                .max()
        };
        let (best_allow, best_deny) = (specificity(allowed), specificity(denied));
        self.allowed = best_allow > best_deny;
        if best_deny.is_some() && !self.allowed {
            self.level = Level::Problem;
        }
    }
}
