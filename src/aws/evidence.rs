//! Implements the `Evidence` port, which reads logs, CloudTrail and other services for the details of a failure.

use aws_sdk_cloudformation::types::{EventFilter, EventType, RegistryType};
use aws_sdk_cloudtrail::primitives::DateTime;
use aws_sdk_cloudtrail::types::{LookupAttribute, LookupAttributeKey};

use super::cloudformation::says;
use super::{Aws, failed, page, time};
use crate::model::{StackId, Time};
use crate::ports::{CallError, CallResult, ErrorKind, Evidence, TrailEvent, ValidationError, all_pages};
use crate::services::ecs;
use crate::text::{Masked, Unmasked};

/// The most result pages of a log that are read. Each can hold up to 1 MB, or be empty although more follow.
const MAX_LOG_PAGES: usize = 3;

impl Evidence for Aws {
    async fn ecs_service(&self, service: &ecs::Service, since: Time) -> CallResult<Vec<String>> {
        Box::pin(self.ecs_evidence(service, since)).await
    }

    async fn handler_actions(&self, region: &str, resource_type: &str, operation: &str) -> CallResult<Vec<Masked>> {
        let request = self.cloudformation(region, "DescribeType").await.describe_type().r#type(RegistryType::Resource);
        let output = request.type_name(resource_type).send().await.map_err(failed("DescribeType"))?;
        let schema: serde_json::Value = serde_json::from_str(output.schema().unwrap_or_default())
            .map_err(|_| CallError::new(ErrorKind::Refused, "DescribeType gave a schema that is not JSON"))?;
        let actions = schema["handlers"][operation]["permissions"].as_array().into_iter().flatten();
        Ok(actions.filter_map(serde_json::Value::as_str).map(Masked::new).collect())
    }

    async fn not_allowed(
        &self,
        principal: &str,
        actions: &[Masked],
        resource: Option<&str>,
    ) -> CallResult<Vec<Masked>> {
        Box::pin(self.implicitly_denied(principal, actions, resource)).await
    }

    async fn log_lines(&self, region: &str, group: &str, from: Time, to: Time) -> CallResult<Vec<Unmasked>> {
        let request = self
            .client(region, "FilterLogEvents", aws_sdk_cloudwatchlogs::Client::new)
            .await
            .filter_log_events()
            .log_group_name(group);
        let mut pages =
            request.start_time(from.timestamp_millis()).end_time(to.timestamp_millis()).into_paginator().send();
        let mut lines = Vec::new();
        for _ in 0..MAX_LOG_PAGES {
            let Some(page) = pages.try_next().await.map_err(failed("FilterLogEvents"))? else { break };
            lines.extend(page.events.into_iter().flatten().filter_map(|event| event.message).map(Unmasked::from));
        }
        Ok(lines)
    }

    async fn trail(&self, region: &str, resource_name: &str, until: Time) -> CallResult<Vec<TrailEvent>> {
        let by_name = LookupAttribute::builder()
            .attribute_key(LookupAttributeKey::ResourceName)
            .attribute_value(resource_name)
            .build();
        let request = self
            .client(region, "LookupEvents", aws_sdk_cloudtrail::Client::new)
            .await
            .lookup_events()
            .set_lookup_attributes(by_name.ok().map(|found| vec![found]));
        let output =
            request.end_time(DateTime::from_secs(until.timestamp())).send().await.map_err(failed("LookupEvents"))?;
        let events = output.events.into_iter().flatten().filter_map(|event| {
            let record: serde_json::Value =
                serde_json::from_str(event.cloud_trail_event().unwrap_or_default()).unwrap_or_default();
            let user = event.username().or(record["userIdentity"]["arn"].as_str()).map(Masked::new);
            Some(TrailEvent {
                name: Masked::name(event.event_name()?),
                time: time(&event.event_time?),
                user,
                succeeded: record["errorCode"].is_null(),
            })
        });
        Ok(events.collect())
    }

    async fn importers(&self, region: &str, export: &str) -> CallResult<Vec<Masked>> {
        all_pages(async |next| {
            let request = self.cloudformation(region, "ListImports").await.list_imports().export_name(export);
            match request.set_next_token(next).send().await {
                Ok(output) => Ok(page(output.imports().iter().map(|name| Masked::new(name)), output.next_token())),
                Err(error) if says(&error, "is not imported by any stack") => Ok(page([], None)),
                Err(error) => Err(failed("ListImports")(error)),
            }
        })
        .await
    }

    async fn validation_errors(&self, stack: &StackId, operation: Option<&str>) -> CallResult<Vec<ValidationError>> {
        let request = self
            .cloudformation(stack.region(), "DescribeEvents")
            .await
            .describe_events()
            .stack_name(stack.arn())
            .set_operation_id(operation.map(str::to_owned));
        let output = request
            .filters(EventFilter::builder().failed_events(true).build())
            .send()
            .await
            .map_err(failed("DescribeEvents"))?;
        let events = output
            .operation_events
            .into_iter()
            .flatten()
            .filter(|event| event.event_type == Some(EventType::ValidationError));
        let blocking =
            events.filter(|event| event.validation_failure_mode().is_none_or(|mode| mode.as_str() != "WARN"));
        let error = |event: aws_sdk_cloudformation::types::OperationEvent| {
            Some(ValidationError {
                reason: Masked::new(event.validation_status_reason()?),
                logical_id: event.logical_resource_id().map(Masked::name),
                path: event.validation_path().map(Masked::new),
            })
        };
        Ok(blocking.filter_map(error).collect())
    }

    async fn construct_path(&self, stack: &StackId, logical_id: &str) -> CallResult<Option<Masked>> {
        let request = self.cloudformation(stack.region(), "DescribeStackResource").await.describe_stack_resource();
        let output = match request.stack_name(stack.arn()).logical_resource_id(logical_id).send().await {
            Ok(output) => output,
            // The resource is gone, because the rollback removed what the update had added.
            Err(error) if says(&error, "does not exist") => return Ok(None),
            Err(error) => return Err(failed("DescribeStackResource")(error)),
        };
        let metadata = output.stack_resource_detail().and_then(|detail| detail.metadata()).unwrap_or_default();
        let metadata: serde_json::Value = serde_json::from_str(metadata).unwrap_or_default();
        Ok(metadata["aws:cdk:path"].as_str().map(Masked::new))
    }
}
