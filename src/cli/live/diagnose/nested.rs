//! A nested stack that is changed directly fails without a trace in its root's status or events.

use std::collections::BTreeMap;

use anyhow::Result;
use tokio::sync::Mutex;

use super::Inquiry;
use crate::assess::Kind;
use crate::cli::examine::Examined;
use crate::cli::{Found, deletes};
use crate::diagnosis::Setback;
use crate::model::{DescribedStack, ListedStack, Stack, StackId, State, Status, Time};
use crate::ports::{Called, Clock, Stacks};

/// The stacks that are failed, running or rolled back, by region. One listing serves every root.
pub type Listings = Mutex<BTreeMap<String, Called<Vec<ListedStack>>>>;

impl Inquiry {
    /// For a root that has been at rest since `rested`. Those that were named come first.
    pub(super) async fn nested_failure(&self, root: &StackId, rested: Option<Time>) -> Result<Option<Examined>> {
        // Any other failure is left over from an operation of the root, whose own report covers it.
        let is_its_own = |state: &State| state.status.blocks_its_root() || (rested.is_some() && state.began > rested);
        let named = self.named_children.borrow().clone();
        for (_, id) in named.iter().filter(|(its_root, _)| its_root == root) {
            let child = self.once_at_rest(self.session.reread(id).await?).await?;
            if let Some(cancelled) = self.cancelled_delete_of(&child).await? {
                return Ok(Some(cancelled));
            }
            if is_its_own(&child.state) || child.state.status.refuses_deployment() {
                let examined = self.examine_nested(child).await?;
                if examined.report.kind != Kind::Healthy {
                    return Ok(Some(examined));
                }
            }
        }
        let mut children = self.listed_below(root).await?;
        children.retain(|child| is_its_own(&child.state));
        // A parent's report leads down to the stacks below it, and its operation began before theirs.
        children.sort_by_key(|child| (!child.state.status.blocks_its_root(), child.state.began));
        for ListedStack { id, .. } in &children {
            let child = self.once_at_rest(self.session.reread(id).await?).await?;
            // A listing lags, so the root may have changed this stack again since.
            if !is_its_own(&child.state) {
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
        self.within_cutoff(self.session.examine(child, true).await?).if_conclusive()
    }

    async fn cancelled_delete_of(&self, child: &DescribedStack) -> Called<Option<Examined>> {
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

    async fn listed_below(&self, root: &StackId) -> Called<Vec<ListedStack>> {
        let mut listings = self.listings.lock().await;
        if !listings.contains_key(root.region()) {
            let listing = self.session.aws.list(root.region(), &Status::watched()).await;
            listings.insert(root.region().to_owned(), listing);
        }
        let listing = listings[root.region()].as_ref().map_err(Clone::clone)?;
        Ok(listing.iter().filter(|stack| stack.root.as_ref() == Some(root)).cloned().collect())
    }
}
