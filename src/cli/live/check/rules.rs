//! Checks the `--allow` rules against the findings of all the stacks that are checked together.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::Concern;
use crate::cli::rule::Rule;
use crate::text::listed;

/// Fails if an `--allow` rule matches resources in several stacks. A template that is used twice gives two resources
/// the same logical id, and the user may mean only one of them. `by_root` has a list for each root stack.
pub fn refuse_ambiguous(allowed: &[Rule], by_root: &[&[Concern]]) -> Result<()> {
    for rule in allowed.iter().filter(|rule| rule.logical_id.is_some()) {
        let is_named = |concern: &&Concern| concern.is_named_by(rule);
        ensure!(
            by_root.iter().filter(|concerns| concerns.iter().any(|concern| is_named(&concern))).count() <= 1,
            "--allow {rule} fits several root stacks. Check each one that you mean by itself."
        );
        let named = by_root.iter().copied().flatten().filter(is_named);
        let exact: BTreeSet<String> = named.map(|concern| concern.exact_rule().to_string()).collect();
        ensure!(
            exact.len() <= 1,
            "--allow {rule} fits several stacks. Name each one that you mean: {}.",
            listed(exact)
        );
    }
    Ok(())
}

/// An unused rule is pointed out because, if it stays in a pipeline, it will allow a later loss of that resource.
pub fn notes_on_unused(allowed: &[Rule], by_root: &[&[Concern]]) -> Vec<String> {
    let is_used = |rule: &Rule| by_root.iter().copied().flatten().any(|concern| concern.is_named_by(rule));
    let unused = allowed.iter().filter(|rule| rule.logical_id.is_some() && !is_used(rule));
    unused.map(|rule| format!("--allow {rule} matched nothing.")).collect()
}
