//! Makes the reads that only the command line needs: templates, nested stacks, change sets and a StackSet's operations.

use aws_sdk_cloudformation::types::{
    self as sdk, ChangeAction, ChangeSetStatus, PolicyAction, Replacement, RequiresRecreation, TemplateStage,
};

use super::stack_sets::call_as;
use super::{Aws, failed, page, time};
use crate::model::{
    Change, ChangeSet, Disposal, Effect, Event, NESTED_STACK, OperationId, RawEvent, SKIPPED, StackId, StackSet,
    says_nothing_would_change,
};
use crate::ports::{CallError, CallResult, ErrorKind, Inspector, ListedResource, all_pages};
use crate::text::Masked;

impl Inspector for Aws {
    async fn template(&self, stack: &StackId, change_set: Option<&str>) -> CallResult<String> {
        let request = self
            .cloudformation(stack.region(), "GetTemplate")
            .await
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

    async fn resources(&self, stack: &StackId) -> CallResult<Vec<ListedResource>> {
        let resource = |found: &sdk::StackResourceSummary| {
            let resource_type = Masked::name(found.resource_type().unwrap_or_default());
            let is_nested_stack = resource_type == NESTED_STACK;
            let skip = || {
                let raw = RawEvent {
                    logical_resource_id: found.logical_resource_id.clone(),
                    physical_resource_id: found.physical_resource_id.clone(),
                    resource_type: found.resource_type.clone(),
                    resource_status: found.resource_status().map(ToString::to_string),
                    resource_status_reason: found.resource_status_reason.clone(),
                    ..RawEvent::default()
                };
                Event::new(stack, found.last_updated_timestamp().map(time).unwrap_or_default(), raw)
            };
            ListedResource {
                skip: found.resource_status_reason().is_some_and(|reason| reason.starts_with(SKIPPED)).then(skip),
                logical_id: Masked::name(found.logical_resource_id().unwrap_or_default()),
                child: if is_nested_stack { found.physical_resource_id().and_then(StackId::parse) } else { None },
                resource_type,
            }
        };
        all_pages(async |next| {
            let client = self.cloudformation(stack.region(), "ListStackResources").await;
            let request = client.list_stack_resources().stack_name(stack.arn()).set_next_token(next);
            let output = request.send().await.map_err(failed("ListStackResources"))?;
            Ok(page(output.stack_resource_summaries().iter().map(resource), output.next_token()))
        })
        .await
    }

    async fn exports(&self, region: &str) -> CallResult<Vec<(StackId, Masked)>> {
        let export =
            |found: &sdk::Export| Some((StackId::parse(found.exporting_stack_id()?)?, Masked::new(found.name()?)));
        all_pages(async |next| {
            let request = self.cloudformation(region, "ListExports").await.list_exports().set_next_token(next);
            let output = request.send().await.map_err(failed("ListExports"))?;
            Ok(page(output.exports().iter().filter_map(export), output.next_token()))
        })
        .await
    }

    async fn change_set(&self, stack: &StackId, name: &str) -> CallResult<ChangeSet> {
        // A nested change set is named by its ARN and belongs to another stack, so no stack name is sent with it.
        let owner = if name.starts_with("arn:") { None } else { Some(stack.arn().to_owned()) };
        let mut changes = Vec::new();
        let mut next = None;
        loop {
            let client = self.cloudformation(stack.region(), "DescribeChangeSet").await;
            let request = client.describe_change_set().change_set_name(name).set_stack_name(owner.clone());
            let page = request.set_next_token(next).send().await.map_err(failed("DescribeChangeSet"))?;
            let reason = page.status_reason().unwrap_or_default();
            if page.status() != Some(&ChangeSetStatus::CreateComplete) && !says_nothing_would_change(reason) {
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
    let targets = change.details().iter().filter_map(sdk::ResourceChangeDetail::target);
    let forcing: Vec<_> = targets
        .filter(|target| {
            matches!(target.requires_recreation(), Some(RequiresRecreation::Always | RequiresRecreation::Conditionally))
        })
        .collect();
    let effect = match (change.action(), change.replacement()) {
        (Some(ChangeAction::Remove), _) => Effect::Removed,
        (Some(ChangeAction::Add | ChangeAction::Import), _) => Effect::Added,
        (_, Some(Replacement::True)) => Effect::Replaced,
        (Some(ChangeAction::Modify), Some(Replacement::False)) => Effect::Modified,
        (Some(ChangeAction::Modify | ChangeAction::SyncWithActual), None | Some(Replacement::False))
            if forcing.is_empty() =>
        {
            Effect::Modified
        }
        // The replacement is conditional, or this version does not know the value. Either way it may happen.
        _ => Effect::MaybeReplaced,
    };
    Change {
        logical_id: Masked::name(change.logical_resource_id().unwrap_or_default()),
        resource_type: Masked::name(change.resource_type().unwrap_or_default()),
        effect,
        forced_by: forcing.iter().filter_map(|target| target.name().map(Masked::name)).collect(),
        disposal: change.policy_action().map(|action| match action {
            PolicyAction::Retain | PolicyAction::ReplaceAndRetain => Disposal::Retain,
            PolicyAction::Snapshot | PolicyAction::ReplaceAndSnapshot => Disposal::Snapshot,
            _ => Disposal::Delete,
        }),
        child: change.physical_resource_id().and_then(StackId::parse),
        child_change_set: change.change_set_id().map(str::to_owned),
    }
}

impl Aws {
    /// Returns the StackSet's newest operation, not counting drift detections.
    pub async fn latest_operation(&self, set: &StackSet) -> CallResult<Option<OperationId>> {
        let operations = all_pages(async |next| {
            let client = self.cloudformation(set.id.region(), "ListStackSetOperations").await;
            let request = client.list_stack_set_operations().stack_set_name(set.id.unique_name()).set_next_token(next);
            let output = request.set_call_as(call_as(set.is_delegated)).send().await;
            let output = output.map_err(failed("ListStackSetOperations"))?;
            Ok(page(output.summaries().to_vec(), output.next_token()))
        });
        let operations = operations.await?;
        let changes =
            operations.iter().filter(|found| found.action() != Some(&sdk::StackSetOperationAction::DetectDrift));
        let latest = changes.max_by_key(|found| found.creation_timestamp());
        Ok(latest.and_then(|found| OperationId::new(set.id.clone(), found.operation_id()?)))
    }
}
