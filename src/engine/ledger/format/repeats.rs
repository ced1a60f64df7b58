//! The stored form of the last warning about a stack, and the count of its repeats.

use serde::{Deserialize, Serialize};

use super::{StoredTopic, each};
use crate::alerts::Repeats;
use crate::model::Time;

#[derive(Serialize, Deserialize)]
pub struct StoredRepeats {
    /// The fingerprint of the failure.
    sameness: String,
    /// The key of the alert that people got.
    told: String,
    told_at: Time,
    topics: Vec<StoredTopic>,
    count: usize,
    /// The key of the last repeat that was counted.
    counted: String,
}

impl From<StoredRepeats> for Repeats {
    fn from(StoredRepeats { sameness, told, told_at, topics, count, counted }: StoredRepeats) -> Self {
        Self {
            fingerprint: sameness,
            sent_key: told,
            sent_at: told_at,
            topics: each(topics),
            count,
            counted_key: counted,
        }
    }
}

impl From<Repeats> for StoredRepeats {
    fn from(Repeats { fingerprint, sent_key, sent_at, topics, count, counted_key }: Repeats) -> Self {
        Self {
            sameness: fingerprint,
            told: sent_key,
            told_at: sent_at,
            topics: each(topics),
            count,
            counted: counted_key,
        }
    }
}
