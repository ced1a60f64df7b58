use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::primitives::DateTime;
use aws_sdk_cloudformation::types as sdk;

use super::{Aws, failed, time};
use crate::model::{Drift, Event, RawEvent, Stack, StackId, Status};
use crate::ports::{Called, Continued, EventPage, Rollbacks, Stacks};
use crate::text::{Masked, Unmasked};

impl Aws {
    /// `name` may also be an ARN.
    pub async fn describe_named(&self, region: &str, name: &str) -> Called<Option<Stack>> {
        match self.cloudformation(region).describe_stacks().stack_name(name).send().await {
            Ok(output) => Ok(output.stacks().iter().find_map(described)),
            Err(error) if error.code() == Some("ValidationError") && says(&error, "does not exist") => Ok(None),
            Err(error) => Err(failed("DescribeStacks")(error)),
        }
    }
}

impl Stacks for Aws {
    async fn describe(&self, stack: &StackId) -> Called<Option<Stack>> {
        self.describe_named(stack.region(), stack.arn()).await
    }

    async fn events(&self, stack: &StackId, page: Option<String>) -> Called<EventPage> {
        let request =
            self.cloudformation(stack.region()).describe_stack_events().stack_name(stack.arn()).set_next_token(page);
        let output = request.send().await.map_err(failed("DescribeStackEvents"))?;
        let events = output.stack_events.into_iter().flatten().map(|raw| event(stack, raw)).collect();
        Ok(EventPage { events, next: output.next_token.filter(|token| !token.is_empty()) })
    }

    async fn list(&self, region: &str, statuses: &[Status]) -> Called<Vec<Stack>> {
        let filter = statuses.iter().map(|status| status.name().into()).collect();
        let mut summaries = self
            .cloudformation(region)
            .list_stacks()
            .set_stack_status_filter(Some(filter))
            .into_paginator()
            .items()
            .send();
        let mut stacks = Vec::new();
        while let Some(summary) = summaries.try_next().await.map_err(failed("ListStacks"))? {
            stacks.extend(listed(&summary));
        }
        Ok(stacks)
    }

    async fn drifts(&self, stack: &StackId) -> Called<Vec<Drift>> {
        let wanted = [sdk::StackResourceDriftStatus::Modified, sdk::StackResourceDriftStatus::Deleted];
        let request = self.cloudformation(stack.region()).describe_stack_resource_drifts().stack_name(stack.arn());
        let mut pages = request.set_stack_resource_drift_status_filters(Some(wanted.to_vec())).into_paginator().send();
        let mut drifts = Vec::new();
        while let Some(page) = pages.try_next().await.map_err(failed("DescribeStackResourceDrifts"))? {
            for found in page
                .stack_resource_drifts()
                .iter()
                .filter(|found| found.stack_resource_drift_status().is_some_and(|status| wanted.contains(status)))
            {
                let deleted = found.stack_resource_drift_status() == Some(&sdk::StackResourceDriftStatus::Deleted);
                let paths = found.property_differences().iter().filter_map(sdk::PropertyDifference::property_path);
                drifts.push(Drift::new(
                    found.logical_resource_id().unwrap_or_default(),
                    found.resource_type().unwrap_or_default(),
                    deleted,
                    paths,
                ));
            }
        }
        drifts.sort();
        Ok(drifts)
    }
}

impl Rollbacks for Aws {
    async fn continue_rollback(&self, stack: &StackId, token: &str) -> Called<Continued> {
        match self
            .cloudformation(stack.region())
            .continue_update_rollback()
            .stack_name(stack.arn())
            .client_request_token(token)
            .send()
            .await
        {
            Ok(_) => Ok(Continued::Started),
            Err(error) if error.code() == Some("TokenAlreadyExistsException") => Ok(Continued::Started),
            Err(error) if says(&error, "cannot be called from") => Ok(Continued::StatusChanged),
            Err(error) => {
                let error = failed("ContinueUpdateRollback")(error);
                // AWS does not document the words for a wrong status, so the status itself settles it.
                let moved_on = |now: Option<Stack>| now.is_none_or(|now| now.status != Status::UpdateRollbackFailed);
                if !error.is_passing() && self.describe(stack).await.is_ok_and(moved_on) {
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

/// The fields that a listing and a description share, so that both give one fingerprint.
macro_rules! summary {
    ($source:ident) => {{
        let times: [Option<DateTime>; 3] = [$source.creation_time, $source.last_updated_time, $source.deletion_time];
        let id = StackId::parse($source.stack_id()?)?;
        Stack {
            root: $source.root_id().or($source.parent_id()).and_then(StackId::parse).filter(|root| *root != id),
            reason: $source.stack_status_reason().map(Unmasked::from),
            began: times.iter().flatten().map(time).max(),
            // Making a change set is an operation too, but it changes nothing and logs no stack event.
            operation: $source
                .last_operations()
                .iter()
                .find(|operation| operation.operation_type() != Some(&sdk::OperationType::CreateChangeset))
                .and_then(|operation| operation.operation_id().map(str::to_owned)),
            ..Stack::new(id, Status::parse($source.stack_status()?.as_str()))
        }
    }};
}

fn listed(summary: &sdk::StackSummary) -> Option<Stack> {
    Some(summary!(summary))
}

fn described(stack: &sdk::Stack) -> Option<Stack> {
    let summary = summary!(stack);
    let is_express = stack.deployment_config().is_some_and(|config| {
        config.disable_rollback() == Some(true) || config.mode().is_some_and(|mode| mode.as_str() == "EXPRESS")
    });
    Some(Stack {
        termination_protected: stack.enable_termination_protection == Some(true),
        rollback_disabled: stack.disable_rollback == Some(true) || is_express,
        role: stack.role_arn().filter(|role| !role.is_empty()).map(Masked::new),
        tags: stack.tags().iter().filter_map(|tag| Some((tag.key()?.into(), tag.value()?.into()))).collect(),
        parameters: stack.parameters().iter().filter_map(sdk::Parameter::parameter_key).map(Masked::name).collect(),
        capabilities: stack.capabilities.iter().flatten().map(|capability| Masked::name(capability.as_str())).collect(),
        ..summary
    })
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
    };
    Event::new(stack, event.timestamp.as_ref().map(time).unwrap_or_default(), raw)
}
