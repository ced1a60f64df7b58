//! The ports for cfn-medic's own resources: its ledger, its topics and its clock.

use super::{CallResult, ResultPage};
use crate::model::Time;
use crate::report::{Address, Message, TopicSet};

/// One item of the ledger, as it is stored.
#[derive(Clone, Debug)]
pub struct Item {
    pub key: String,
    pub format: u32,
    /// A random value that changes with each write.
    pub revision: String,
    pub expires: Time,
    pub body: String,
}

/// A store with strongly consistent reads and a compare-and-swap write.
pub trait Store {
    async fn get(&self, key: &str) -> CallResult<Option<Item>>;
    async fn scan(&self, page: Option<String>) -> CallResult<ResultPage<Item>>;
    /// Writes the item only if its stored revision is `expected`. Returns true if it was written.
    async fn swap(&self, item: Item, expected: Option<&str>) -> CallResult<bool>;
}

pub trait Topics {
    /// Returns the default topics that are configured.
    fn topics(&self) -> TopicSet;
    async fn publish(&self, address: &Address, message: Message) -> CallResult<()>;
}

pub trait Clock {
    fn now(&self) -> Time;
}
