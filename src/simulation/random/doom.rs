//! Scripts deployments that are doomed and deployments that are only slow, and checks that only the first are reported
//! early.

use serde_json::json;

use super::queries::{ONE_INVOCATION, Published};
use super::*;
use crate::report::Topic;
use crate::simulation::workloads::*;

/// Each doom shows within this long of its operation's start.
const SIGNS_SHOW_WITHIN: TimeDelta = TimeDelta::minutes(4);
/// The longest time from the end of one sweep to the start of the next.
const BETWEEN_SWEEPS: TimeDelta = TimeDelta::minutes(10);

impl Scenario {
    /// Scripts an update whose tasks all crash, or whose handler crashes on every try. It never ends.
    pub async fn deploy_doomed(&self, id: &StackId) {
        let world = &self.world;
        self.begin_deployment(id).await;
        if chance(50) {
            world.roll_out(id, fastrand::i32(1..=6));
            for _ in 0..3 {
                advance_seconds(fastrand::u64(10..70)).await;
                world.crash_tasks(id, NEW_DEPLOYMENT, 1);
            }
        } else {
            world.call_handler(id, json!({}));
            world.handler_logs(id, three_tries("ours", world.now(), &[PYTHON_CRASH], ""));
        }
    }

    /// Scripts an update that shows some of the signs of doom for up to 29 minutes, and then succeeds.
    pub async fn deploy_slowly(&self, id: &StackId) {
        self.begin_deployment(id).await;
        if chance(50) {
            self.roll_out_slowly(id);
        } else {
            self.handle_slowly(id);
        }
        advance_seconds(fastrand::u64(300..1_740)).await;
        self.world.mark(id, Status::UpdateComplete, None, None);
    }

    async fn begin_deployment(&self, id: &StackId) {
        // Some begin in the calm phase, in which the report has to come in time.
        advance_seconds(fastrand::u64(..10_000)).await;
        self.world.start(id, Status::UpdateInProgress);
    }

    fn roll_out_slowly(&self, id: &StackId) {
        let world = &self.world;
        world.roll_out(id, 2);
        world.crash_tasks(id, OLD_DEPLOYMENT, fastrand::usize(..9));
        world.crash_tasks(id, NEW_DEPLOYMENT, fastrand::usize(..3));
        let no_capacity = stopped_task(NEW_DEPLOYMENT, "TaskFailedToStart", "Capacity is unavailable at this time.");
        world.edit_service(id, |service| service.stopped.extend(vec![no_capacity; fastrand::usize(..9)]));
        if chance(30) {
            world.edit_service(id, |service| service.state.deployments[0].running = 1);
            world.crash_tasks(id, NEW_DEPLOYMENT, 9);
        }
    }

    fn handle_slowly(&self, id: &StackId) {
        let (world, now) = (&self.world, self.world.now());
        world.call_handler(id, json!({}));
        // Lambda's last try at this request, which may be its first, logs an error and works on.
        let mut ours = three_tries("ours", now, &[PYTHON_CRASH], "");
        ours.truncate(3 * fastrand::usize(..3) + 2);
        if let Some(last) = ours.last_mut() {
            last.text = "[ERROR] connection refused, trying again".into();
        }
        world.handler_logs(id, ours);
        if chance(60) {
            let another = now + TimeDelta::seconds(fastrand::i64(-300..300));
            world.handler_logs(id, three_tries("another", another, &[PYTHON_CRASH], ""));
        }
    }

    pub fn check_doomed(&self, id: &StackId) {
        let began = self.world.stack(id).unwrap().state.began.unwrap();
        self.assert_reported_on_each_topic(id, began, |sent| sent.attribute("kind") == "stuck");
        let deadline = began + SIGNS_SHOW_WITHIN + BETWEEN_SWEEPS + ONE_INVOCATION;
        let is_calm = began > self.start + CHAOS_PHASE + BETWEEN_SWEEPS;
        if is_calm && self.conditions.broken_topic != Some(Topic::Json) {
            let is_early = |sent: &Published| sent.is_about(id) && sent.at < deadline && sent.json()["doomed"] == true;
            assert!(self.published(Topic::Json).iter().any(is_early), "{id} is doomed, and was not reported early");
        }
    }

    pub fn check_slow(&self, id: &StackId) {
        for topic in self.working_topics() {
            assert!(
                !self.published(topic).iter().any(|sent| sent.is_about(id)),
                "{id} was only slow, and was reported"
            );
        }
    }
}
