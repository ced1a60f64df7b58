//! The state of one simulated AWS account. It uses Tokio's clock, so on a paused runtime an hour goes by at once.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use chrono::TimeDelta;
use tokio::time::Instant;

use super::misbehaviour::{Buckets, Misbehaviour};
use crate::assess::Policy;
use crate::engine::{Run, StackSubject, Subject};
use crate::model::{
    AnnouncedStack, DescribedStack, Drift, Event, FailedInstance, NESTED_STACK, Operation, OperationId, RawEvent,
    StackId, StackSet, State, Status, Time,
};
use crate::ports::{Clock, ErrorKind, Item, RateLimits};
use crate::report::{Address, Message};
use crate::services::ecs::{ServiceState, StoppedTask};
use crate::services::{LogEvent, Readiness};
use crate::text::Masked;

/// The function's timeout, as set in `template.yaml`.
const TIMEOUT: TimeDelta = TimeDelta::seconds(90);

/// An entry in the world's log of what cfn-medic's calls did.
#[derive(Clone, Debug)]
#[cfg_attr(not(test), expect(dead_code, reason = "the tests check what a replay does not show"))]
pub enum Happening {
    Continued(StackId),
    /// A person continued the rollback just before cfn-medic's call arrived.
    Overtaken(StackId),
    Described(StackId, Status),
    Probed(String, Readiness),
    /// A conditional write of the item with this key failed, because another invocation had written it first.
    WriteLost(String),
    Published(Address, Message),
    /// A call failed, or got a bad answer.
    Failed {
        call: String,
        kind: ErrorKind,
    },
    /// CloudFormation throttled a call. `was_alone` is false if another invocation had been using the same rate limit.
    Throttled {
        was_alone: bool,
    },
}

/// One invocation's process. On Lambda, invocations that run at the same time share no rate limiter.
pub(super) struct Process {
    pub number: usize,
    pub limits: RateLimits,
}

tokio::task_local! {
    pub(super) static PROCESS: Rc<Process>;
}

pub struct SimulatedStack {
    pub stack: DescribedStack,
    /// The stack's events, oldest first.
    pub events: Vec<Event>,
    pub drifts: Vec<Drift>,
}

pub struct SimulatedOperation {
    pub set: StackSet,
    pub id: OperationId,
    pub operation: Operation,
    pub failed: Vec<FailedInstance>,
}

pub struct SimulatedService {
    pub state: ServiceState,
    pub stopped: Vec<StoppedTask>,
}

pub struct World {
    epoch: Time,
    started: Instant,
    pub stacks: RefCell<BTreeMap<StackId, SimulatedStack>>,
    pub operations: RefCell<Vec<SimulatedOperation>>,
    pub items: RefCell<BTreeMap<String, Item>>,
    pub happenings: RefCell<Vec<(Time, Happening)>>,
    pub calls: RefCell<BTreeMap<&'static str, usize>>,
    pub misbehaviour: RefCell<Misbehaviour>,
    /// What the probes answer, by physical id, ECS service name or role ARN. A probe of anything else gets no definite
    /// answer.
    pub readiness: RefCell<BTreeMap<String, Readiness>>,
    /// The ECS services, by name.
    pub services: RefCell<BTreeMap<String, SimulatedService>>,
    /// The events of each log group. An event shows only once its time has come.
    pub logs: RefCell<BTreeMap<String, Vec<LogEvent>>>,
    #[cfg_attr(not(test), expect(dead_code, reason = "a replay is given its policy as an argument"))]
    pub policy: RefCell<Policy>,
    /// The client request tokens of the continues that CloudFormation has accepted.
    pub(super) tokens: RefCell<Vec<String>>,
    processes_started: Cell<usize>,
    pub(super) buckets: RefCell<Buckets>,
}

impl World {
    pub fn new(epoch: Time) -> Self {
        Self {
            epoch,
            started: Instant::now(),
            stacks: RefCell::default(),
            operations: RefCell::default(),
            items: RefCell::default(),
            happenings: RefCell::default(),
            calls: RefCell::default(),
            misbehaviour: RefCell::default(),
            readiness: RefCell::default(),
            services: RefCell::default(),
            logs: RefCell::default(),
            policy: RefCell::default(),
            tokens: RefCell::default(),
            processes_started: Cell::default(),
            buckets: RefCell::default(),
        }
    }

    /// Adds a stack that has a service role. `root` is `None` for a root stack.
    pub fn add(&self, id: &StackId, root: Option<&StackId>) {
        let stack = DescribedStack {
            id: id.clone(),
            state: State::of(Status::CreateComplete),
            reason: None,
            root: root.cloned(),
            parent: root.cloned(),
            role: Some(Masked::new(&format!("arn:{}:iam::{}:role/{id}/deploy", id.partition(), id.account()))),
            tags: Vec::new(),
            termination_protected: false,
            rollback_disabled: false,
            express: None,
            parameters: Vec::new(),
            capabilities: Vec::new(),
            description: None,
            change_set: None,
        };
        self.stacks.borrow_mut().insert(id.clone(), SimulatedStack { stack, events: Vec::new(), drifts: Vec::new() });
    }

    /// Logs an event. If it is about the stack itself and not a resource, the stack takes its status.
    pub fn log(&self, id: &StackId, event: Event) {
        let mut stacks = self.stacks.borrow_mut();
        let Some(SimulatedStack { stack, events, .. }) = stacks.get_mut(id) else { return };
        if let Some(status) = event.stack_status {
            let state = &mut stack.state;
            if status != state.status && (status.opens_incident() || status.is_rolling_back()) {
                state.operation.clone_from(&event.operation);
                state.began = if status.opens_incident() { event.time.known() } else { state.began };
            }
            state.status = status;
            stack.reason.clone_from(&event.reason);
            stack.rollback_disabled = matches!(status, Status::CreateFailed | Status::UpdateFailed)
                && !event.reason_starts_with("Validation failed");
        }
        let has_come_to_rest = event.stack_status.is_some_and(|status| !status.refuses_deployment());
        events.push(event);
        if has_come_to_rest {
            // Scripts and recordings leave out how nested stacks end, but a root stack comes to rest only after its
            // nested stacks have.
            for nested in stacks.values_mut().filter(|other| other.stack.root.as_ref() == Some(id)) {
                if nested.stack.state.status.refuses_deployment() {
                    nested.stack.state.status = Status::UpdateRollbackComplete;
                }
            }
        }
    }

    /// Puts the stack in `status`, by logging an event with the current time.
    pub fn mark(&self, id: &StackId, status: Status, reason: Option<&str>, token: Option<&str>) {
        let ongoing = self.stacks.borrow().get(id).and_then(|simulated| simulated.stack.state.operation.clone());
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

    pub fn stack(&self, id: &StackId) -> Option<DescribedStack> {
        self.stacks.borrow().get(id).map(|simulated| simulated.stack.clone())
    }

    pub fn status(&self, id: &StackId) -> Option<Status> {
        self.stacks.borrow().get(id).map(|simulated| simulated.stack.state.status)
    }

    /// Returns the event that EventBridge would send about the stack's current status.
    pub fn event(&self, id: &StackId) -> Option<Subject> {
        let DescribedStack { id, state, reason, .. } = self.stack(id)?;
        let event = AnnouncedStack { id, status: state.status, reason, time: Some(self.now()) };
        Some(Subject::Stack(StackSubject::Event(event)))
    }

    /// Returns the context of an invocation that begins now.
    pub fn run<'a>(&self, policy: &'a Policy) -> Run<'a> {
        Run::new(policy, "simulated", self.now(), self.now() + TIMEOUT)
    }

    /// Runs `work` with a rate limiter of its own. Every call to CloudFormation must be made within this.
    pub async fn in_own_process<T>(&self, work: impl Future<Output = T>) -> T {
        let number = self.processes_started.replace(self.processes_started.get() + 1);
        PROCESS.scope(Rc::new(Process { number, limits: RateLimits::default() }), work).await
    }

    pub(super) fn record(&self, happening: Happening) {
        self.happenings.borrow_mut().push((self.now(), happening));
    }
}

impl Clock for World {
    fn now(&self) -> Time {
        self.epoch + self.started.elapsed()
    }
}
