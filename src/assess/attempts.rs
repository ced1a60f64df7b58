//! Works out which continues of a rollback were cfn-medic's attempts, and which were made by someone else.

use chrono::TimeDelta;

use crate::diagnosis::Continuation;
use crate::model::{Time, stable_hash};
use crate::text::Masked;

const TOKEN_PREFIX: &str = "cfn-medic-";
/// Our call is made in the same invocation that notes it in the ledger. A continue that comes more than this long after
/// the note is someone else's.
const MAX_NOTE_TO_CALL_DELAY: TimeDelta = TimeDelta::minutes(3);

/// The ledger's note that cfn-medic was about to continue a rollback. It is needed because the stack's events do not
/// always show the call's token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// The id of the `UPDATE_ROLLBACK_FAILED` event that this attempt responds to.
    pub answers: String,
    pub at: Time,
}

impl Attempt {
    /// Returns the call's client request token. It depends only on the failure, so a repeated call cannot become a
    /// second attempt.
    pub fn token(&self) -> String {
        format!("{TOKEN_PREFIX}{}", stable_hash(&self.answers))
    }
}

/// The result of cfn-medic's call to continue a rollback.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Started,
    /// The call got no answer, so the rollback may or may not have started.
    Unknown,
    Throttled,
    StatusChanged,
    Refused(Masked),
}

/// How many times the rollback was continued in this incident, and by whom.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attempts {
    pub ours: usize,
    pub by_others: usize,
    pub last_by_others: Option<Time>,
}

impl Attempts {
    pub fn count(continues: &[Continuation], notes: &[Attempt]) -> Self {
        Self::count_with(continues, |continued| {
            let Some(time) = continued.time.known() else { return false };
            notes
                .iter()
                .any(|note| note.answers == continued.answers && (time - note.at).abs() <= MAX_NOTE_TO_CALL_DELAY)
        })
    }

    /// Counts while the ledger is down, and takes every continue that has no token for ours. A hold that applies even
    /// on that assumption will still apply when the ledger is back.
    pub fn count_without_ledger(continues: &[Continuation]) -> Self {
        Self::count_with(continues, |_| true)
    }

    fn count_with(continues: &[Continuation], is_noted: impl Fn(&Continuation) -> bool) -> Self {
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
