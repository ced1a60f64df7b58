//! Test helpers that script what a running operation waits for: an ECS service, or a custom resource's handler. Each is
//! named after its stack.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::World;
use super::world::SimulatedService;
use crate::model::{Event, RawEvent, StackId, Time};
use crate::ports::Clock;
use crate::services::LogEvent;
use crate::services::ecs::{SERVICE, ServiceDeployment, ServiceState, StoppedTask};
use crate::text::Masked;

pub const OLD_DEPLOYMENT: &str = "ecs-svc/1";
pub const NEW_DEPLOYMENT: &str = "ecs-svc/2";
pub const PYTHON_CRASH: &str = "[ERROR] KeyError: 'swordfish'\nTraceback (most recent call last):";

pub fn stopped_task(deployment: &str, stop_code: &str, reason: &str) -> StoppedTask {
    let (deployment, stop_code) = (deployment.to_owned(), stop_code.to_owned());
    // Each task stops as it starts, so each could be the replacement of another.
    let (created, stopped) = (Some(Time::UNIX_EPOCH), Some(Time::UNIX_EPOCH));
    StoppedTask { deployment, created, stopped, stop_code, reason: Masked::new(reason), ..StoppedTask::default() }
}

/// Returns the log of one run of a handler. `report` is the end of its `REPORT` line.
pub fn one_try(request: &str, time: Time, lines: &[&str], report: &str) -> Vec<LogEvent> {
    let start = format!("START RequestId: {request} Version: $LATEST");
    let report = format!("REPORT RequestId: {request}\tDuration: 2.10 ms{report}");
    let event = |text: &&str| LogEvent { time, stream: format!("stream of {request}"), text: (*text).into() };
    [&[start.as_str()], lines, &[&report]].concat().iter().map(event).collect()
}

/// Returns the log of a request that Lambda runs three times.
pub fn three_tries(request: &str, first: Time, lines: &[&str], report: &str) -> Vec<LogEvent> {
    [1, 62, 183].map(|seconds| one_try(request, first + TimeDelta::seconds(seconds), lines, report)).concat()
}

impl World {
    /// Begins to update the service `Web`. Its old version runs `desired` tasks, and its new version none yet.
    pub fn roll_out(&self, id: &StackId, desired: i32) {
        let arn = format!("arn:aws:ecs:{}:{}:service/prod/{id}", id.region(), id.account());
        self.begin_update(id, "Web", SERVICE, arn, &json!({}));
        let long_ago = Some(self.now() - TimeDelta::days(9));
        let old = ServiceDeployment {
            id: OLD_DEPLOYMENT.into(),
            created: long_ago,
            desired,
            running: desired,
            ..ServiceDeployment::default()
        };
        let new = ServiceDeployment {
            id: NEW_DEPLOYMENT.into(),
            is_primary: true,
            is_unfinished: true,
            created: Some(self.now()),
            desired,
            running: 0,
            counted_failures: 0,
        };
        let state = ServiceState {
            active: true,
            desired,
            running: desired,
            created: long_ago,
            deployments: vec![new, old],
            ..ServiceState::default()
        };
        self.services.borrow_mut().insert(id.to_string(), SimulatedService { state, stopped: Vec::new() });
    }

    pub fn edit_service(&self, id: &StackId, change: impl FnOnce(&mut SimulatedService)) {
        change(self.services.borrow_mut().get_mut(id.name()).unwrap());
    }

    pub fn crash_tasks(&self, id: &StackId, deployment: &str, count: usize) {
        let task = stopped_task(deployment, "EssentialContainerExited", "Essential container in task exited");
        self.edit_service(id, |service| service.stopped.extend(vec![task; count]));
    }

    /// Begins to update the custom resource `Seed`. It gets a `ServiceToken` unless `properties` has one.
    pub fn call_handler(&self, id: &StackId, mut properties: Value) {
        if properties["ServiceToken"].is_null() {
            properties["ServiceToken"] =
                format!("arn:aws:lambda:{}:{}:function:{id}", id.region(), id.account()).into();
        }
        self.begin_update(id, "Seed", "Custom::Seed", "seed".to_owned(), &properties);
    }

    pub fn handler_logs(&self, id: &StackId, events: Vec<LogEvent>) {
        self.logs.borrow_mut().entry(format!("/aws/lambda/{id}")).or_default().extend(events);
    }

    fn begin_update(&self, id: &StackId, logical_id: &str, kind: &str, physical_id: String, properties: &Value) {
        let raw = RawEvent {
            event_id: Some(format!("{:x}", fastrand::u64(..))),
            logical_resource_id: Some(logical_id.into()),
            physical_resource_id: Some(physical_id),
            resource_type: Some(kind.into()),
            resource_status: Some("UPDATE_IN_PROGRESS".into()),
            resource_properties: Some(properties.to_string()),
            ..RawEvent::default()
        };
        self.log(id, Event::new(id, self.now(), raw));
    }
}
