//! Implements the `Evidence` port, which reads logs, CloudTrail and other services for the details of a failure.

use std::ops::Range;

use aws_sdk_cloudformation::types::{EventFilter, EventType, RegistryType, StackResource};
use aws_sdk_cloudtrail::primitives::DateTime;
use aws_sdk_cloudtrail::types::{LookupAttribute, LookupAttributeKey};

use super::change_sets::operation_event;
use super::cloudformation::says;
use super::{Aws, failed, page, time};
use crate::diagnosis::Simulated;
use crate::model::{Event, OwnedResource, Schema, StackId, Time};
use crate::ports::{CallError, CallResult, ErrorKind, Evidence, LogLocation, TrailEvent, all_pages};
use crate::services::iam::Permission;
use crate::services::{LogEvent, ecs};
use crate::text::Masked;

/// The most result pages of a log that are read. Each can hold up to 1 MB, or be empty although more follow.
const MAX_LOG_PAGES: usize = 3;

impl Evidence for Aws {
    async fn ecs_service(&self, service: &ecs::Service) -> CallResult<Option<ecs::ServiceState>> {
        Box::pin(self.describe_service(service)).await
    }

    async fn stopped_tasks(&self, service: &ecs::Service, most: usize) -> CallResult<Vec<ecs::StoppedTask>> {
        Box::pin(self.describe_stopped_tasks(service, most)).await
    }

    async fn schema(&self, region: &str, resource_type: &str) -> CallResult<Schema> {
        let request = self.cloudformation(region, "DescribeType").await.describe_type().r#type(RegistryType::Resource);
        let output = request.type_name(resource_type).send().await.map_err(failed("DescribeType"))?;
        serde_json::from_str(output.schema().unwrap_or_default())
            .map_err(|_| CallError::new(ErrorKind::Refused, "DescribeType gave a schema that cannot be read"))
    }

    async fn simulate(&self, denied: &Permission, actions: &[Masked]) -> CallResult<Vec<(Masked, Simulated)>> {
        Box::pin(self.simulate_policy(denied, actions)).await
    }

    async fn resources_of_stack_with(&self, region: &str, physical_id: &str) -> CallResult<Vec<OwnedResource>> {
        let request = self.cloudformation(region, "DescribeStackResources").await.describe_stack_resources();
        let output = match request.physical_resource_id(physical_id).send().await {
            Ok(output) => output,
            Err(error) if says(&error, "does not exist") => return Ok(Vec::new()),
            Err(error) => return Err(failed("DescribeStackResources")(error)),
        };
        let resource = |found: &StackResource| {
            Some(OwnedResource {
                stack: StackId::parse(found.stack_id()?)?,
                logical_id: Masked::name(found.logical_resource_id()?),
                physical_id: found.physical_resource_id().unwrap_or_default().into(),
                resource_type: Masked::name(found.resource_type()?),
                status: Masked::name(found.resource_status()?.as_str()),
            })
        };
        let resources: Option<Vec<OwnedResource>> = output.stack_resources().iter().map(resource).collect();
        resources.ok_or_else(|| CallError::new(ErrorKind::Refused, "DescribeStackResources gave an incomplete answer"))
    }

    async fn log_events(&self, log: LogLocation<'_>, period: Range<Time>) -> CallResult<Vec<LogEvent>> {
        let (mut events, mut next) = (Vec::new(), None);
        for _ in 0..MAX_LOG_PAGES {
            let logs = self.client(log.region, "FilterLogEvents", aws_sdk_cloudwatchlogs::Client::new).await;
            let request = logs.filter_log_events().log_group_name(log.group).set_next_token(next);
            let request = request.set_log_stream_names(log.stream.map(|stream| vec![stream.to_owned()]));
            let request = request.start_time(period.start.timestamp_millis()).end_time(period.end.timestamp_millis());
            let page = request.send().await.map_err(failed("FilterLogEvents"))?;
            events.extend(page.events.into_iter().flatten().map(|event| LogEvent {
                time: event.timestamp.and_then(Time::from_timestamp_millis).unwrap_or_default(),
                stream: event.log_stream_name.unwrap_or_default(),
                text: event.message.unwrap_or_default().into(),
            }));
            next = page.next_token;
            if next.is_none() {
                break;
            }
        }
        Ok(events)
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

    async fn root_of(&self, region: &str, stack_name: &str) -> CallResult<Option<StackId>> {
        Ok(self.describe_named(region, stack_name).await?.and_then(|stack| stack.root))
    }

    async fn validation_errors(&self, stack: &StackId, operation: Option<&str>) -> CallResult<Vec<Event>> {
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
        let errors = output.operation_events.into_iter().flatten();
        let errors = errors.filter(|event| event.event_type == Some(EventType::ValidationError));
        Ok(errors.map(|error| operation_event(stack, error.timestamp().map(time).unwrap_or_default(), error)).collect())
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
