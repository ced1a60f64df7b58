//! The operations that get a stack out of a failed or stuck status. The decision, the advice and `recover` all take
//! them from here.

use std::collections::BTreeSet;

use crate::catalogue::Risk;
use crate::diagnosis::Failure;
use crate::model::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// Continues the rollback. This is the only move that the Lambda function can make.
    Continue,
    /// Continues the rollback, and skips some resources.
    Skip,
    Delete,
    /// Deletes the stack, and leaves some resources behind.
    Retain,
    RollBack,
    Cancel,
}

impl Move {
    /// Every move, with the least harmful first.
    pub const ALL: [Self; 6] = [Self::Continue, Self::Skip, Self::Delete, Self::Retain, Self::RollBack, Self::Cancel];

    /// True if cfn-medic offers this move in `status`. CloudFormation would also delete a stack that can be repaired,
    /// but that is never offered.
    pub fn is_allowed_in(self, status: Status) -> bool {
        match self {
            Self::Continue | Self::Skip => status == Status::UpdateRollbackFailed,
            Self::Delete => matches!(status, Status::RollbackComplete | Status::RollbackFailed | Status::DeleteFailed),
            Self::Retain => status == Status::DeleteFailed,
            Self::RollBack => matches!(status, Status::CreateFailed | Status::UpdateFailed),
            Self::Cancel => status == Status::UpdateInProgress,
        }
    }

    /// True if the move can delete resources. A rollback and a cancel can, because they delete whatever the operation
    /// had created.
    pub fn deletes(self) -> bool {
        !matches!(self, Self::Continue | Self::Skip)
    }

    pub fn risk(self) -> Risk {
        if self == Self::Continue { Risk::Safe } else { Risk::Destructive }
    }

    /// Returns the name of the `aws cloudformation` command that makes this move.
    pub fn command(self) -> &'static str {
        match self {
            Self::Continue | Self::Skip => "continue-update-rollback",
            Self::Delete | Self::Retain => "delete-stack",
            Self::RollBack => "rollback-stack",
            Self::Cancel => "cancel-update-stack",
        }
    }

    /// Returns a warning that says what this move destroys in a stack that has this status.
    pub fn destroys(self, status: Status) -> &'static str {
        match (self, status) {
            (Self::Continue, _) => "It destroys nothing that the rollback would not.",
            (Self::Skip, _) => {
                "A skipped resource stays as it is and no longer matches the template, and drift detection does not \
                 check it."
            }
            (Self::Delete, Status::RollbackComplete) => {
                "Its resources are gone already, so this deletes only the stack itself."
            }
            (Self::Delete, _) => "This deletes every resource that is still in it, and cannot be undone.",
            (Self::Retain, _) => {
                "This deletes all other resources. Those retained are in no stack, and still cost money."
            }
            (Self::RollBack, Status::CreateFailed) => {
                "This stack was never stable, so this deletes everything that it created."
            }
            (Self::RollBack, _) => "This deletes what the update created, and the whole stack if it was never stable.",
            (Self::Cancel, _) => {
                "This rolls back everything that the update has changed, and can get stuck on the same resource."
            }
        }
    }

    /// Returns the names by which CloudFormation would skip or retain these blockers. It is empty for any other move.
    pub fn names<'a>(self, blockers: impl IntoIterator<Item = &'a Failure>) -> BTreeSet<String> {
        let name = |blocker: &Failure| match self {
            Self::Skip => blocker.skippable.then(|| blocker.resource.skip_name()),
            Self::Retain => Some(blocker.resource.retain_name().to_owned()),
            Self::Continue | Self::Delete | Self::RollBack | Self::Cancel => None,
        };
        blockers.into_iter().filter_map(name).collect()
    }
}
