//! Scripts and checks the failures other than failed updates: hangs, failed creates, drift and StackSet operations.

use super::queries::Published;
use super::*;
use crate::model::{Drift, OperationId, OperationStatus};
use crate::report::Topic;
use crate::simulation::stack_sets::in_instance;

const HANDLER: Fault = Fault("Load", "Custom::Load", "");

impl Scenario {
    /// Scripts an update that waits on one resource, and ends in time, ends late or never ends.
    pub async fn hang(&self, id: &StackId) {
        advance_seconds(fastrand::u64(..4_000)).await;
        self.world.start(id, Status::UpdateInProgress);
        self.world.resource(id, HANDLER, "UPDATE_IN_PROGRESS");
        if chance(70) {
            advance_seconds(fastrand::u64(60..9_000)).await;
            self.world.mark(id, Status::UpdateComplete, None, None);
        }
    }

    pub fn check_hang(&self, id: &StackId) {
        let began = self.world.stack(id).unwrap().state.began.unwrap();
        for sent in self.published(Topic::Json).iter().filter(|sent| sent.is_about(id)) {
            assert!(sent.at - began >= TimeDelta::minutes(30), "called {id} stuck too soon");
        }
        if self.world.status(id) == Some(Status::UpdateInProgress) {
            self.assert_reported_on_each_topic(id, began, |sent| sent.attribute("kind") == "stuck");
        }
    }

    /// Scripts a first create that fails in one of three ways. Someone may then delete the stack.
    pub async fn fail_to_create(&self, id: &StackId) {
        let (world, incident) = (&self.world, self.new_incident());
        advance_seconds(fastrand::u64(..4_000)).await;
        world.start(id, Status::CreateInProgress);
        if chance(25) {
            world.fail(id, &in_own_stack(&[INVALID]), Status::CreateInProgress, Status::CreateFailed);
        } else {
            world.fail(id, &in_own_stack(&[INVALID]), Status::CreateInProgress, Status::RollbackInProgress);
            if chance(50) {
                world.fail(id, &in_own_stack(&[FULL]), Status::DeleteInProgress, Status::RollbackFailed);
            } else {
                world.mark(id, Status::RollbackComplete, None, None);
            }
        }
        self.come_to_rest(id, incident, &[], false);
        if chance(50) {
            advance_seconds(fastrand::u64(..3_000)).await;
            world.delete(id);
            self.come_to_rest(id, incident, &[], true);
        }
    }

    pub fn check_failed_create(&self, id: &StackId) {
        self.check_alerted(id);
        assert!(!self.published(Topic::Page).iter().any(|page| page.is_about(id)), "a first create paged someone");
    }

    /// Scripts up to three drift detections, each of which finds a random set of drifted properties.
    pub async fn drift(&self, id: &StackId) {
        for _ in 0..fastrand::usize(1..=3) {
            advance_seconds(fastrand::u64(..1_700)).await;
            let paths = [&["/A"][..], &["/A", "/B"], &[]][fastrand::usize(..3)];
            let drift = (!paths.is_empty()).then(|| Drift::new(INVALID.0, INVALID.1, false, paths.iter().copied()));
            self.world.edit(id, |stack| stack.drifts = drift.into_iter().collect());
            self.send_event(&self.world.drift_event(id), fastrand::usize(1..=2));
        }
    }

    pub fn check_drift(&self, id: &StackId) {
        let drifts = self.world.stacks.borrow()[id].drifts.clone();
        if !drifts.is_empty() {
            let has_these_paths = |sent: &Published| sent.json()["drifted"] == serde_json::json!(drifts);
            self.assert_reported_on_each_topic(id, self.start, |sent| {
                sent.to.topic != Topic::Json || has_these_paths(sent)
            });
        }
    }

    pub async fn fail_stack_set(&self, name: &str) -> OperationId {
        advance_seconds(fastrand::u64(..4_000)).await;
        let id = self.world.fail_operation(name, &[(fastrand::usize(1..4), &in_instance(MISSING))]);
        if chance(50) {
            // The operation succeeds, because its failure tolerance allowed every failed instance.
            self.world.operations.borrow_mut()[0].operation.status = OperationStatus::Succeeded;
        }
        self.send_event(&self.world.operation_event(&id), fastrand::usize(1..=2));
        id
    }

    pub fn check_stack_set(&self, id: &OperationId) {
        self.assert_reported_on_each_topic(id.set(), self.start, |sent| sent.attribute("cause") == "resource-missing");
    }

    /// Asserts that each working topic got a report about the stack that `is_the_report` accepts, or a digest that
    /// names the stack.
    pub fn assert_reported_on_each_topic(&self, id: &StackId, since: Time, is_the_report: impl Fn(&Published) -> bool) {
        for topic in self.working_topics() {
            let was_reported = self.published(topic).iter().any(|sent| {
                sent.at >= since && sent.is_about(id) && (sent.attribute("kind") == "digest" || is_the_report(sent))
            });
            assert!(was_reported, "{topic:?} never got a report about {id}");
        }
    }
}
