//! The stored form of the rate limit on one team's topics.

use serde::{Deserialize, Serialize};

use crate::alerts::RateLimit;
use crate::model::Time;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredRateLimit {
    /// The slots in use on the text topic.
    sent: Vec<(String, Time)>,
    /// The slots in use on the chat topic. If this is missing, `sent` applies to both topics.
    sent_to_chat: Option<Vec<(String, Time)>>,
}

impl From<StoredRateLimit> for RateLimit {
    fn from(StoredRateLimit { sent, sent_to_chat }: StoredRateLimit) -> Self {
        Self { chat: sent_to_chat.unwrap_or_else(|| sent.clone()), text: sent }
    }
}

impl From<RateLimit> for StoredRateLimit {
    fn from(RateLimit { text, chat }: RateLimit) -> Self {
        Self { sent: text, sent_to_chat: Some(chat) }
    }
}
