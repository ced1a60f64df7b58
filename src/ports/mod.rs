//! What the engine needs from the world. `aws` provides it on the SDK, and `simulation` in memory.

mod evidence;
mod templates;

use std::time::Duration;

pub use evidence::{Sources, TrailEvent, ValidationError};
pub use templates::{Change, ChangeSet, Effect, Inspector};

use crate::journal::Entry;
use crate::model::{Drift, Event, Stack, StackId, Status, Time};
use crate::report::{Message, Topic};
use crate::text::Masked;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct CallError {
    pub kind: ErrorKind,
    /// Names the call and says what went wrong.
    pub detail: Masked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A throttle, a 5xx or a time-out. The call may have taken effect.
    Passing,
    BadCredentials,
    Refused,
}

impl CallError {
    pub fn new(kind: ErrorKind, detail: &str) -> Self {
        Self { kind, detail: Masked::new(detail) }
    }

    pub fn is_passing(&self) -> bool {
        self.kind == ErrorKind::Passing
    }
}

pub type Called<T> = Result<T, CallError>;

/// Gives up on a call that takes longer than `budget`.
pub async fn within<T>(budget: Duration, call: impl Future<Output = Called<T>>) -> Called<T> {
    let late = |_| Err(CallError::new(ErrorKind::Passing, "AWS did not answer in the time left"));
    tokio::time::timeout(budget, call).await.unwrap_or_else(late)
}

pub struct EventPage {
    /// Newest first.
    pub events: Vec<Event>,
    pub next: Option<String>,
}

/// Reads CloudFormation.
pub trait Stacks {
    /// `None` when there is no such stack.
    async fn describe(&self, stack: &StackId) -> Called<Option<Stack>>;
    async fn events(&self, stack: &StackId, page: Option<String>) -> Called<EventPage>;
    async fn list(&self, region: &str, statuses: &[Status]) -> Called<Vec<Stack>>;
    /// The modified and deleted resources that the last drift detection found.
    async fn drifts(&self, stack: &StackId) -> Called<Vec<Drift>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Continued {
    /// By this call, or by an earlier one with the same token.
    Started,
    StatusChanged,
}

/// The only change that the function can make to a stack. There is no way to skip, force or pass a role.
pub trait Rollbacks {
    async fn continue_rollback(&self, stack: &StackId, token: &str) -> Called<Continued>;
}

#[derive(Clone, Debug)]
pub struct Item {
    pub key: String,
    pub format: u32,
    /// Random, and new with each write.
    pub revision: String,
    pub expires: Time,
    pub body: String,
}

/// A store with strongly consistent reads and a compare-and-swap write.
pub trait Store {
    async fn get(&self, key: &str) -> Called<Option<Item>>;
    async fn all(&self) -> Called<Vec<Item>>;
    /// Writes only if the stored revision is `expected`, and says whether it did.
    async fn swap(&self, item: Item, expected: Option<&str>) -> Called<bool>;
}

pub trait Topics {
    /// The topics that are configured.
    fn topics(&self) -> Vec<Topic>;
    async fn publish(&self, topic: Topic, message: Message) -> Called<()>;
}

pub trait Clock {
    fn now(&self) -> Time;
}

pub trait Journal {
    fn record(&self, entry: &Entry);
}

/// Everything that `reconcile` and the sweep use.
pub trait Account: Stacks + Rollbacks + Sources + Store + Topics + Clock + Journal {}

impl<T: Stacks + Rollbacks + Sources + Store + Topics + Clock + Journal> Account for T {}
