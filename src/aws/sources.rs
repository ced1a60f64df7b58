use aws_sdk_cloudformation::types::{EventFilter, EventType};
use aws_sdk_cloudtrail::primitives::DateTime;
use aws_sdk_cloudtrail::types::{LookupAttribute, LookupAttributeKey};
use aws_sdk_ecs::types::{Container, DeploymentRolloutState, DesiredStatus};

use super::cloudformation::says;
use super::{Aws, failed, time};
use crate::model::{StackId, Time};
use crate::ports::{Called, Sources, TrailEvent, ValidationError};
use crate::services::{Service, ServiceState, StoppedTask};
use crate::text::{Masked, Unmasked};

const MAX_TASKS: i32 = 20;
/// A page is up to 1 MB, and can be empty while more follow.
const MAX_LOG_PAGES: usize = 3;

impl Sources for Aws {
    async fn service(&self, service: &Service) -> Called<Option<ServiceState>> {
        let request = aws_sdk_ecs::Client::new(&self.config_in(&service.region))
            .describe_services()
            .cluster(&service.cluster)
            .services(&service.name);
        let output = request.send().await.map_err(failed("DescribeServices"))?;
        Ok(output.services().first().map(|found| ServiceState {
            active: found.status() == Some("ACTIVE"),
            desired: found.desired_count,
            running: found.running_count,
            pending: found.pending_count,
            deployments: found.deployments().len(),
            unfinished_rollout: found
                .deployments()
                .iter()
                .filter_map(|deployment| deployment.rollout_state())
                .any(|state| *state != DeploymentRolloutState::Completed),
            latest_event: found.events().first().and_then(|event| event.message()).map(Masked::new),
        }))
    }

    async fn stopped_tasks(&self, service: &Service) -> Called<Vec<StoppedTask>> {
        let ecs = aws_sdk_ecs::Client::new(&self.config_in(&service.region));
        let request = ecs
            .list_tasks()
            .cluster(&service.cluster)
            .service_name(&service.name)
            .desired_status(DesiredStatus::Stopped)
            .max_results(MAX_TASKS);
        let Some(tasks) =
            request.send().await.map_err(failed("ListTasks"))?.task_arns.filter(|tasks| !tasks.is_empty())
        else {
            return Ok(Vec::new());
        };
        let output = ecs
            .describe_tasks()
            .cluster(&service.cluster)
            .set_tasks(Some(tasks))
            .send()
            .await
            .map_err(failed("DescribeTasks"))?;
        let stopped = output.tasks().iter().filter_map(|task| {
            let containers = task.containers().iter().filter_map(how_it_ended).map(|end| Masked::new(&end)).collect();
            Some(StoppedTask {
                stopped: task.stopped_at().map(time),
                reason: Masked::new(task.stopped_reason()?),
                containers,
            })
        });
        Ok(stopped.collect())
    }

    async fn log_lines(&self, region: &str, group: &str, from: Time, to: Time) -> Called<Vec<Unmasked>> {
        let request =
            aws_sdk_cloudwatchlogs::Client::new(&self.config_in(region)).filter_log_events().log_group_name(group);
        let mut pages =
            request.start_time(from.timestamp_millis()).end_time(to.timestamp_millis()).into_paginator().send();
        let mut lines = Vec::new();
        for _ in 0..MAX_LOG_PAGES {
            let Some(page) = pages.try_next().await.map_err(failed("FilterLogEvents"))? else { break };
            lines.extend(page.events.into_iter().flatten().filter_map(|event| event.message).map(Unmasked::from));
        }
        Ok(lines)
    }

    async fn trail(&self, region: &str, resource_name: &str, until: Time) -> Called<Vec<TrailEvent>> {
        let by_name = LookupAttribute::builder()
            .attribute_key(LookupAttributeKey::ResourceName)
            .attribute_value(resource_name)
            .build();
        let request = aws_sdk_cloudtrail::Client::new(&self.config_in(region))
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

    async fn importers(&self, region: &str, export: &str) -> Called<Vec<Masked>> {
        match self
            .cloudformation(region)
            .list_imports()
            .export_name(export)
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await
        {
            Err(error) if says(&error, "is not imported by any stack") => Ok(Vec::new()),
            result => Ok(result.map_err(failed("ListImports"))?.iter().map(|name| Masked::new(name)).collect()),
        }
    }

    async fn validation_errors(&self, stack: &StackId, operation: Option<&str>) -> Called<Vec<ValidationError>> {
        let request = self
            .cloudformation(stack.region())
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
}

fn how_it_ended(container: &Container) -> Option<String> {
    let name = container.name().unwrap_or("a container");
    match (container.exit_code.filter(|&code| code != 0), container.reason()) {
        (Some(code), Some(reason)) => Some(format!("{name} exited with {code}: {reason}")),
        (Some(code), None) => Some(format!("{name} exited with {code}")),
        (None, reason) => reason.map(|reason| format!("{name}: {reason}")),
    }
}
