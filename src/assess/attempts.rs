//! Whose each continued rollback was.

use chrono::TimeDelta;

use crate::diagnosis::Continuation;
use crate::model::{Time, stable_hash};
use crate::text::Masked;

const TOKEN_PREFIX: &str = "cfn-medic-";
/// Our call follows its note within one invocation. A later continue is someone else's.
const NOTE_TO_CALL: TimeDelta = TimeDelta::minutes(3);

/// The ledger's note that we were about to continue, as the token may not show on later events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// The id of the `UPDATE_ROLLBACK_FAILED` event.
    pub answers: String,
    pub at: Time,
}

impl Attempt {
    /// The same for every answer to one failure, so that a repeat cannot become a second attempt.
    pub fn token(&self) -> String {
        format!("{TOKEN_PREFIX}{}", stable_hash(&self.answers))
    }
}

/// How our call to continue a rollback ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Started,
    /// There was no answer, so it may have started.
    Unknown,
    Throttled,
    StatusChanged,
    Refused(Masked),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attempts {
    pub ours: usize,
    pub by_others: usize,
    pub last_by_others: Option<Time>,
}

impl Attempts {
    pub fn count(continues: &[Continuation], notes: &[Attempt]) -> Self {
        Self::by(continues, |continued| {
            let Some(time) = continued.time.known() else { return false };
            notes.iter().any(|note| note.answers == continued.answers && (time - note.at).abs() <= NOTE_TO_CALL)
        })
    }

    /// For when the ledger is down. A hold that applies even if every unsigned continue was ours
    /// will still apply when the ledger is back.
    pub fn count_without_ledger(continues: &[Continuation]) -> Self {
        Self::by(continues, |_| true)
    }

    fn by(continues: &[Continuation], is_noted: impl Fn(&Continuation) -> bool) -> Self {
        let is_ours = |continued: &&Continuation| {
            continued.token.as_ref().map_or_else(|| is_noted(continued), |token| token.starts_with(TOKEN_PREFIX))
        };
        let (ours, others): (Vec<_>, Vec<_>) = continues.iter().partition(is_ours);
        Self {
            ours: ours.len(),
            by_others: others.len(),
            last_by_others: others.last().and_then(|continued| continued.time.known()),
        }
    }
}
