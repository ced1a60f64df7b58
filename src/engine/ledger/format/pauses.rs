//! The stored form of the operator's pauses.

use serde::{Deserialize, Serialize};

use crate::assess::Pause;
use crate::engine::ledger::Pauses;
use crate::model::Time;
use crate::text::Masked;

#[derive(Serialize, Deserialize)]
pub struct StoredPauses {
    pauses: Vec<StoredPause>,
}

#[derive(Serialize, Deserialize)]
struct StoredPause {
    pattern: String,
    #[serde(default)]
    roots: Vec<String>,
    until: Time,
    reason: Option<String>,
    mute: bool,
}

impl From<StoredPauses> for Pauses {
    fn from(stored: StoredPauses) -> Self {
        let pause = |StoredPause { pattern, roots, until, reason, mute }| Pause {
            pattern,
            roots: roots.into_iter().collect(),
            until,
            reason: reason.as_deref().map(Masked::new),
            mutes: mute,
        };
        Self(stored.pauses.into_iter().map(pause).collect())
    }
}

impl From<Pauses> for StoredPauses {
    fn from(Pauses(pauses): Pauses) -> Self {
        let pause = |Pause { pattern, roots, until, reason, mutes }| StoredPause {
            pattern,
            roots: roots.into_iter().collect(),
            until,
            reason: reason.map(|text| text.to_string()),
            mute: mutes,
        };
        Self { pauses: pauses.into_iter().map(pause).collect() }
    }
}
