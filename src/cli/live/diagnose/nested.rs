//! A nested stack that is changed directly fails without a trace in its root's status or events.

use std::collections::BTreeMap;

use anyhow::Result;
use tokio::sync::Mutex;

use super::Inquiry;
use crate::assess::Kind;
use crate::cli::Found;
use crate::cli::examine::Examined;
use crate::model::{ListedStack, StackId, State, Status, Time};
use crate::ports::{Called, Stacks};

/// The stacks that are failed, running or rolled back, by region. One listing serves every root.
pub type Listings = Mutex<BTreeMap<String, Called<Vec<ListedStack>>>>;

impl Inquiry {
    /// For a root that has been at rest since `rested`. A running stack is given only if it was named or has failed.
    pub(super) async fn nested_failure(&self, root: &StackId, rested: Option<Time>) -> Result<Option<Examined>> {
        let is_named = |id: &StackId| self.names.iter().any(|name| name == id.name() || name == id.arn());
        // Anything else is left over from an operation of the root, whose own report covers it.
        let is_its_own_doing = |id: &StackId, state: &State| {
            state.status.blocks_its_root()
                || (rested.is_some() && state.began > rested)
                || (is_named(id) && state.status.refuses_deployment())
        };
        let mut children = self.listed_below(root).await?;
        // A listing can show less than a description, so a stack that was named is always described.
        children.retain(|child| is_named(&child.id) || is_its_own_doing(&child.id, &child.state));
        // A parent's report leads down to the stacks below it, and its operation began before theirs.
        children.sort_by_key(|child| (!child.state.status.blocks_its_root(), child.state.began));
        for ListedStack { id, .. } in &children {
            let child = self.once_at_rest(self.session.reread(id).await?).await?;
            if is_its_own_doing(id, &child.state) {
                let examined = self.within_cutoff(self.session.examine(child, true).await?).if_conclusive()?;
                if examined.found() == Found::Problem || (is_named(id) && examined.report.kind == Kind::Running) {
                    return Ok(Some(examined));
                }
            }
        }
        Ok(None)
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
