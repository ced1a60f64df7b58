//! Implements each port on `World`. Every call is subject to the world's `Misbehaviour`.

use std::ops::{Bound, Range};
use std::time::Duration;

use chrono::{SubsecRound, TimeDelta};
use tokio::time::sleep;

use super::misbehaviour::Throttle;
use super::world::{PROCESS, SimulatedStack};
use super::{Happening, World};
use crate::diagnosis::Simulated;
use crate::model::{
    DescribedStack, Drift, Event, FailedInstance, ListedStack, Operation, OwnedResource, Schema, StackId, StackSet,
    State, Status, Time,
};
use crate::ports::{
    CallError, CallResult, Clock, Continued, ErrorKind, Events, Evidence, Item, LogLocation, Probes, ResultPage,
    Rollbacks, StackSets, Stacks, Store, Topics, TrailEvent,
};
use crate::report::{Address, Message, Topic, TopicSet};
use crate::services::iam::Permission;
use crate::services::{LogEvent, Probe, Readiness, ecs};
use crate::text::Masked;

/// The number of items in one result page.
const RESULT_PAGE_SIZE: usize = 100;

impl World {
    /// Makes one simulated call, which can fail before or after `effect` runs. `about` names the topic or the ledger
    /// item, so that an outage can be limited to it.
    async fn call<T>(
        &self,
        action: &'static str,
        about: &str,
        effect: impl FnOnce() -> CallResult<T>,
    ) -> CallResult<T> {
        *self.calls.borrow_mut().entry(action).or_default() += 1;
        let name = format!("{action} {about}");
        self.cross_network(&name).await?;
        let answer = effect();
        // The call has taken effect, so its response can still be lost, but it can no longer be refused.
        match self.cross_network(&name).await {
            Err(error) if error.is_transient() => Err(error),
            Ok(()) | Err(_) => answer,
        }
    }

    /// Simulates one direction of a call: waits for the latency, and may then fail.
    async fn cross_network(&self, call: &str) -> CallResult<()> {
        let max_latency_ms = self.misbehaviour.borrow().max_latency_ms;
        if max_latency_ms > 0 {
            sleep(Duration::from_millis(fastrand::u64(1..=max_latency_ms))).await;
        }
        let Some(error) = self.misbehaviour.borrow().failure(call) else { return Ok(()) };
        self.record(Happening::Failed { call: call.to_owned(), kind: error.kind });
        Err(error)
    }

    /// Makes a call that goes through the invocation's own rate limiter, and then meets CloudFormation's rate limit.
    async fn cloudformation<T>(
        &self,
        region: &str,
        action: &'static str,
        effect: impl FnOnce() -> CallResult<T>,
    ) -> CallResult<T> {
        let process = PROCESS.get();
        process.limits.wait(region, action).await;
        let unless_throttled = || {
            let taken = self.buckets.borrow_mut().take(region, action, process.number, self.now());
            let Err(Throttle { was_alone }) = taken else { return effect() };
            self.record(Happening::Throttled { was_alone });
            self.record(Happening::Failed { call: action.to_owned(), kind: ErrorKind::Throttled });
            Err(CallError::new(ErrorKind::Throttled, "Rate exceeded"))
        };
        self.call(action, "(cloudformation)", unless_throttled).await
    }

    /// Draws whether this call gets a bad answer, and records a failure if it does.
    fn draw_bad_answer(&self) -> bool {
        let is_bad_answer = fastrand::f64() < self.misbehaviour.borrow().bad_answer_rate;
        if is_bad_answer {
            self.record(Happening::Failed { call: "a bad answer".to_owned(), kind: ErrorKind::Unanswered });
        }
        is_bad_answer
    }

    fn listed(&self, stack: &DescribedStack) -> ListedStack {
        let mut state = stack.state.clone();
        if self.misbehaviour.borrow().has_sparse_listings {
            state = State { began: state.began.map(|began| began.trunc_subsecs(0)), operation: None, ..state };
        }
        ListedStack {
            id: stack.id.clone(),
            state,
            reason: stack.reason.clone(),
            root: stack.root.clone(),
            parent: stack.parent.clone(),
        }
    }
}

fn not_recorded<T>() -> CallResult<T> {
    Err(CallError::new(ErrorKind::Refused, "it is not in the saved events"))
}

impl Stacks for World {
    async fn describe(&self, id: &StackId) -> CallResult<Option<DescribedStack>> {
        let answer = || {
            let Some(stack) = self.stack(id) else { return Ok(None) };
            if self.draw_bad_answer() {
                let status = [None, Some(Status::Unrecognized), Some(Status::UpdateComplete)][fastrand::usize(..3)];
                return Ok(status.map(|status| DescribedStack { state: State::of(status), ..stack }));
            }
            self.record(Happening::Described(id.clone(), stack.state.status));
            Ok(Some(stack))
        };
        self.cloudformation(id.region(), "DescribeStacks", answer).await
    }

    async fn list(&self, region: &str, statuses: &[Status]) -> CallResult<Vec<ListedStack>> {
        let is_wanted = |stack: &&DescribedStack| stack.id.region() == region && statuses.contains(&stack.state.status);
        let answer = || {
            let stacks = self.stacks.borrow();
            Ok(stacks
                .values()
                .map(|simulated| &simulated.stack)
                .filter(is_wanted)
                .map(|stack| self.listed(stack))
                .collect())
        };
        self.cloudformation(region, "ListStacks", answer).await
    }

    async fn drifts(&self, stack: &StackId) -> CallResult<Vec<Drift>> {
        let answer =
            || self.stacks.borrow().get(stack).map_or_else(not_recorded, |simulated| Ok(simulated.drifts.clone()));
        self.cloudformation(stack.region(), "DescribeStackResourceDrifts", answer).await
    }
}

impl StackSets for World {
    async fn stack_set(&self, region: &str, name: &str) -> CallResult<Option<StackSet>> {
        let answer = || {
            let operations = self.operations.borrow();
            Ok(operations.iter().find(|known| known.set.id.unique_name() == name).map(|known| known.set.clone()))
        };
        self.cloudformation(region, "DescribeStackSet", answer).await
    }

    async fn operation(&self, set: &StackSet, id: &str) -> CallResult<Operation> {
        let answer = || {
            let operations = self.operations.borrow();
            operations
                .iter()
                .find(|known| known.id.id() == id)
                .map_or_else(not_recorded, |known| Ok(known.operation.clone()))
        };
        self.cloudformation(set.id.region(), "DescribeStackSetOperation", answer).await
    }

    async fn failed_instances(
        &self,
        set: &StackSet,
        id: &str,
        page: Option<String>,
    ) -> CallResult<ResultPage<FailedInstance>> {
        let answer = || {
            let (operations, start) = (self.operations.borrow(), page.and_then(|page| page.parse().ok()).unwrap_or(0));
            let failed = operations.iter().filter(|known| known.id.id() == id).flat_map(|known| &known.failed);
            let items: Vec<FailedInstance> = failed.skip(start).take(RESULT_PAGE_SIZE).cloned().collect();
            Ok(ResultPage {
                next: (items.len() == RESULT_PAGE_SIZE).then(|| (start + RESULT_PAGE_SIZE).to_string()),
                items,
            })
        };
        self.cloudformation(set.id.region(), "ListStackSetOperationResults", answer).await
    }
}

impl Events for World {
    async fn events(&self, stack: &StackId, page: Option<String>) -> CallResult<ResultPage<Event>> {
        let answer = || {
            let stacks = self.stacks.borrow();
            let Some(SimulatedStack { events, .. }) = stacks.get(stack) else {
                return Err(CallError::new(ErrorKind::Refused, "it does not exist in the saved events"));
            };
            if page.is_none() && self.draw_bad_answer() {
                return Ok(ResultPage { items: Vec::new(), next: None });
            }
            let recent = events.iter().rev().take_while(|event| event.time > self.now() - TimeDelta::seconds(30));
            let unlisted = if fastrand::f64() < self.misbehaviour.borrow().lag_rate {
                fastrand::usize(..=recent.count())
            } else {
                0
            };
            let end = page.and_then(|page| page.parse().ok()).unwrap_or(events.len() - unlisted);
            let start = end.saturating_sub(RESULT_PAGE_SIZE);
            Ok(ResultPage {
                items: events[start..end].iter().rev().cloned().collect(),
                next: (start > 0).then(|| start.to_string()),
            })
        };
        self.cloudformation(stack.region(), "DescribeStackEvents", answer).await
    }
}

impl Rollbacks for World {
    async fn continue_rollback(&self, id: &StackId, token: &str) -> CallResult<Continued> {
        let answer = || {
            let Some(stack) = self.stack(id) else { return Ok(Continued::StatusChanged) };
            if stack.root.is_some() {
                return Err(CallError::new(
                    ErrorKind::Refused,
                    "RollbackUpdatedStack cannot be invoked on child stacks",
                ));
            } else if self.tokens.borrow().iter().any(|used| used == token)
                && !self.misbehaviour.borrow().forgets_tokens
            {
                return Ok(Continued::Started);
            } else if stack.state.status != Status::UpdateRollbackFailed {
                return Ok(Continued::StatusChanged);
            }
            let misbehaviour = self.misbehaviour.borrow();
            let is_overtaken = fastrand::f64() < misbehaviour.race_rate;
            let shown_token = if is_overtaken || misbehaviour.hides_tokens { None } else { Some(token) };
            self.mark(id, Status::UpdateRollbackInProgress, Some("User Initiated"), shown_token);
            if is_overtaken {
                self.record(Happening::Overtaken(id.clone()));
                return Ok(Continued::StatusChanged);
            }
            self.tokens.borrow_mut().push(token.to_owned());
            self.record(Happening::Continued(id.clone()));
            Ok(Continued::Started)
        };
        let answered = self.cloudformation(id.region(), "ContinueUpdateRollback", answer).await;
        let mut misbehaviour = self.misbehaviour.borrow_mut();
        if misbehaviour.lost_answers == 0 {
            return answered;
        }
        misbehaviour.lost_answers -= 1;
        Err(CallError::new(ErrorKind::Unanswered, "ContinueUpdateRollback got no answer"))
    }
}

impl Store for World {
    async fn get(&self, key: &str) -> CallResult<Option<Item>> {
        self.call("ledger:GetItem", key, || Ok(self.items.borrow().get(key).cloned())).await
    }

    async fn scan(&self, after: Option<String>) -> CallResult<ResultPage<Item>> {
        let answer = || {
            let mut stored = self.items.borrow_mut();
            stored.retain(|_, item| item.expires > self.now());
            let remaining = stored.range((after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
            let items: Vec<Item> = remaining.take(RESULT_PAGE_SIZE).map(|(_, item)| item.clone()).collect();
            Ok(ResultPage { next: items.get(RESULT_PAGE_SIZE - 1).map(|last| last.key.clone()), items })
        };
        self.call("ledger:Scan", "", answer).await
    }

    async fn swap(&self, item: Item, expected: Option<&str>) -> CallResult<bool> {
        let key = item.key.clone();
        let answer = || {
            let mut items = self.items.borrow_mut();
            let matches = items.get(&key).map(|stored| stored.revision.as_str()) == expected;
            if matches {
                items.insert(key.clone(), item);
            } else {
                self.record(Happening::WriteLost(key.clone()));
            }
            Ok(matches)
        };
        self.call("ledger:PutItem", &key, answer).await
    }
}

impl Topics for World {
    fn topics(&self) -> TopicSet {
        [Topic::Text, Topic::Chat, Topic::Json, Topic::Page].into()
    }

    async fn publish(&self, address: &Address, message: Message) -> CallResult<()> {
        let deliver = || {
            self.record(Happening::Published(address.clone(), message));
            Ok(())
        };
        let team = address.team.as_ref().map_or("default".to_owned(), ToString::to_string);
        self.call("Publish", &format!("{team} {:?}", address.topic), deliver).await
    }
}

impl Probes for World {
    async fn readiness(&self, probe: &Probe) -> CallResult<Readiness> {
        let (name, unknown) = match probe {
            // `NoAnswer` makes a replay show the wait for the service, which the real ECS could have ended.
            Probe::Ecs(service) => (&service.name, Readiness::NoAnswer),
            Probe::Resource(resource) => (&resource.id, Readiness::CannotTell),
            Probe::Permission(permission) => (&permission.principal, Readiness::CannotTell),
        };
        let known = || self.readiness.borrow().get(name).copied().unwrap_or(unknown);
        let answer =
            self.call("probe", "", || Ok(if self.draw_bad_answer() { Readiness::CannotTell } else { known() })).await?;
        self.record(Happening::Probed(name.clone(), answer));
        Ok(answer)
    }
}

/// A recording holds only stack events, so a look-up fails unless a test has scripted its answer.
impl Evidence for World {
    async fn ecs_service(&self, service: &ecs::Service) -> CallResult<Option<ecs::ServiceState>> {
        let answer = || match self.services.borrow().get(&service.name) {
            Some(_) if self.draw_bad_answer() => Ok(None),
            Some(simulated) => Ok(Some(simulated.state.clone())),
            None => not_recorded(),
        };
        self.call("evidence", "", answer).await
    }

    async fn stopped_tasks(&self, service: &ecs::Service, most: usize) -> CallResult<Vec<ecs::StoppedTask>> {
        let answer = || match self.services.borrow().get(&service.name) {
            Some(simulated) => Ok(simulated.stopped.iter().take(most).cloned().collect()),
            None => not_recorded(),
        };
        self.call("evidence", "", answer).await
    }

    async fn log_events(&self, log: LogLocation<'_>, period: Range<Time>) -> CallResult<Vec<LogEvent>> {
        let is_wanted = |event: &&LogEvent| period.contains(&event.time) && event.time <= self.now();
        let answer = || match self.logs.borrow().get(log.group) {
            Some(events) => Ok(events.iter().filter(is_wanted).cloned().collect()),
            None => not_recorded(),
        };
        self.call("evidence", "", answer).await
    }

    async fn trail(&self, _: &str, _: &str, _: Time) -> CallResult<Vec<TrailEvent>> {
        self.call("evidence", "", not_recorded).await
    }

    async fn schema(&self, _: &str, _: &str) -> CallResult<Schema> {
        self.call("evidence", "", not_recorded).await
    }

    async fn simulate(&self, _: &Permission, _: &[Masked]) -> CallResult<Vec<(Masked, Simulated)>> {
        self.call("evidence", "", not_recorded).await
    }

    async fn resources_of_stack_with(&self, _: &str, _: &str) -> CallResult<Vec<OwnedResource>> {
        self.call("evidence", "", not_recorded).await
    }

    async fn importers(&self, _: &str, _: &str) -> CallResult<Vec<Masked>> {
        self.call("evidence", "", not_recorded).await
    }

    async fn root_of(&self, _: &str, _: &str) -> CallResult<Option<StackId>> {
        self.call("evidence", "", not_recorded).await
    }

    async fn validation_errors(&self, _: &StackId, _: Option<&str>) -> CallResult<Vec<Event>> {
        self.call("evidence", "", not_recorded).await
    }

    async fn construct_path(&self, _: &StackId, _: &str) -> CallResult<Option<Masked>> {
        self.call("evidence", "", not_recorded).await
    }
}
