//! One account. Its clock is Tokio's, so on a paused runtime an hour passes at once.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use chrono::TimeDelta;
use tokio::time::{Instant, sleep};

use crate::assess::Policy;
use crate::engine::{Run, Sighting, Source};
use crate::journal::Entry;
use crate::model::{Drift, Event, NESTED_STACK, RawEvent, Stack, StackId, Status, Time};
use crate::ports::{
    CallError, Called, Clock, Continued, ErrorKind, EventPage, Item, Journal, Rollbacks, Sources, Stacks, Store,
    Topics, TrailEvent, ValidationError,
};
use crate::report::{Message, Topic};
use crate::services::{Service, ServiceState, StoppedTask};
use crate::text::{Masked, Unmasked};

const PAGE: usize = 100;
/// As in `template.yaml`.
const TIMEOUT: TimeDelta = TimeDelta::seconds(90);

#[derive(Clone, Debug)]
pub enum Happening {
    Continued(StackId),
    Published(Topic, Message),
}

/// How AWS misbehaves. By default it does not.
#[derive(Clone, Copy, Default)]
pub struct Weather {
    pub max_latency_ms: u64,
    /// The chance that a call fails before it takes effect, and again after.
    pub fault_rate: f64,
    /// Calls whose name begins with one of these fail.
    pub down: &'static [&'static str],
    /// The chance that a stack's newest events are not listed yet.
    pub lag_rate: f64,
    pub hides_tokens: bool,
}

pub struct Simulated {
    pub stack: Stack,
    /// Oldest first.
    pub events: Vec<Event>,
    pub drifts: Vec<Drift>,
}

pub struct World {
    epoch: Time,
    started: Instant,
    pub stacks: RefCell<BTreeMap<StackId, Simulated>>,
    pub items: RefCell<BTreeMap<String, Item>>,
    pub happenings: RefCell<Vec<(Time, Happening)>>,
    pub calls: RefCell<BTreeMap<&'static str, usize>>,
    pub weather: Cell<Weather>,
    tokens: RefCell<Vec<String>>,
}

impl World {
    pub fn new(epoch: Time) -> Self {
        let (stacks, items, happenings, calls, weather, tokens) = Default::default();
        Self { epoch, started: Instant::now(), stacks, items, happenings, calls, weather, tokens }
    }

    /// Adds a stack that has a service role. `root` is `None` for a root stack.
    pub fn add(&self, id: &StackId, root: Option<&StackId>) {
        let role = format!("arn:{}:iam::{}:role/deploy", id.partition(), id.account());
        let stack = Stack {
            root: root.cloned(),
            role: Some(Masked::new(&role)),
            ..Stack::new(id.clone(), Status::CreateComplete)
        };
        self.stacks.borrow_mut().insert(id.clone(), Simulated { stack, events: Vec::new(), drifts: Vec::new() });
    }

    /// Logs an event, and moves the stack if it is one of its own.
    pub fn log(&self, id: &StackId, event: Event) {
        let mut stacks = self.stacks.borrow_mut();
        let Some(Simulated { stack, events, .. }) = stacks.get_mut(id) else { return };
        if let Some(status) = event.own {
            if status != stack.status && (status.opens_incident() || status.is_rolling_back()) {
                stack.operation.clone_from(&event.operation);
                stack.began = if status.opens_incident() { Some(event.time) } else { stack.began };
            }
            stack.rollback_disabled = matches!(status, Status::CreateFailed | Status::UpdateFailed)
                && !event.reason_starts_with("Validation failed");
            (stack.status, stack.reason) = (status, event.reason.clone());
        }
        events.push(event);
    }

    /// Logs one of the stack's own events, now.
    pub fn mark(&self, id: &StackId, status: Status, reason: Option<&str>, token: Option<&str>) {
        let ongoing = self.stacks.borrow().get(id).and_then(|simulated| simulated.stack.operation.clone());
        let begins = status.opens_incident() || status.is_rolling_back();
        let raw = RawEvent {
            event_id: Some(format!("{:x}", fastrand::u64(..))),
            logical_resource_id: Some(id.name().to_owned()),
            physical_resource_id: Some(id.arn().to_owned()),
            resource_type: Some(NESTED_STACK.to_owned()),
            resource_status: Some(status.name().to_owned()),
            resource_status_reason: reason.map(str::to_owned),
            client_request_token: token.map(str::to_owned),
            operation_id: if begins { Some(format!("{:x}", fastrand::u64(..))) } else { ongoing },
            ..RawEvent::default()
        };
        self.log(id, Event::new(id, self.now(), raw));
    }

    pub fn stack(&self, id: &StackId) -> Option<Stack> {
        self.stacks.borrow().get(id).map(|simulated| simulated.stack.clone())
    }

    /// The event that EventBridge would send about the stack's status now.
    pub fn sighting(&self, id: &StackId) -> Option<Sighting> {
        let Stack { status, reason, .. } = self.stack(id)?;
        Some(Sighting {
            stack: Stack { reason, ..Stack::new(id.clone(), status) },
            source: Source::Event { time: Some(self.now()) },
        })
    }

    /// An invocation that begins now.
    pub fn run<'a>(&'a self, policy: &'a Policy) -> Run<'a, Self> {
        Run::new(self, policy, self.now() + TIMEOUT)
    }

    async fn call<T>(&self, name: &'static str, effect: impl FnOnce() -> Called<T>) -> Called<T> {
        *self.calls.borrow_mut().entry(name).or_default() += 1;
        self.travel(name).await?;
        let answer = effect();
        self.travel(name).await?;
        answer
    }

    async fn travel(&self, name: &str) -> Called<()> {
        let weather = self.weather.get();
        if weather.max_latency_ms > 0 {
            sleep(Duration::from_millis(fastrand::u64(1..=weather.max_latency_ms))).await;
        }
        let fails =
            fastrand::f64() < weather.fault_rate || weather.down.iter().any(|service| name.starts_with(service));
        if fails {
            Err(CallError::new(ErrorKind::Passing, &format!("{name} failed with InternalFailure")))
        } else {
            Ok(())
        }
    }

    fn happen(&self, happening: Happening) {
        self.happenings.borrow_mut().push((self.now(), happening));
    }
}

fn absent<T>() -> Called<T> {
    Err(CallError::new(ErrorKind::Refused, "it is not in the saved events"))
}

impl Stacks for World {
    async fn describe(&self, stack: &StackId) -> Called<Option<Stack>> {
        self.call("stacks:describe", || Ok(self.stack(stack))).await
    }

    async fn events(&self, stack: &StackId, page: Option<String>) -> Called<EventPage> {
        let read = || {
            let stacks = self.stacks.borrow();
            let Some(Simulated { events, .. }) = stacks.get(stack) else { return absent() };
            let recent = events.iter().rev().take_while(|event| self.now() - event.time < TimeDelta::seconds(30));
            let unlisted =
                if fastrand::f64() < self.weather.get().lag_rate { fastrand::usize(..=recent.count()) } else { 0 };
            let end = page.and_then(|page| page.parse().ok()).unwrap_or(events.len() - unlisted);
            let start = end.saturating_sub(PAGE);
            Ok(EventPage {
                events: events[start..end].iter().rev().cloned().collect(),
                next: (start > 0).then(|| start.to_string()),
            })
        };
        self.call("stacks:events", read).await
    }

    async fn list(&self, region: &str, statuses: &[Status]) -> Called<Vec<Stack>> {
        let wanted = |stack: &&Stack| stack.id.region() == region && statuses.contains(&stack.status);
        self.call("stacks:list", || {
            Ok(self.stacks.borrow().values().map(|simulated| &simulated.stack).filter(wanted).cloned().collect())
        })
        .await
    }

    async fn drifts(&self, stack: &StackId) -> Called<Vec<Drift>> {
        self.call("stacks:drifts", || {
            self.stacks.borrow().get(stack).map_or_else(absent, |simulated| Ok(simulated.drifts.clone()))
        })
        .await
    }
}

impl Rollbacks for World {
    async fn continue_rollback(&self, id: &StackId, token: &str) -> Called<Continued> {
        let start = || match self.stack(id) {
            Some(Stack { root: Some(_), .. }) => {
                Err(CallError::new(ErrorKind::Refused, "RollbackUpdatedStack cannot be invoked on child stacks"))
            }
            _ if self.tokens.borrow().iter().any(|used| used == token) => Ok(Continued::Started),
            Some(Stack { status: Status::UpdateRollbackFailed, .. }) => {
                self.tokens.borrow_mut().push(token.to_owned());
                self.mark(
                    id,
                    Status::UpdateRollbackInProgress,
                    Some("User Initiated"),
                    Some(token).filter(|_| !self.weather.get().hides_tokens),
                );
                self.happen(Happening::Continued(id.clone()));
                Ok(Continued::Started)
            }
            _ => Ok(Continued::StatusChanged),
        };
        self.call("continue", start).await
    }
}

impl Store for World {
    async fn get(&self, key: &str) -> Called<Option<Item>> {
        self.call("ledger:get", || Ok(self.items.borrow().get(key).cloned())).await
    }

    async fn all(&self) -> Called<Vec<Item>> {
        let scan = || {
            self.items.borrow_mut().retain(|_, item| item.expires > self.now());
            Ok(self.items.borrow().values().cloned().collect())
        };
        self.call("ledger:all", scan).await
    }

    async fn swap(&self, item: Item, expected: Option<&str>) -> Called<bool> {
        let swap = || {
            let mut items = self.items.borrow_mut();
            let matches = items.get(&item.key).map(|stored| stored.revision.as_str()) == expected;
            items.extend(matches.then(|| (item.key.clone(), item)));
            Ok(matches)
        };
        self.call("ledger:swap", swap).await
    }
}

impl Topics for World {
    fn topics(&self) -> Vec<Topic> {
        vec![Topic::Text, Topic::Chat, Topic::Json]
    }

    async fn publish(&self, topic: Topic, message: Message) -> Called<()> {
        let deliver = || {
            self.happen(Happening::Published(topic, message));
            Ok(())
        };
        self.call(if topic == Topic::Chat { "publish:chat" } else { "publish" }, deliver).await
    }
}

impl Clock for World {
    fn now(&self) -> Time {
        self.epoch + self.started.elapsed()
    }
}

/// The happenings say what a log would.
impl Journal for World {
    fn record(&self, _: &Entry) {}
}

/// Stack events are all that a recording holds.
impl Sources for World {
    async fn service(&self, _: &Service) -> Called<Option<ServiceState>> {
        self.call("evidence", absent).await
    }

    async fn stopped_tasks(&self, _: &Service) -> Called<Vec<StoppedTask>> {
        self.call("evidence", absent).await
    }

    async fn log_lines(&self, _: &str, _: &str, _: Time, _: Time) -> Called<Vec<Unmasked>> {
        self.call("evidence", absent).await
    }

    async fn trail(&self, _: &str, _: &str, _: Time) -> Called<Vec<TrailEvent>> {
        self.call("evidence", absent).await
    }

    async fn importers(&self, _: &str, _: &str) -> Called<Vec<Masked>> {
        self.call("evidence", absent).await
    }

    async fn validation_errors(&self, _: &StackId, _: Option<&str>) -> Called<Vec<ValidationError>> {
        self.call("evidence", absent).await
    }
}
