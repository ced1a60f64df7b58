//! Resolves the user's patterns to root stacks.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Error, Result, ensure};
use glob::Pattern;
use tokio::sync::OnceCell;

use super::session::Session;
use crate::model::{ListedStack, StackId, Status, Time};
use crate::ports::{CallResult, Stacks};
use crate::settings::{is_pattern, pattern};

impl Session {
    /// Returns the names as they are, and the ARN of each root stack that a pattern matches. A deleted stack
    /// matches only if `deleted_since` is given, and it was deleted after that.
    pub async fn expand_patterns(
        &self,
        names: &[String],
        deleted_since: Option<Time>,
        errors: &mut Vec<Error>,
    ) -> Vec<String> {
        let listing = OnceCell::new();
        let matches = async |name: &str| -> Result<Vec<String>> {
            let pattern = parse_pattern(name)?;
            let statuses: Vec<Status> =
                Status::known().filter(|status| deleted_since.is_some() || *status != Status::DeleteComplete).collect();
            let all = listing
                .get_or_try_init(|| self.latest_of_each_name(&statuses, deleted_since.unwrap_or_default()))
                .await?;
            let found: Vec<&StackId> = all.values().filter(|id| pattern.matches(id.name())).collect();
            ensure!(!found.is_empty(), "no root stack in {} matches {name}.", self.region);
            Ok(found.into_iter().map(|id| id.arn().to_owned()).collect())
        };
        let (patterns, mut expanded): (BTreeSet<String>, BTreeSet<String>) =
            names.iter().cloned().partition(|name| is_pattern(name));
        for pattern in patterns {
            match matches(&pattern).await {
                Ok(found) => expanded.extend(found),
                Err(error) => errors.push(error),
            }
        }
        expanded.into_iter().collect()
    }

    /// Returns the latest root stack of each name, leaving out stacks that were deleted before `earliest`.
    pub async fn latest_of_each_name(
        &self,
        statuses: &[Status],
        earliest: Time,
    ) -> CallResult<BTreeMap<String, StackId>> {
        let exists = |stack: &ListedStack| stack.state.status != Status::DeleteComplete;
        let mut listed = self.aws.list(&self.region, statuses).await?;
        listed.retain(|stack| stack.root.is_none() && (exists(stack) || stack.state.began >= Some(earliest)));
        listed.sort_by_key(|stack| (exists(stack), stack.state.began));
        Ok(listed.into_iter().map(|stack| (stack.id.name().to_owned(), stack.id)).collect())
    }
}

pub fn parse_pattern(text: &str) -> Result<Pattern> {
    pattern(text).with_context(|| format!("{text} is not a pattern"))
}
