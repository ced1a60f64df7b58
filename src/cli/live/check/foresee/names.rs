//! Looks up which stacks own the names that a deployment gives to its new resources.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;

use super::{Code, Forecaster};
use crate::forecast::SchemasByType;
use crate::forecast::name_taken::{self, NewName};
use crate::model::{OwnedResource, StackId, Status};
use crate::ports::{CallResult, Evidence, Inspector, Stacks};

const NAMES: &str = "whether every new name is free";
/// Up to this many names are simply asked about, without first counting the region's stacks.
const FEW_NAMES: usize = 10;
/// The most names or stacks that are looked up for one deployment. That many take 15 seconds at the rate limit.
const MAX_LOOK_UPS: usize = 80;
/// `DescribeStackResources` gives only this many of a stack's resources.
const MAX_DESCRIBED: usize = 100;

impl Forecaster<'_> {
    pub(super) async fn taken_names(&self, schemas: &SchemasByType) {
        let new: Vec<NewName> = self.own.iter().flat_map(|proposal| name_taken::new_names(proposal, schemas)).collect();
        let names: BTreeSet<&str> = new.iter().map(|new| &*new.name).collect();
        let found = match self.list_every_stack(names.len()).await {
            Some(found) => found,
            None => self.look_up_each(names).await,
        };
        for new in &new {
            self.add_outlooks(Code::NameTaken, new.proposal, name_taken::forecast(new, &found, self.all));
        }
    }

    /// Returns the resources of all the region's stacks, if that is permitted and needs fewer calls than the names do.
    async fn list_every_stack(&self, names: usize) -> Option<Vec<OwnedResource>> {
        if names <= FEW_NAMES {
            return None;
        }
        let has_resources = |status: &Status| !matches!(status, Status::DeleteComplete | Status::ReviewInProgress);
        let statuses: Vec<Status> = Status::known().filter(has_resources).collect();
        let stacks = self.account.aws.list(self.region, &statuses).await.ok()?;
        if stacks.len() > names.min(MAX_LOOK_UPS) {
            return None;
        }
        Some(try_join_all(stacks.iter().map(|stack| self.owned_by(&stack.id))).await.ok()?.concat())
    }

    async fn look_up_each(&self, names: BTreeSet<&str>) -> Vec<OwnedResource> {
        if names.len() > MAX_LOOK_UPS {
            self.unchecked.add(NAMES, format!("only {MAX_LOOK_UPS} of the {} names are looked up", names.len()));
        }
        let look_up = async |name: &&str| {
            let mut found = self.account.aws.resources_of_stack_with(self.region, name).await?;
            let has_the_name = |resource: &OwnedResource| resource.physical_id.expose() == *name;
            if found.len() >= MAX_DESCRIBED && !found.iter().any(has_the_name) {
                let listed = self.owned_by(&found[0].stack).await;
                found = self.unchecked.ok_or_note(NAMES, listed).unwrap_or_default();
            }
            found.retain(has_the_name);
            Ok(found)
        };
        let answers = self.unchecked.ask_each(NAMES, names.into_iter().take(MAX_LOOK_UPS), look_up).await;
        answers.into_iter().flat_map(|(_, found)| found).collect()
    }

    async fn owned_by(&self, stack: &StackId) -> CallResult<Vec<OwnedResource>> {
        Ok(self.account.resources(stack).await?.into_iter().filter_map(|resource| resource.owned).collect())
    }
}
