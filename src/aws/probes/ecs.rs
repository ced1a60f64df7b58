//! Asks ECS whether a service has settled, and why its tasks stopped.

use aws_sdk_ecs::types::{Container, DeploymentRolloutState, DesiredStatus};

use super::no_status;
use crate::aws::{Aws, failed, time};
use crate::engine::log_failed_look_up;
use crate::model::Time;
use crate::ports::CallResult;
use crate::services::Readiness;
use crate::services::ecs::{Service, ServiceState, StoppedTask, evidence};
use crate::text::Masked;

const MAX_TASKS: i32 = 20;

impl Aws {
    pub(super) async fn ecs_readiness(&self, service: &Service) -> CallResult<Readiness> {
        let state = self.service(service).await?;
        state.filter(|state| state.active).map(|state| state.readiness()).ok_or_else(|| no_status("DescribeServices"))
    }

    /// Describes the service and its stopped tasks. Each is useful alone, so this fails only if both look-ups fail.
    pub(in crate::aws) async fn ecs_evidence(&self, service: &Service, since: Time) -> CallResult<Vec<String>> {
        let (state, tasks) = tokio::join!(self.service(service), self.stopped_tasks(service));
        if let (Err(error), Err(_)) = (&state, &tasks) {
            return Err(error.clone());
        }
        let state = state.inspect_err(|error| log_failed_look_up("an ECS service", error));
        let tasks = tasks.inspect_err(|error| log_failed_look_up("an ECS service's tasks", error));
        Ok(evidence(state.unwrap_or_default(), tasks.unwrap_or_default(), since))
    }

    async fn service(&self, service: &Service) -> CallResult<Option<ServiceState>> {
        let request = self
            .client(&service.region, "DescribeServices", aws_sdk_ecs::Client::new)
            .await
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

    async fn stopped_tasks(&self, service: &Service) -> CallResult<Vec<StoppedTask>> {
        let ecs = self.client(&service.region, "ListTasks", aws_sdk_ecs::Client::new).await;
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
}

fn how_it_ended(container: &Container) -> Option<String> {
    let name = container.name().unwrap_or("a container");
    match (container.exit_code.filter(|&code| code != 0), container.reason()) {
        (Some(code), Some(reason)) => Some(format!("{name} exited with {code}: {reason}")),
        (Some(code), None) => Some(format!("{name} exited with {code}")),
        (None, reason) => reason.map(|reason| format!("{name}: {reason}")),
    }
}
