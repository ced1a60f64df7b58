//! What the engine writes to its log. Only `Note` holds outside text, and that is masked.

use serde::Serialize;

use crate::assess::Hold;
use crate::catalogue::Cause;
use crate::model::{StackId, Status};
use crate::report::{Action, Kind};
use crate::text::Masked;

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Entry {
    /// Once for each look at a stack with an incident.
    Decision {
        stack: StackId,
        status: Status,
        action: Action,
        hold: Option<Hold>,
        cause: Option<Cause>,
    },
    /// CloudFormation accepted a continue.
    Attempt {
        stack: StackId,
        attempt: usize,
        cause: Option<Cause>,
    },
    /// A report went out for the first time.
    Outcome {
        stack: StackId,
        kind: Kind,
        cause: Option<Cause>,
        folded: bool,
    },
    Sweep {
        listed: usize,
        examined: usize,
        postponed: usize,
        failed: usize,
    },
    Note {
        text: Masked,
    },
}

impl Entry {
    pub fn error(error: &anyhow::Error) -> Self {
        Self::Note { text: Masked::error(error) }
    }
}
