//! Test helpers that write stack events the way CloudFormation does, and drive the engine.

use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{Happening, World};
use crate::diagnosis::Diagnosis;
use crate::engine::{DriftSubject, Examination, Outcome, Pauses, ReadLimits, Subject, reconcile, sweep};
use crate::model::{Event, NESTED_STACK, RawEvent, Stack, StackId, Status, Team, Time};
use crate::ports::{Clock, Item};
use crate::report::{Address, Message, Topic};
use crate::services::Readiness;

pub const REGIONS: [&str; 2] = ["eu-west-1", "us-east-1"];

/// A resource's logical id, its type, and the reason that it fails with.
#[derive(Clone, Copy, Debug)]
pub struct Fault<'a>(pub &'a str, pub &'a str, pub &'a str);

pub const EXPIRED: Fault =
    Fault("Cdn", "AWS::CloudFront::Distribution", "The security token included in the request is expired");
pub const THROTTLED: Fault = Fault("Stage", "AWS::ApiGateway::Stage", "Rate exceeded");
pub const UNSTABLE: Fault = Fault("Cache", "AWS::ElastiCache::CacheCluster", "Cache cluster did not stabilize");
pub const UNSTEADY: Fault = Fault(
    "Service",
    "AWS::ECS::Service",
    "Service arn:aws:ecs:eu-west-1:111122223333:service/prod/web did not stabilize.",
);
pub const BUSY: Fault = Fault("Db", "AWS::RDS::DBInstance", "Database instance is not in available state.");
pub const DENIED: Fault = Fault("News", "AWS::SNS::Topic", "User is not authorized to perform: sns:TagResource");
pub const RETIRED: Fault =
    Fault("Cron", "AWS::Lambda::Function", "The runtime parameter of python3.6 is no longer supported.");
pub const MISSING: Fault = Fault("Jobs", "AWS::SQS::Queue", "The queue does not exist.");
pub const INVALID: Fault = Fault("Api", "AWS::Lambda::Function", "The handler name is not valid.");
pub const FULL: Fault = Fault("Logs", "AWS::S3::Bucket", "The bucket is not empty.");
pub const CANCELLED: Fault = Fault("Alarm", "AWS::CloudWatch::Alarm", "Resource update cancelled");

/// A fault, after the logical ids of the nested stacks that lead to it. An empty path means the stack itself.
pub type FaultAtPath<'a> = (&'a [&'a str], Fault<'a>);

/// Returns a proptest configuration that tries the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Compares a file with what the code would generate. `make generated` writes it instead.
pub fn assert_generated(path: &str, expected: &str) {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(&file, expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).is_ok_and(|actual| actual == expected),
        "{path} is stale: run make generated"
    );
}

pub fn world() -> World {
    fastrand::seed(7);
    World::new("2026-03-02T03:00:00Z".parse().unwrap())
}

pub fn stack_id(name: &str, region: &str) -> StackId {
    StackId::parse(&format!("arn:aws:cloudformation:{region}:111122223333:stack/{name}/1a2b")).unwrap()
}

/// Lets virtual time go by, with no sweeps.
pub async fn advance_seconds(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

/// Puts each fault in the stack itself, and not in a nested stack.
pub fn in_own_stack(faults: &[Fault<'static>]) -> Vec<FaultAtPath<'static>> {
    faults.iter().map(|&fault| (&[][..], fault)).collect()
}

impl World {
    /// Adds a healthy root stack.
    pub fn root(&self, name: &str) -> StackId {
        let id = stack_id(name, REGIONS[0]);
        self.add(&id, None);
        id
    }

    /// Returns the id of a nested stack of `parent`, and adds that stack if it does not exist yet.
    pub fn child(&self, parent: &StackId, logical_id: &str) -> StackId {
        let id = stack_id(&format!("{parent}-{logical_id}"), parent.region());
        if self.stack(&id).is_none() {
            self.add(&id, Some(&self.stack(parent).unwrap().root.unwrap_or(parent.clone())));
            self.edit(&id, |child| child.stack.parent = Some(parent.clone()));
        }
        id
    }

    pub fn edit(&self, id: &StackId, change: impl FnOnce(&mut super::world::SimulatedStack)) {
        change(self.stacks.borrow_mut().get_mut(id).unwrap());
    }

    /// Logs an event of the fault's resource. An event that is in progress gets no reason.
    pub fn resource(&self, id: &StackId, Fault(logical_id, resource_type, reason): Fault, status: &str) {
        let physical_id = if resource_type == NESTED_STACK {
            self.child(id, logical_id).arn().to_owned()
        } else {
            format!("{id}-{logical_id}").to_lowercase()
        };
        let raw = RawEvent {
            event_id: Some(format!("{:x}", fastrand::u64(..))),
            logical_resource_id: Some(logical_id.into()),
            physical_resource_id: Some(physical_id),
            resource_type: Some(resource_type.into()),
            resource_status: Some(status.into()),
            resource_status_reason: if status.ends_with("IN_PROGRESS") { None } else { Some(reason.to_owned()) },
            operation_id: self.stack(id).unwrap().state.operation,
            ..RawEvent::default()
        };
        self.log(id, Event::new(id, self.now(), raw));
    }

    /// Begins an operation, as a user would.
    pub fn start(&self, id: &StackId, status: Status) {
        self.mark(id, status, Some("User Initiated"), None);
    }

    /// Logs each fault in the stack that its path leads to, and a failure of that nested stack in its parent. Each
    /// nested stack begins in the status `opens`, and every stack ends in `ends`.
    pub fn fail(&self, id: &StackId, faults: &[FaultAtPath], opens: Status, ends: Status) {
        let verb = if opens == Status::DeleteInProgress { "DELETE" } else { "UPDATE" };
        let mut children: Vec<&str> = faults.iter().filter_map(|(path, _)| path.first().copied()).collect();
        children.sort_unstable();
        children.dedup();
        for (_, fault) in faults.iter().filter(|(path, _)| path.is_empty()) {
            self.resource(id, *fault, &format!("{verb}_IN_PROGRESS"));
            self.resource(id, *fault, &format!("{verb}_FAILED"));
        }
        for logical_id in children {
            let child = self.child(id, logical_id);
            let below: Vec<FaultAtPath> = faults
                .iter()
                .filter(|(path, _)| path.first() == Some(&logical_id))
                .map(|&(path, fault)| (&path[1..], fault))
                .collect();
            self.start(&child, opens);
            self.fail(&child, &below, opens, ends);
            let reason = format!("Embedded stack {} was not successfully updated.", child.arn());
            self.resource(id, Fault(logical_id, NESTED_STACK, &reason), &format!("{verb}_FAILED"));
        }
        self.mark(id, ends, Some("The following resource(s) failed to update: [Some]. "), None);
    }

    /// Scripts an update that fails and begins to roll back.
    pub fn fail_update(&self, id: &StackId, faults: &[FaultAtPath]) {
        self.start(id, Status::UpdateInProgress);
        self.fail(id, faults, Status::UpdateInProgress, Status::UpdateRollbackInProgress);
    }

    /// Ends the rollback that is running. It succeeds if there are no blockers, and fails otherwise.
    pub fn end_rollback(&self, id: &StackId, blockers: &[FaultAtPath]) {
        if blockers.is_empty() {
            self.mark(id, Status::UpdateRollbackCleanup, None, None);
            self.mark(id, Status::UpdateRollbackComplete, None, None);
        } else {
            self.fail(id, blockers, Status::UpdateRollbackInProgress, Status::UpdateRollbackFailed);
        }
    }

    pub fn deploy(&self, id: &StackId) {
        self.start(id, Status::UpdateInProgress);
        self.mark(id, Status::UpdateComplete, None, None);
    }

    pub fn delete(&self, id: &StackId) {
        self.start(id, Status::DeleteInProgress);
        self.mark(id, Status::DeleteComplete, None, None);
    }

    pub fn person_continues(&self, id: &StackId) {
        self.mark(id, Status::UpdateRollbackInProgress, Some("User Initiated"), Some("a-person"));
    }

    /// Adds a root stack whose update failed, and whose rollback then failed on `blockers`. With no blockers, the
    /// rollback succeeded.
    pub fn blocked(&self, name: &str, blockers: &[Fault<'static>]) -> StackId {
        let id = self.root(name);
        self.fail_update(&id, &in_own_stack(&[INVALID]));
        self.end_rollback(&id, &in_own_stack(blockers));
        id
    }

    /// Returns the key in `World::readiness` that a probe of this fault looks up. `id` must be a root stack.
    pub fn probe_key(&self, id: &StackId, Fault(logical_id, ..): Fault) -> String {
        match self.stack(id).unwrap().role {
            Some(role) if logical_id == DENIED.0 => role.to_string(),
            _ if logical_id == UNSTEADY.0 => "web".to_owned(),
            _ => format!("{id}-{logical_id}").to_lowercase(),
        }
    }

    /// Sets what a probe of this fault answers from now on.
    pub fn set_readiness(&self, id: &StackId, fault: Fault, readiness: Readiness) {
        self.readiness.borrow_mut().insert(self.probe_key(id, fault), readiness);
    }

    pub async fn diagnosis(&self, id: &StackId) -> Diagnosis {
        self.examine(id).await.diagnosis
    }

    pub fn described(&self, id: &StackId) -> Stack {
        Stack::Described(self.stack(id).unwrap())
    }

    pub async fn examine(&self, id: &StackId) -> Examination {
        let reading = ReadLimits { budget: Duration::from_mins(10), tree_lock: None };
        self.in_own_process(Examination::live(self, self.described(id), reading)).await
    }

    /// Invokes the function with the event for the stack's current status.
    pub async fn deliver(&self, id: &StackId) -> anyhow::Result<Outcome> {
        self.invoke(&self.event(id).unwrap()).await
    }

    /// Returns the event that a drift detection of the stack would send now.
    pub fn drift_event(&self, id: &StackId) -> Subject {
        let event_says_in_sync = Some(self.stacks.borrow()[id].drifts.is_empty());
        Subject::Drift(DriftSubject { stack: id.clone(), event_says_in_sync })
    }

    pub async fn deliver_drift(&self, id: &StackId) -> anyhow::Result<Outcome> {
        self.invoke(&self.drift_event(id)).await
    }

    pub async fn invoke(&self, event: &Subject) -> anyhow::Result<Outcome> {
        let policy = self.policy.borrow().clone();
        self.in_own_process(reconcile(&self.run(&policy), self, event)).await
    }

    /// Makes calls whose name contains one of `down` fail with a 5xx. This ends any earlier outage.
    pub fn outage(&self, down: &[&'static str]) {
        self.misbehaviour.borrow_mut().down = down.to_vec();
    }

    pub async fn sweep(&self) -> anyhow::Result<()> {
        let policy = self.policy.borrow().clone();
        self.in_own_process(sweep(&self.run(&policy), self, &REGIONS.map(str::to_owned))).await
    }

    /// Lets `minutes` go by, with a sweep after each `every` minutes.
    pub async fn wait(&self, minutes: u64, every: u64) {
        for _ in 0..minutes / every {
            advance_seconds(every * 60).await;
            self.sweep().await.ok();
        }
    }

    pub fn sent(&self, topic: Topic) -> Vec<Message> {
        let on_topic = |(_, happening): &(_, Happening)| match happening {
            Happening::Published(to, message) if to.topic == topic => Some(message.clone()),
            _ => None,
        };
        self.happenings.borrow().iter().filter_map(on_topic).collect()
    }

    /// Returns the messages that a team's topic received. With no team, it is the default topic.
    pub fn sent_to(&self, team: Option<&str>, topic: Topic) -> Vec<Message> {
        let address = Address { topic, team: team.and_then(Team::named) };
        let to_address = |(_, happening): &(_, Happening)| match happening {
            Happening::Published(to, message) if *to == address => Some(message.clone()),
            _ => None,
        };
        self.happenings.borrow().iter().filter_map(to_address).collect()
    }

    pub fn give_to_team(&self, id: &StackId, team: &str) {
        self.policy.borrow_mut().team_tag = Some("team".into());
        self.edit(id, |simulated| simulated.stack.tags = vec![("team".into(), team.into())]);
    }

    /// Replaces the pauses, even if the ledger is down. Each is a pattern, its end time, and whether it also mutes.
    pub fn set_pauses(&self, pauses: &[(&str, Time, bool)]) {
        let stored = |(pattern, until, mute): &(&str, Time, bool)| {
            let reason = "a freeze";
            json!({"pattern": pattern, "until": until, "reason": reason, "mute": mute})
        };
        let item = Item {
            key: Pauses::KEY.into(),
            format: 1,
            revision: fastrand::u64(..).to_string(),
            expires: self.now() + Pauses::LONGEST,
            body: json!({"pauses": pauses.iter().map(stored).collect::<Vec<_>>()}).to_string(),
        };
        self.items.borrow_mut().insert(item.key.clone(), item);
    }

    pub fn reports(&self) -> Vec<Value> {
        self.sent(Topic::Json).iter().map(|message| serde_json::from_str(&message.body).unwrap()).collect()
    }

    /// Returns one label for each JSON report: its hold if it has one, and otherwise its kind.
    pub fn report_labels(&self) -> Vec<String> {
        self.reports()
            .iter()
            .map(|report| report["decision"]["hold"].as_str().or(report["kind"].as_str()).unwrap().to_owned())
            .collect()
    }

    pub fn continues(&self) -> usize {
        self.happenings.borrow().iter().filter(|(_, happening)| matches!(happening, Happening::Continued(_))).count()
    }

    pub fn assert_within_limits(&self) {
        for topic in [Topic::Text, Topic::Chat, Topic::Json, Topic::Page] {
            self.sent(topic).iter().for_each(|message| assert_fits(topic, message));
        }
    }
}

/// Asserts that a message is within the limits of SNS and of Amazon Q.
pub fn assert_fits(topic: Topic, message: &Message) {
    assert!((1..255_000).contains(&message.body.len()));
    assert!(
        message
            .subject
            .as_ref()
            .is_none_or(|subject| subject.len() < 100 && subject.bytes().all(|byte| (b' '..=b'~').contains(&byte)))
    );
    assert!(message.attributes.iter().all(|(_, value)| !value.is_empty()));
    if topic == Topic::Chat {
        let content = serde_json::from_str::<Value>(&message.body).unwrap()["content"].take();
        let length = |field: &str| content[field].as_str().unwrap().chars().count();
        assert!(length("title") <= 250 && (1..=8_000).contains(&length("description")));
    }
}
