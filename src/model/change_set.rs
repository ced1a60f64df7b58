//! A change set, as far as it tells of a deployment that failed before it began.

use super::{StackId, Time};
use crate::text::Unmasked;

/// CloudFormation fails a change set that would change nothing. A real failure can quote the same words further on.
pub fn says_nothing_would_change(reason: &str) -> bool {
    let openings = ["The submitted information didn't contain changes", "No updates are to be performed"];
    openings.iter().any(|words| reason.trim_start().starts_with(words))
}

pub struct ChangeSetSummary {
    pub arn: String,
    pub stack: StackId,
    pub created: Time,
    pub status: ChangeSetStatus,
    pub reason: Unmasked,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChangeSetStatus {
    BeingMade,
    Failed,
    Other,
}

impl ChangeSetSummary {
    pub fn has_failed(&self) -> bool {
        self.status == ChangeSetStatus::Failed && !says_nothing_would_change(self.reason.expose())
    }

    /// The ARN of the nested stack's change set that its reason blames.
    pub fn failed_child(&self) -> Option<&str> {
        let (_, rest) = self.reason.expose().split_once("Nested change set ")?;
        rest.split(' ').next().filter(|arn| arn.starts_with("arn:"))
    }
}
