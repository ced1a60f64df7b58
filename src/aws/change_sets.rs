//! Reads change sets: their changes, and why one failed. Only the command line does this, because no event announces a
//! change set.

use aws_sdk_cloudformation::types::{
    self as sdk, ChangeAction, EvaluationType, PolicyAction, Replacement, RequiresRecreation, ResourceAttribute,
};

use super::inspect::inputs;
use super::{Aws, failed, page, time};
use crate::model::{
    Change, ChangeSet, ChangeSetStatus, ChangeSetSummary, Disposal, Effect, Event, RawEvent, StackId, Time,
    ValidationWarning,
};
use crate::ports::{CallError, CallResult, ErrorKind, all_pages};
use crate::text::Masked;

/// Builds a `ChangeSetSummary` from the output of `ListChangeSets` or `DescribeChangeSet`. This is a macro because the
/// SDK gives the same fields in two unrelated types.
macro_rules! summary {
    ($source:ident, $fallback_stack:ident) => {
        ChangeSetSummary {
            arn: $source.change_set_id().unwrap_or_default().to_owned(),
            stack: $source.stack_id().and_then(StackId::parse).unwrap_or_else(|| $fallback_stack.clone()),
            created: $source.creation_time().map(time).unwrap_or_default(),
            status: match $source.status() {
                Some(sdk::ChangeSetStatus::CreatePending | sdk::ChangeSetStatus::CreateInProgress) => {
                    ChangeSetStatus::Creating
                }
                Some(sdk::ChangeSetStatus::Failed) => ChangeSetStatus::Failed,
                _ => ChangeSetStatus::Other,
            },
            reason: $source.status_reason().unwrap_or_default().into(),
        }
    };
}

impl Aws {
    pub async fn latest_change_set(&self, stack: &StackId) -> CallResult<Option<ChangeSetSummary>> {
        let all = all_pages(async |next| {
            let request = self.cloudformation(stack.region(), "ListChangeSets").await.list_change_sets();
            let output = request.stack_name(stack.arn()).set_next_token(next).send().await;
            let output = output.map_err(failed("ListChangeSets"))?;
            Ok(page(output.summaries().iter().map(|found| summary!(found, stack)), output.next_token()))
        });
        Ok(all.await?.into_iter().max_by_key(|found| found.created))
    }

    pub(super) async fn describe_change_set(&self, stack: &StackId, name: &str) -> CallResult<ChangeSet> {
        // A nested change set is named by its ARN and belongs to another stack, so no stack name is sent with it.
        let owner = if name.starts_with("arn:") { None } else { Some(stack.arn().to_owned()) };
        let describe = async |next| {
            let client = self.cloudformation(stack.region(), "DescribeChangeSet").await;
            let request = client.describe_change_set().change_set_name(name).set_stack_name(owner.clone());
            request.set_next_token(next).send().await.map_err(failed("DescribeChangeSet"))
        };
        let mut found = describe(None).await?;
        if !matches!(found.status(), Some(sdk::ChangeSetStatus::CreateComplete | sdk::ChangeSetStatus::Failed)) {
            let status = found.status().map_or("not ready", sdk::ChangeSetStatus::as_str);
            let text = format!("change set {name} is {status}, so it cannot be checked.");
            return Err(CallError::new(ErrorKind::Refused, &text));
        }
        let mut change_set = ChangeSet {
            summary: summary!(found, stack),
            changes: Vec::new(),
            inputs: inputs(found.parameters(), found.tags()),
            reverts_drift: found.deployment_mode() == Some(&sdk::DeploymentMode::RevertDrift),
        };
        loop {
            change_set.changes.extend(found.changes().iter().filter_map(sdk::Change::resource_change).map(change));
            let Some(next) = found.next_token.filter(|token| !token.is_empty()) else { return Ok(change_set) };
            found = describe(Some(next)).await?;
        }
    }

    pub async fn nested_change_set(&self, parent: &StackId, arn: &str) -> CallResult<ChangeSetSummary> {
        let request = self.cloudformation(parent.region(), "DescribeChangeSet").await.describe_change_set();
        let found = request.change_set_name(arn).send().await.map_err(failed("DescribeChangeSet"))?;
        Ok(summary!(found, parent))
    }

    /// Returns the errors that early validation and Hooks found in a change set, as events.
    pub async fn change_set_errors(&self, change_set: &ChangeSetSummary) -> CallResult<Vec<Event>> {
        let only_failures = sdk::EventFilter::builder().failed_events(true).build();
        let found = self.change_set_events(change_set, Some(only_failures)).await?;
        Ok(found.into_iter().map(|found| operation_event(&change_set.stack, change_set.created, found)).collect())
    }

    /// AWS does not say whether a warning counts as a failed event, so no filter is sent.
    pub async fn change_set_warnings(&self, change_set: &ChangeSetSummary) -> CallResult<Vec<ValidationWarning>> {
        let is_warning = |found: &sdk::OperationEvent| {
            found.validation_status() == Some(&sdk::ValidationStatus::Failed)
                && found.validation_failure_mode() == Some(&sdk::HookFailureMode::Warn)
        };
        let warning = |found: sdk::OperationEvent| ValidationWarning {
            logical_id: found.logical_resource_id().filter(|id| !id.is_empty()).map(Masked::name),
            resource_type: Masked::name(found.resource_type().unwrap_or_default()),
            reason: found.validation_status_reason.or(found.validation_name).unwrap_or_default().into(),
        };
        Ok(self.change_set_events(change_set, None).await?.into_iter().filter(is_warning).map(warning).collect())
    }

    async fn change_set_events(
        &self,
        ChangeSetSummary { arn, stack, .. }: &ChangeSetSummary,
        filter: Option<sdk::EventFilter>,
    ) -> CallResult<Vec<sdk::OperationEvent>> {
        all_pages(async |next| {
            let request = self.cloudformation(stack.region(), "DescribeEvents").await.describe_events();
            let request = request.stack_name(stack.arn()).change_set_name(arn).set_filters(filter.clone());
            let output = request.set_next_token(next).send().await.map_err(failed("DescribeEvents"))?;
            Ok(page(output.operation_events.into_iter().flatten(), output.next_token.as_deref()))
        })
        .await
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
        (Some(ChangeAction::Add), _) => Effect::Added,
        (Some(ChangeAction::Import), _) => Effect::Imported,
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
    let always_forcing = |detail: &sdk::ResourceChangeDetail| {
        let target =
            detail.target().filter(|target| target.requires_recreation() == Some(&RequiresRecreation::Always))?;
        if detail.evaluation() == Some(&EvaluationType::Dynamic) { None } else { target.name().map(Masked::name) }
    };
    let is_definite = |detail: &sdk::ResourceChangeDetail| {
        let attribute = detail.target().and_then(sdk::ResourceTargetDefinition::attribute);
        detail.evaluation() == Some(&EvaluationType::Static)
            && matches!(attribute, Some(ResourceAttribute::Properties | ResourceAttribute::Tags))
    };
    Change {
        logical_id: Masked::name(change.logical_resource_id().unwrap_or_default()),
        resource_type: Masked::name(change.resource_type().unwrap_or_default()),
        physical_id: change.physical_resource_id().map(Into::into),
        effect,
        is_definite: change.details().iter().any(is_definite),
        forced_by: forcing.iter().filter_map(|target| target.name().map(Masked::name)).collect(),
        always_forced_by: change.details().iter().filter_map(always_forcing).collect(),
        disposal: change.policy_action().map(|action| match action {
            PolicyAction::Retain | PolicyAction::ReplaceAndRetain => Disposal::Retain,
            PolicyAction::Snapshot | PolicyAction::ReplaceAndSnapshot => Disposal::Snapshot,
            _ => Disposal::Delete,
        }),
        child_change_set: change.change_set_id().map(str::to_owned),
    }
}

/// Converts an error that `DescribeEvents` gives to a stack event.
pub(super) fn operation_event(stack: &StackId, time: Time, found: sdk::OperationEvent) -> Event {
    let raw = RawEvent {
        event_id: found.event_id,
        logical_resource_id: found.logical_resource_id,
        resource_type: found.resource_type,
        hook_type: found.hook_type,
        hook_status: found.hook_status.map(|status| status.to_string()),
        hook_status_reason: found.hook_status_reason,
        hook_failure_mode: found.hook_failure_mode.map(|mode| mode.to_string()),
        validation_status: found.validation_status.map(|status| status.to_string()),
        validation_status_reason: found.validation_status_reason,
        validation_path: found.validation_path,
        validation_failure_mode: found.validation_failure_mode.map(|mode| mode.to_string()),
        ..RawEvent::default()
    };
    Event::new(stack, time, raw)
}
