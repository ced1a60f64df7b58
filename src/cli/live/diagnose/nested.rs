//! Finds a nested stack that failed when someone changed it directly. Its root stack's status and events do not show
//! such a failure.

use std::collections::BTreeMap;

use anyhow::Result;
use tokio::sync::Mutex;

use super::Inquiry;
use crate::assess::Kind;
use crate::cli::examine::Examined;
use crate::cli::{Found, deletes};
use crate::diagnosis::Setback;
use crate::model::{DescribedStack, ListedStack, Stack, StackId, State, Status, Time};
use crate::ports::{CallResult, Clock, Stacks};

/// A cache of the stacks that are failed, running or rolled back, by region. One listing serves every root stack.
pub type Listings = Mutex<BTreeMap<String, CallResult<Vec<ListedStack>>>>;

impl Inquiry {
    /// Looks for a failed nested stack under a root stack that has been at rest since `at_rest_since`. The nested
    /// stacks that the user named are checked first.
    pub(super) async fn nested_failure(&self, root: &StackId, at_rest_since: Option<Time>) -> Result<Option<Examined>> {
        // A nested stack's failure counts if it blocks the root stack, or began after the root stack came to rest. Any
        // other is left over from an operation of the root stack, whose own report covers it.
        let failed_independently =
            |state: &State| state.status.blocks_its_root() || (at_rest_since.is_some() && state.began > at_rest_since);
        for id in &self.named_below(root) {
            let (child, _) = self.wait_until_at_rest(self.session.reread(id).await?).await?;
            if let Some(cancelled) = self.cancelled_delete_of(&child).await? {
                return Ok(Some(cancelled));
            }
            if failed_independently(&child.state) || child.state.status.refuses_deployment() {
                let examined = self.examine_nested(child).await?;
                if examined.report.kind != Kind::Healthy {
                    return Ok(Some(examined));
                }
            }
        }
        let mut children = self.listed_below(root).await?;
        children.retain(|child| failed_independently(&child.state));
        // The oldest operation sorts first, which puts a parent before its children. Its report covers them too.
        children.sort_by_key(|child| (!child.state.status.blocks_its_root(), child.state.began));
        for ListedStack { id, .. } in &children {
            let (child, _) = self.wait_until_at_rest(self.session.reread(id).await?).await?;
            // A listing can be out of date, so the root stack may have changed this stack again since it was listed.
            if !failed_independently(&child.state) {
                continue;
            }
            let examined = self.examine_nested(child).await?;
            if examined.found() == Found::Problem {
                return Ok(Some(examined));
            }
        }
        Ok(None)
    }

    async fn examine_nested(&self, child: DescribedStack) -> Result<Examined> {
        self.apply_cutoff(self.session.examine(child, true).await?).if_conclusive()
    }

    async fn cancelled_delete_of(&self, child: &DescribedStack) -> CallResult<Option<Examined>> {
        let (aws, status) = (&self.session.aws, child.state.status);
        if status.refuses_deployment() || status == Status::DeleteComplete {
            return Ok(None);
        }
        let statuses = deletes::latest_statuses(aws, &child.id).await?;
        match deletes::cancelled(&Stack::Described(child.clone()), &statuses, aws.now()) {
            Some(cancelled) if self.is_recent(&cancelled) => {
                Ok(Some(self.with_setback(cancelled, Setback::DeleteCancelled).await))
            }
            _ => Ok(None),
        }
    }

    async fn listed_below(&self, root: &StackId) -> CallResult<Vec<ListedStack>> {
        let mut listings = self.listings.lock().await;
        if !listings.contains_key(root.region()) {
            let listing = self.session.aws.list(root.region(), &Status::swept()).await;
            listings.insert(root.region().to_owned(), listing);
        }
        let listing = listings[root.region()].as_ref().map_err(Clone::clone)?;
        Ok(listing.iter().filter(|stack| stack.root.as_ref() == Some(root)).cloned().collect())
    }
}
