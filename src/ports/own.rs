//! What belongs to cfn-medic itself.

use super::{Called, ResultPage};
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
    async fn get(&self, key: &str) -> Called<Option<Item>>;
    async fn scan(&self, page: Option<String>) -> Called<ResultPage<Item>>;
    /// Writes only if the stored revision is `expected`, and says whether it did.
    async fn swap(&self, item: Item, expected: Option<&str>) -> Called<bool>;
}

pub trait Topics {
    /// The default topics that are configured.
    fn topics(&self) -> TopicSet;
    async fn publish(&self, address: &Address, message: Message) -> Called<()>;
}

pub trait Clock {
    fn now(&self) -> Time;
}
