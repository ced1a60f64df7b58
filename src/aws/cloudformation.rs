//! Implements the ports for stacks, events and rollbacks on the CloudFormation SDK.

use aws_config::retry::RetryConfig;
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::primitives::DateTime;
use aws_sdk_cloudformation::types as sdk;

use super::{Aws, failed, page, time};
use crate::model::{DeploymentConfig, DescribedStack, Drift, Event, ListedStack, RawEvent, StackId, State, Status};
use crate::ports::{CallError, CallResult, Continued, ErrorKind, Events, ResultPage, Rollbacks, Stacks, all_pages};
use crate::text::{Masked, Unmasked};

impl Aws {
    /// Describes the stack with this name or ARN. Returns `None` if there is no such stack.
    pub async fn describe_named(&self, region: &str, name: &str) -> CallResult<Option<DescribedStack>> {
        let client = self.cloudformation(region, "DescribeStacks").await;
        match client.describe_stacks().stack_name(name).send().await {
            Ok(output) => match output.stacks().iter().find_map(described) {
                // AWS reports a missing stack as an error, so an empty list does not mean that the stack is gone.
                None => Err(CallError::new(ErrorKind::Unanswered, "DescribeStacks answered with no stack")),
                found => Ok(found),
            },
            Err(error) if error.code() == Some("ValidationError") && says(&error, "does not exist") => Ok(None),
            Err(error) => Err(failed("DescribeStacks")(error)),
        }
    }
}

impl Stacks for Aws {
    async fn describe(&self, stack: &StackId) -> CallResult<Option<DescribedStack>> {
        self.describe_named(stack.region(), stack.arn()).await
    }

    async fn list(&self, region: &str, statuses: &[Status]) -> CallResult<Vec<ListedStack>> {
        all_pages(async |next| {
            let filter = statuses.iter().map(|status| status.name().into()).collect();
            let request = self.cloudformation(region, "ListStacks").await.list_stacks().set_next_token(next);
            let output = request.set_stack_status_filter(Some(filter)).send().await.map_err(failed("ListStacks"))?;
            Ok(page(output.stack_summaries().iter().filter_map(listed), output.next_token()))
        })
        .await
    }

    async fn drifts(&self, stack: &StackId) -> CallResult<Vec<Drift>> {
        let wanted = vec![sdk::StackResourceDriftStatus::Modified, sdk::StackResourceDriftStatus::Deleted];
        let mut drifts = all_pages(async |next| {
            let client = self.cloudformation(stack.region(), "DescribeStackResourceDrifts").await;
            let request = client.describe_stack_resource_drifts().stack_name(stack.arn()).set_next_token(next);
            let output = request.set_stack_resource_drift_status_filters(Some(wanted.clone())).send().await;
            let output = output.map_err(failed("DescribeStackResourceDrifts"))?;
            Ok(page(output.stack_resource_drifts().iter().filter_map(drift), output.next_token()))
        })
        .await?;
        drifts.sort();
        Ok(drifts)
    }
}

impl Events for Aws {
    async fn events(&self, stack: &StackId, next: Option<String>) -> CallResult<ResultPage<Event>> {
        let client = self.cloudformation(stack.region(), "DescribeStackEvents").await;
        let request = client.describe_stack_events().stack_name(stack.arn()).set_next_token(next);
        let output = request.send().await.map_err(failed("DescribeStackEvents"))?;
        Ok(page(output.stack_events.into_iter().flatten().map(|raw| event(stack, raw)), output.next_token.as_deref()))
    }
}

impl Rollbacks for Aws {
    async fn continue_rollback(&self, stack: &StackId, token: &str) -> CallResult<Continued> {
        let client = self.cloudformation(stack.region(), "ContinueUpdateRollback").await;
        let request = client.continue_update_rollback().stack_name(stack.arn()).client_request_token(token);
        let only_once = aws_sdk_cloudformation::Config::builder().retry_config(RetryConfig::disabled());
        match request.customize().config_override(only_once).send().await {
            Ok(_) => Ok(Continued::Started),
            Err(error) if error.code() == Some("TokenAlreadyExistsException") => Ok(Continued::Started),
            Err(error) if says(&error, "cannot be called from") => Ok(Continued::StatusChanged),
            Err(error) => {
                let error = failed("ContinueUpdateRollback")(error);
                // AWS does not document its error for a stack in the wrong status, so check the status itself.
                let moved_on = |now: Option<DescribedStack>| {
                    now.is_none_or(|now| now.state.status != Status::UpdateRollbackFailed)
                };
                if !error.is_transient() && self.describe(stack).await.is_ok_and(moved_on) {
                    Ok(Continued::StatusChanged)
                } else {
                    Err(error)
                }
            }
        }
    }
}

pub(super) fn says(error: &impl ProvideErrorMetadata, words: &str) -> bool {
    error.message().is_some_and(|message| message.contains(words))
}

/// Builds a `State` from a listing or a description. This is a macro because the SDK gives the same fields two
/// unrelated types.
macro_rules! state {
    ($source:ident) => {{
        let times: [Option<DateTime>; 3] = [$source.creation_time, $source.last_updated_time, $source.deletion_time];
        State {
            status: Status::parse($source.stack_status()?.as_str()),
            began: times.iter().flatten().map(time).max(),
            // Making a change set is an operation too, but it changes nothing and logs no stack event.
            operation: $source
                .last_operations()
                .iter()
                .find(|operation| operation.operation_type() != Some(&sdk::OperationType::CreateChangeset))
                .and_then(|operation| operation.operation_id().map(str::to_owned)),
        }
    }};
}

fn root_of(id: &StackId, root: Option<&str>, parent: Option<&str>) -> Option<StackId> {
    root.or(parent).and_then(StackId::parse).filter(|root| root != id)
}

fn listed(summary: &sdk::StackSummary) -> Option<ListedStack> {
    let id = StackId::parse(summary.stack_id()?)?;
    Some(ListedStack {
        state: state!(summary),
        reason: summary.stack_status_reason().map(Unmasked::from),
        root: root_of(&id, summary.root_id(), summary.parent_id()),
        parent: summary.parent_id().and_then(StackId::parse),
        id,
    })
}

fn described(stack: &sdk::Stack) -> Option<DescribedStack> {
    let id = StackId::parse(stack.stack_id()?)?;
    let config = stack.deployment_config();
    let disable_rollback = config.and_then(sdk::DeploymentConfig::disable_rollback);
    let is_express = config.and_then(sdk::DeploymentConfig::mode).is_some_and(|mode| mode.as_str() == "EXPRESS");
    Some(DescribedStack {
        state: state!(stack),
        reason: stack.stack_status_reason().map(Unmasked::from),
        root: root_of(&id, stack.root_id(), stack.parent_id()),
        parent: stack.parent_id().and_then(StackId::parse),
        termination_protected: stack.enable_termination_protection == Some(true),
        rollback_disabled: stack.disable_rollback == Some(true) || disable_rollback == Some(true) || is_express,
        express: is_express.then_some(DeploymentConfig { disable_rollback }),
        role: stack.role_arn().filter(|role| !role.is_empty()).map(Masked::new),
        tags: tags(stack.tags()),
        parameters: stack.parameters().iter().filter_map(sdk::Parameter::parameter_key).map(Masked::name).collect(),
        capabilities: stack.capabilities.iter().flatten().map(|capability| Masked::name(capability.as_str())).collect(),
        description: stack.description().map(Unmasked::from),
        change_set: stack.change_set_id().map(Unmasked::from),
        id,
    })
}

pub(super) fn tags(tags: &[sdk::Tag]) -> Vec<(Unmasked, Unmasked)> {
    tags.iter().filter_map(|tag| Some((tag.key()?.into(), tag.value().unwrap_or_default().into()))).collect()
}

fn drift(found: &sdk::StackResourceDrift) -> Option<Drift> {
    let deleted = match found.stack_resource_drift_status()? {
        sdk::StackResourceDriftStatus::Deleted => true,
        sdk::StackResourceDriftStatus::Modified => false,
        _ => return None,
    };
    let paths = found.property_differences().iter().filter_map(sdk::PropertyDifference::property_path);
    Some(Drift::new(
        found.logical_resource_id().unwrap_or_default(),
        found.resource_type().unwrap_or_default(),
        deleted,
        paths,
    ))
}

fn event(stack: &StackId, event: sdk::StackEvent) -> Event {
    let raw = RawEvent {
        event_id: event.event_id,
        logical_resource_id: event.logical_resource_id,
        physical_resource_id: event.physical_resource_id,
        resource_type: event.resource_type,
        resource_status: event.resource_status.map(|status| status.as_str().to_owned()),
        resource_status_reason: event.resource_status_reason,
        resource_properties: event.resource_properties,
        client_request_token: event.client_request_token,
        operation_id: event.operation_id,
        hook_type: event.hook_type,
        hook_status: event.hook_status.map(|status| status.as_str().to_owned()),
        hook_status_reason: event.hook_status_reason,
        hook_failure_mode: event.hook_failure_mode.map(|mode| mode.as_str().to_owned()),
        ..RawEvent::default()
    };
    Event::new(stack, event.timestamp.as_ref().map(time).unwrap_or_default(), raw)
}
