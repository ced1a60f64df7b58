//! Describes a StackSet and its operations, as seen from the account that runs them.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{StackId, Status, Time};
use crate::text::{Masked, Unmasked};

#[derive(Clone, Debug)]
pub struct StackSet {
    pub id: StackId,
    pub tags: Vec<(Unmasked, Unmasked)>,
    pub is_service_managed: bool,
    /// True if the StackSet belongs to the management account, and this account is a delegated administrator.
    pub is_delegated: bool,
}

/// Identifies one operation of a StackSet. Both parts are checked, so they are safe in a message, a command or a key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OperationId {
    set: StackId,
    id: String,
}

impl OperationId {
    pub fn new(set: StackId, id: &str) -> Option<Self> {
        let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        (is_plain && (1..=128).contains(&id.len()) && !id.starts_with('-')).then(|| Self { set, id: id.to_owned() })
    }

    pub fn set(&self) -> &StackId {
        &self.set
    }

    pub fn id(&self) -> &str {
        &self.id
    }
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub action: SetAction,
    pub status: OperationStatus,
    pub began: Time,
    pub ended: Option<Time>,
    pub reason: Option<Unmasked>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetAction {
    Create,
    Update,
    Delete,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperationStatus {
    Queued,
    Running,
    Stopping,
    Stopped,
    Succeeded,
    Failed,
}

/// An account and region in which the operation really failed, and was not just cancelled.
#[derive(Clone, Debug)]
pub struct FailedInstance {
    pub account: Masked,
    pub region: Masked,
    /// The id of the account's organizational unit.
    pub unit: Option<Masked>,
    pub reason: Unmasked,
}

/// The status that a report shows, which is that of a stack or of a StackSet's operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnyStatus {
    Stack(Status),
    Operation(OperationStatus),
    /// The log does not show the status, or the stack does not exist yet.
    Unknown,
}

impl OperationStatus {
    pub fn parse(name: &str) -> Option<Self> {
        let all = [Self::Queued, Self::Running, Self::Stopping, Self::Stopped, Self::Succeeded, Self::Failed];
        all.into_iter().find(|status| status.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Queued => "QUEUED",
            Self::Running => "RUNNING",
            Self::Stopping => "STOPPING",
            Self::Stopped => "STOPPED",
            Self::Succeeded => "SUCCEEDED",
            Self::Failed => "FAILED",
        }
    }

    pub fn is_over(self) -> bool {
        matches!(self, Self::Stopped | Self::Succeeded | Self::Failed)
    }
}

impl AnyStatus {
    pub fn parse(name: &str) -> Self {
        OperationStatus::parse(name).map_or_else(|| Status::parse(name).into(), Self::Operation)
    }

    pub fn of_stack(self) -> Option<Status> {
        match self {
            Self::Stack(status) => Some(status),
            Self::Operation(_) | Self::Unknown => None,
        }
    }
}

impl From<Status> for AnyStatus {
    fn from(status: Status) -> Self {
        Self::Stack(status)
    }
}

impl fmt::Display for AnyStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stack(status) => status.name(),
            Self::Operation(status) => status.name(),
            Self::Unknown => "an unknown status",
        })
    }
}

impl Serialize for AnyStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if matches!(self, Self::Unknown) { serializer.serialize_none() } else { serializer.collect_str(self) }
    }
}
