//! What belongs to cfn-medic itself.

use super::{CallResult, ResultPage};
use crate::model::Time;
use crate::report::{Address, Message, TopicSet};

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
    async fn get(&self, key: &str) -> CallResult<Option<Item>>;
    async fn scan(&self, page: Option<String>) -> CallResult<ResultPage<Item>>;
    /// Writes only if the stored revision is `expected`, and says whether it did.
    async fn swap(&self, item: Item, expected: Option<&str>) -> CallResult<bool>;
}

pub trait Topics {
    /// The default topics that are configured.
    fn topics(&self) -> TopicSet;
    async fn publish(&self, address: &Address, message: Message) -> CallResult<()>;
}

pub trait Clock {
    fn now(&self) -> Time;
}
