//! Reads an ECS service and its stopped tasks.

use aws_sdk_ecs::types as sdk;

use super::{Aws, failed, time};
use crate::ports::CallResult;
use crate::services::ecs::{BreakerThreshold, Container, Service, ServiceDeployment, ServiceState, StoppedTask};
use crate::text::Masked;

/// ECS lists and describes at most this many tasks in one call.
const TASKS_IN_A_CALL: usize = 100;

impl Aws {
    pub(super) async fn describe_service(&self, service: &Service) -> CallResult<Option<ServiceState>> {
        let request = self.ecs(&service.region, "DescribeServices").await.describe_services();
        let request = request.cluster(&service.cluster).services(&service.name);
        let output = request.send().await.map_err(failed("DescribeServices"))?;
        Ok(output.services().first().map(|found| ServiceState {
            active: found.status() == Some("ACTIVE"),
            desired: found.desired_count,
            running: found.running_count,
            pending: found.pending_count,
            created: found.created_at().map(time),
            deployments: found.deployments().iter().map(deployment).collect(),
            breaker: found.deployment_configuration().and_then(breaker),
            latest_event: found.events().first().and_then(|event| event.message()).map(Masked::new),
        }))
    }

    pub(super) async fn describe_stopped_tasks(&self, service: &Service, most: usize) -> CallResult<Vec<StoppedTask>> {
        let (mut stopped, mut next) = (Vec::new(), None);
        for _ in 0..most.div_ceil(TASKS_IN_A_CALL) {
            let request = self.ecs(&service.region, "ListTasks").await.list_tasks().cluster(&service.cluster);
            let request = request.service_name(&service.name).desired_status(sdk::DesiredStatus::Stopped);
            let request = request.set_max_results(most.min(TASKS_IN_A_CALL).try_into().ok()).set_next_token(next);
            let listed = request.send().await.map_err(failed("ListTasks"))?;
            if !listed.task_arns().is_empty() {
                let request = self.ecs(&service.region, "DescribeTasks").await.describe_tasks();
                let request = request.cluster(&service.cluster).set_tasks(listed.task_arns);
                let described = request.send().await.map_err(failed("DescribeTasks"))?;
                stopped.extend(described.tasks().iter().filter_map(stopped_task));
            }
            next = listed.next_token;
            if next.is_none() {
                break;
            }
        }
        Ok(stopped)
    }

    pub(super) async fn ecs(&self, region: &str, call: &'static str) -> aws_sdk_ecs::Client {
        self.client(region, call, aws_sdk_ecs::Client::new).await
    }
}

fn deployment(found: &sdk::Deployment) -> ServiceDeployment {
    ServiceDeployment {
        id: found.id().unwrap_or_default().to_owned(),
        is_primary: found.status() == Some("PRIMARY"),
        is_unfinished: found.rollout_state().is_some_and(|state| *state != sdk::DeploymentRolloutState::Completed),
        created: found.created_at().map(time),
        desired: found.desired_count,
        running: found.running_count,
        counted_failures: found.failed_tasks.try_into().unwrap_or_default(),
    }
}

fn breaker(configuration: &sdk::DeploymentConfiguration) -> Option<BreakerThreshold> {
    let breaker = configuration.deployment_circuit_breaker().filter(|breaker| breaker.enable)?;
    let Some(threshold) = breaker.threshold_configuration() else { return Some(BreakerThreshold::DEFAULT) };
    Some(match threshold.r#type {
        sdk::ThresholdType::Count => BreakerThreshold::Count(threshold.value),
        sdk::ThresholdType::UnboundedPercent => BreakerThreshold::UnboundedPercent(threshold.value),
        _ => BreakerThreshold::BoundedPercent(threshold.value),
    })
}

fn stopped_task(task: &sdk::Task) -> Option<StoppedTask> {
    let mut containers: Vec<Container> = task.containers().iter().map(container).collect();
    containers.sort_by_key(|container| container.failure.is_none());
    Some(StoppedTask {
        arn: task.task_arn().unwrap_or_default().to_owned(),
        definition: task.task_definition_arn().unwrap_or_default().to_owned(),
        deployment: task.started_by().unwrap_or_default().to_owned(),
        created: task.created_at().map(time),
        stopped: task.stopped_at().map(time),
        stop_code: task.stop_code().map(ToString::to_string).unwrap_or_default(),
        reason: Masked::new(task.stopped_reason()?),
        containers,
    })
}

fn container(found: &sdk::Container) -> Container {
    let name = found.name().unwrap_or("a container");
    let failure = match (found.exit_code.filter(|&code| code != 0), found.reason()) {
        (Some(code), Some(reason)) => Some(format!("{name} exited with {code}: {reason}")),
        (Some(code), None) => Some(format!("{name} exited with {code}")),
        (None, reason) => reason.map(|reason| format!("{name}: {reason}")),
    };
    Container { name: name.to_owned(), failure: failure.as_deref().map(Masked::new) }
}
