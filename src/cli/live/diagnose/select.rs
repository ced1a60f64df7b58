//! Resolves the user's names and patterns to root stacks.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Error, Result, ensure};
use glob::Pattern;
use tokio::sync::OnceCell;

use super::Inquiry;
use crate::model::{DescribedStack, ListedStack, StackId, Status};
use crate::ports::{CallResult, Stacks};
use crate::settings::{is_pattern, pattern};

impl Inquiry {
    /// Returns the root stack for a name. A stack that deleted itself after a failed create cannot be described by
    /// name, so the list of deleted stacks is searched too.
    pub async fn find(&self, name: &str) -> Result<DescribedStack> {
        if let Some(target) = self.session.look_up(name).await? {
            if let Some(child) = target.named_child {
                self.named_children.borrow_mut().push((target.root.id.clone(), child.id));
            }
            return Ok(target.root);
        }
        let deleted = self.latest_of_each_name(&[Status::DeleteComplete]).await.unwrap_or_default();
        self.session.reread(deleted.get(name).ok_or_else(|| self.session.no_such_stack(name))?).await
    }

    /// Returns the names as they are, and the ARN of each root stack that a pattern matches.
    pub(super) async fn expand_patterns(&self, names: &[String], errors: &mut Vec<Error>) -> Vec<String> {
        let listing = OnceCell::new();
        let matches = async |name: &str| -> Result<Vec<String>> {
            let pattern = parse_pattern(name)?;
            let statuses: Vec<Status> = Status::known().collect();
            let all = listing.get_or_try_init(|| self.latest_of_each_name(&statuses)).await?;
            let found: Vec<&StackId> = all.values().filter(|id| pattern.matches(id.name())).collect();
            ensure!(!found.is_empty(), "no root stack in {} matches {name}.", self.session.region);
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

    /// Returns the latest root stack of each name, leaving out stacks that were deleted long ago.
    async fn latest_of_each_name(&self, statuses: &[Status]) -> CallResult<BTreeMap<String, StackId>> {
        let exists = |stack: &ListedStack| stack.state.status != Status::DeleteComplete;
        let mut listed = self.session.aws.list(&self.session.region, statuses).await?;
        listed.retain(|stack| stack.root.is_none() && (exists(stack) || stack.state.began >= Some(self.earliest())));
        listed.sort_by_key(|stack| (exists(stack), stack.state.began));
        Ok(listed.into_iter().map(|stack| (stack.id.name().to_owned(), stack.id)).collect())
    }
}

pub fn parse_pattern(text: &str) -> Result<Pattern> {
    pattern(text).with_context(|| format!("{text} is not a pattern"))
}
