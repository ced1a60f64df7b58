//! What `check` reads: templates, nested stacks and change sets.

use aws_sdk_cloudformation::types::{
    self as sdk, ChangeAction, ChangeSetStatus, PolicyAction, Replacement, RequiresRecreation, TemplateStage,
};

use super::{Aws, failed};
use crate::model::{NESTED_STACK, StackId};
use crate::ports::{CallError, Called, Change, ChangeSet, Effect, ErrorKind, Inspector};
use crate::text::Masked;

impl Inspector for Aws {
    async fn template(&self, stack: &StackId, change_set: Option<&str>) -> Called<String> {
        let request = self
            .cloudformation(stack.region())
            .get_template()
            .stack_name(stack.arn())
            .set_change_set_name(change_set.map(str::to_owned));
        Ok(request
            .template_stage(TemplateStage::Processed)
            .send()
            .await
            .map_err(failed("GetTemplate"))?
            .template_body
            .unwrap_or_default())
    }

    async fn children(&self, stack: &StackId) -> Called<Vec<StackId>> {
        let request = self.cloudformation(stack.region()).list_stack_resources().stack_name(stack.arn());
        let resources =
            request.into_paginator().items().send().try_collect().await.map_err(failed("ListStackResources"))?;
        let nested = resources.iter().filter(|resource| resource.resource_type() == Some(NESTED_STACK));
        Ok(nested.filter_map(|resource| StackId::parse(resource.physical_resource_id()?)).collect())
    }

    async fn exports(&self, region: &str) -> Called<Vec<(StackId, Masked)>> {
        let request = self.cloudformation(region).list_exports();
        let exports = request.into_paginator().items().send().try_collect().await.map_err(failed("ListExports"))?;
        Ok(exports
            .into_iter()
            .filter_map(|export| {
                StackId::parse(&export.exporting_stack_id?).zip(export.name.as_deref().map(Masked::new))
            })
            .collect())
    }

    async fn change_set(&self, stack: &StackId, name: &str) -> Called<ChangeSet> {
        // A nested change set comes as an ARN, and belongs to another stack.
        let request = self
            .cloudformation(stack.region())
            .describe_change_set()
            .change_set_name(name)
            .set_stack_name((!name.starts_with("arn:")).then(|| stack.arn().to_owned()));
        let mut changes = Vec::new();
        let mut next = None;
        loop {
            let page = request.clone().set_next_token(next).send().await.map_err(failed("DescribeChangeSet"))?;
            let reason = page.status_reason().unwrap_or_default();
            let is_empty =
                ["didn't contain changes", "No updates are to be performed"].iter().any(|words| reason.contains(words));
            if page.status() != Some(&ChangeSetStatus::CreateComplete) && !is_empty {
                let status = page.status().map_or("not ready", ChangeSetStatus::as_str);
                return Err(CallError::new(
                    ErrorKind::Refused,
                    &format!("change set {name} is {status}, so it cannot be checked. {reason}"),
                ));
            }
            changes.extend(page.changes().iter().filter_map(sdk::Change::resource_change).map(change));
            next = page.next_token.filter(|token| !token.is_empty());
            if next.is_none() {
                return Ok(ChangeSet {
                    stack: page.stack_id.as_deref().and_then(StackId::parse).unwrap_or_else(|| stack.clone()),
                    changes,
                });
            }
        }
    }
}

fn change(change: &sdk::ResourceChange) -> Change {
    let effect = match (change.action(), change.replacement()) {
        (Some(ChangeAction::Remove), _) => Effect::Removed,
        (Some(ChangeAction::Add | ChangeAction::Import), _) => Effect::Added,
        (_, Some(Replacement::True)) => Effect::Replaced,
        (Some(ChangeAction::Dynamic), _) | (_, Some(Replacement::Conditional)) => Effect::MaybeReplaced,
        _ => Effect::Modified,
    };
    let targets = change.details().iter().filter_map(sdk::ResourceChangeDetail::target);
    let forcing = targets.filter(|target| {
        matches!(target.requires_recreation(), Some(RequiresRecreation::Always | RequiresRecreation::Conditionally))
    });
    Change {
        logical_id: Masked::name(change.logical_resource_id().unwrap_or_default()),
        resource_type: Masked::name(change.resource_type().unwrap_or_default()),
        effect,
        forced_by: forcing.filter_map(|target| target.name().map(Masked::name)).collect(),
        kept: change.policy_action().map(|action| {
            matches!(
                action,
                PolicyAction::Retain
                    | PolicyAction::Snapshot
                    | PolicyAction::ReplaceAndRetain
                    | PolicyAction::ReplaceAndSnapshot
            )
        }),
        child: change.physical_resource_id().and_then(StackId::parse),
        child_change_set: change.change_set_id().map(str::to_owned),
    }
}
