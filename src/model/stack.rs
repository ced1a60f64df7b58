//! A stack, as each source tells of it. Each type has only what its source shows, so "not read" cannot pass for "none".

use chrono::TimeDelta;

use super::{StackId, Status, Time, Tool};
use crate::text::{Masked, Unmasked};

/// From `DescribeStacks`. Only such a stack is ever acted on.
#[derive(Clone, Debug)]
pub struct DescribedStack {
    pub id: StackId,
    pub state: State,
    pub reason: Option<Unmasked>,
    /// Only a nested stack has a root and a parent.
    pub root: Option<StackId>,
    pub parent: Option<StackId>,
    pub role: Option<Masked>,
    pub tags: Vec<(Unmasked, Unmasked)>,
    pub termination_protected: bool,
    pub rollback_disabled: bool,
    /// Set for a stack that was deployed in express mode.
    pub express: Option<DeploymentConfig>,
    /// Names only. The values may be secret.
    pub parameters: Vec<Masked>,
    pub capabilities: Vec<Masked>,
    pub description: Option<Unmasked>,
    /// The ARN of the change set that last deployed it.
    pub change_set: Option<Unmasked>,
}

impl DescribedStack {
    /// Whether it is in a failed status that, with rollback enabled, is not the last.
    pub fn may_roll_back_by_itself(&self) -> bool {
        matches!(self.state.status, Status::CreateFailed | Status::UpdateFailed) && !self.rollback_disabled
    }

    pub fn tag(&self, key: &str) -> Option<&Unmasked> {
        self.tags.iter().find(|(name, _)| name.expose() == key).map(|(_, value)| value)
    }
}

/// What an express deployment was given, which the next operation has to repeat.
#[derive(Clone, Copy, Debug)]
pub struct DeploymentConfig {
    pub disable_rollback: Option<bool>,
}

/// From `ListStacks`.
#[derive(Clone, Debug)]
pub struct ListedStack {
    pub id: StackId,
    pub state: State,
    pub reason: Option<Unmasked>,
    /// Only a nested stack has a root and a parent.
    pub root: Option<StackId>,
    pub parent: Option<StackId>,
}

/// From an EventBridge event, or from the ledger's memory. It may have moved on since.
#[derive(Clone, Debug)]
pub struct AnnouncedStack {
    pub id: StackId,
    pub status: Status,
    pub reason: Option<Unmasked>,
    /// When the event says that it reached this status.
    pub time: Option<Time>,
}

/// From the last of its own events in a saved file.
#[derive(Clone, Debug)]
pub struct SavedStack {
    pub id: StackId,
    pub status: Status,
    pub reason: Option<Unmasked>,
}

/// The best that is known of a stack.
#[derive(Clone, Debug)]
pub enum Stack {
    Described(DescribedStack),
    Listed(ListedStack),
    Announced(AnnouncedStack),
    Saved(SavedStack),
    /// A deployment's log shows that it failed. The status is `Unrecognized` if the log shows none.
    Logged(SavedStack),
}

/// Enough to tell that a stack has changed without reading its events. `None` is what the source did not show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub status: Status,
    /// When the latest create, update or delete began. A rollback need not move it.
    pub began: Option<Time>,
    /// The id of the latest operation. Each rollback and continued rollback has its own.
    pub operation: Option<String>,
}

impl State {
    pub fn of(status: Status) -> Self {
        Self { status, began: None, operation: None }
    }

    /// Showing less is no change: a listing can leave out the operation, and give only the time of the create.
    pub fn has_changed_from(&self, earlier: &Self) -> bool {
        let is_other_operation = matches!((&self.operation, &earlier.operation), (Some(a), Some(b)) if a != b);
        let began_later = matches!((self.began, earlier.began), (Some(now), Some(before)) if now > before);
        self.status != earlier.status || is_other_operation || began_later
    }

    /// Adds what only `other` shows, if that is the same status.
    pub fn fill_in_from(&mut self, other: &Self) {
        if self.status == other.status {
            self.began = self.began.max(other.began);
            self.operation = self.operation.take().or_else(|| other.operation.clone());
        }
    }

    /// By when its latest operation began.
    pub fn is_older_than(&self, age: TimeDelta, now: Time) -> bool {
        self.began.is_some_and(|began| now - began > age)
    }
}

impl Stack {
    pub fn id(&self) -> &StackId {
        match self {
            Self::Described(DescribedStack { id, .. })
            | Self::Listed(ListedStack { id, .. })
            | Self::Announced(AnnouncedStack { id, .. })
            | Self::Saved(SavedStack { id, .. })
            | Self::Logged(SavedStack { id, .. }) => id,
        }
    }

    pub fn state(&self) -> State {
        match self {
            Self::Described(DescribedStack { state, .. }) | Self::Listed(ListedStack { state, .. }) => state.clone(),
            Self::Announced(AnnouncedStack { status, .. })
            | Self::Saved(SavedStack { status, .. })
            | Self::Logged(SavedStack { status, .. }) => State::of(*status),
        }
    }

    pub fn status(&self) -> Status {
        self.state().status
    }

    pub fn reason(&self) -> Option<&Unmasked> {
        match self {
            Self::Described(DescribedStack { reason, .. })
            | Self::Listed(ListedStack { reason, .. })
            | Self::Announced(AnnouncedStack { reason, .. })
            | Self::Saved(SavedStack { reason, .. })
            | Self::Logged(SavedStack { reason, .. }) => reason.as_ref(),
        }
    }

    /// `None` if its role, tags and parameters were not read.
    pub fn described(&self) -> Option<&DescribedStack> {
        match self {
            Self::Described(stack) => Some(stack),
            Self::Listed(_) | Self::Announced(_) | Self::Saved(_) | Self::Logged(_) => None,
        }
    }

    /// Returns the root stack, if this one is known to be nested.
    pub fn nested_in(&self) -> Option<&StackId> {
        match self {
            Self::Described(DescribedStack { root, .. }) | Self::Listed(ListedStack { root, .. }) => root.as_ref(),
            Self::Announced(_) | Self::Saved(_) | Self::Logged(_) => None,
        }
    }

    /// Returns the stack whose name the settings and mutes go by: its root, or else itself.
    pub fn root_id(&self) -> &StackId {
        self.nested_in().unwrap_or(self.id())
    }

    /// `None` if it has no service role, and also if that was not read.
    pub fn role(&self) -> Option<&str> {
        self.described()?.role.as_deref()
    }

    pub fn tool(&self) -> Option<Tool> {
        Tool::of(self.described()?)
    }

    /// The update succeeded, but its cleanup gave up on something.
    pub fn abandoned_resources(&self) -> bool {
        self.status() == Status::UpdateComplete
            && self.reason().is_some_and(|reason| reason.expose().contains("could not be deleted"))
    }

    pub fn is_logged(&self) -> bool {
        matches!(self, Self::Logged(_))
    }

    /// Whether a rollback or a delete has failed or, for all that a log shows, may have.
    pub fn may_be_blocked(&self) -> bool {
        let status = self.status();
        status.is_blocked() || (self.is_logged() && (status.is_running() || status == Status::Unrecognized))
    }

    pub fn has_incident(&self) -> bool {
        self.status().is_watched() || self.abandoned_resources() || self.is_logged()
    }
}
