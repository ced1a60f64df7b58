//! The statuses of a stack, and the groups that they fall into.

use std::fmt;

use serde::Serialize;

macro_rules! statuses {
    ($($variant:ident $name:literal,)*) => {
        /// The status of a stack. A resource's status is kept as a string, because real events have some that AWS does
        /// not document.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
        pub enum Status {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Status {
            pub const ALL: &[Status] = &[$(Status::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Status::$variant => $name,)*
                }
            }
        }
    };
}

statuses! {
    CreateInProgress "CREATE_IN_PROGRESS",
    CreateFailed "CREATE_FAILED",
    CreateComplete "CREATE_COMPLETE",
    RollbackInProgress "ROLLBACK_IN_PROGRESS",
    RollbackFailed "ROLLBACK_FAILED",
    RollbackComplete "ROLLBACK_COMPLETE",
    DeleteInProgress "DELETE_IN_PROGRESS",
    DeleteFailed "DELETE_FAILED",
    DeleteComplete "DELETE_COMPLETE",
    UpdateInProgress "UPDATE_IN_PROGRESS",
    UpdateCleanup "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS",
    UpdateComplete "UPDATE_COMPLETE",
    UpdateFailed "UPDATE_FAILED",
    UpdateRollbackInProgress "UPDATE_ROLLBACK_IN_PROGRESS",
    UpdateRollbackFailed "UPDATE_ROLLBACK_FAILED",
    UpdateRollbackCleanup "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS",
    UpdateRollbackComplete "UPDATE_ROLLBACK_COMPLETE",
    ReviewInProgress "REVIEW_IN_PROGRESS",
    ImportInProgress "IMPORT_IN_PROGRESS",
    ImportComplete "IMPORT_COMPLETE",
    ImportRollbackInProgress "IMPORT_ROLLBACK_IN_PROGRESS",
    ImportRollbackFailed "IMPORT_ROLLBACK_FAILED",
    ImportRollbackComplete "IMPORT_ROLLBACK_COMPLETE",
    Unrecognized "UNRECOGNIZED",
}

impl Status {
    pub fn parse(name: &str) -> Self {
        let known = Self::ALL.iter().find(|status| status.name() == name);
        known.copied().unwrap_or(Self::Unrecognized)
    }

    /// Returns the statuses that CloudFormation has, which is all but `Unrecognized`.
    pub fn known() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|&status| status != Self::Unrecognized)
    }

    /// Returns the statuses that a sweep lists.
    pub fn swept() -> Vec<Self> {
        Self::ALL.iter().copied().filter(|status| status.is_swept()).collect()
    }

    /// Returns the statuses in which an operation is running.
    pub fn running() -> Vec<Self> {
        Self::ALL.iter().copied().filter(|status| status.is_running()).collect()
    }

    pub fn is_swept(self) -> bool {
        self.refuses_deployment() || self.is_clean_rollback()
    }

    pub fn refuses_deployment(self) -> bool {
        self.is_running() || self.is_failed() || self == Self::RollbackComplete
    }

    pub fn opens_incident(self) -> bool {
        matches!(
            self,
            Self::CreateInProgress | Self::UpdateInProgress | Self::DeleteInProgress | Self::ImportInProgress
        )
    }

    pub fn is_rolling_back(self) -> bool {
        matches!(self, Self::RollbackInProgress | Self::UpdateRollbackInProgress | Self::ImportRollbackInProgress)
    }

    pub fn is_deleted_or_deleting(self) -> bool {
        matches!(self, Self::DeleteInProgress | Self::DeleteComplete)
    }

    pub fn is_cleanup(self) -> bool {
        matches!(self, Self::UpdateCleanup | Self::UpdateRollbackCleanup)
    }

    /// True if an operation is running. `REVIEW_IN_PROGRESS` does not count, because it only waits for a person, with
    /// no time limit.
    pub fn is_running(self) -> bool {
        self.opens_incident() || self.is_rolling_back() || self.is_cleanup()
    }

    pub fn is_failed_rollback(self) -> bool {
        matches!(self, Self::RollbackFailed | Self::UpdateRollbackFailed | Self::ImportRollbackFailed)
    }

    /// True if a failed rollback stops deployments to a stack that is in use. `ROLLBACK_FAILED` does not count, because
    /// it follows a first create, so nothing uses the stack yet.
    pub fn is_critical(self) -> bool {
        matches!(self, Self::UpdateRollbackFailed | Self::ImportRollbackFailed)
    }

    /// True if a rollback or a delete failed, so that the stack accepts no deployment.
    pub fn is_blocked(self) -> bool {
        self.is_failed_rollback() || self == Self::DeleteFailed
    }

    pub fn is_failed(self) -> bool {
        self.is_blocked() || matches!(self, Self::CreateFailed | Self::UpdateFailed)
    }

    /// True if a nested stack in this status would make its root stack's next update fail. `DELETE_FAILED` does not
    /// count, because that stack may no longer belong to the root stack.
    pub fn blocks_its_root(self) -> bool {
        self.is_critical() || self == Self::UpdateFailed || (self.is_running() && self != Self::DeleteInProgress)
    }

    /// True if a deployment succeeded.
    pub fn is_success(self) -> bool {
        matches!(self, Self::CreateComplete | Self::UpdateComplete | Self::ImportComplete)
    }

    /// True if an update or an import was rolled back, so that the change is not live and the stack is healthy.
    pub fn is_clean_rollback(self) -> bool {
        matches!(self, Self::UpdateRollbackComplete | Self::ImportRollbackComplete)
    }

    /// Returns the operation that led to this status, as a noun.
    pub fn operation(self) -> &'static str {
        match self.name().split('_').next() {
            Some("CREATE" | "ROLLBACK") => "create",
            Some("DELETE") => "delete",
            Some("IMPORT") => "import",
            _ => "update",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
