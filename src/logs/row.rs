//! What a reader makes of some lines.

use serde::Deserialize;

use crate::model::{EMBEDDED_STACK, NESTED_STACK, StackId, is_fallout};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RowKind {
    /// A stack event, in its place among the others.
    #[default]
    Event,
    /// A resource's failure as a tool sums it up afterwards.
    Recap,
    /// The rest are about a deployment as a whole. This one only names its stack.
    Names,
    Begins,
    Succeeded,
    /// A tick beside a name, which means something only for a stack that the log has shown.
    Ticked,
    /// Each of this tool's deployments so far has succeeded.
    Finished,
    Failed,
    /// It failed before it changed anything.
    Refused,
}

/// How a run of rows is arranged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    AsPrinted,
    NewestFirst,
    /// A display that is redrawn, or that mixes stacks.
    ByClock,
    /// A table can run either way. This is the way if nothing in it shows which.
    LikelyNewestFirst,
    LikelyAsPrinted,
}

/// A field that the log does not show is empty.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub kind: RowKind,
    pub line: usize,
    pub order: Order,
    /// In milliseconds, from any start.
    pub clock: Option<i64>,
    pub stack: String,
    /// Boxed, because a log can have a million rows and only a tool's own sentences have this.
    pub tool_details: Option<Box<ToolDetails>>,
    pub id: String,
    pub construct: String,
    pub resource_type: String,
    pub status: String,
    pub reason: String,
}

/// What a tool says of a deployment as a whole. A field that it does not give is empty.
#[derive(Clone, Debug, Default)]
pub struct ToolDetails {
    /// The tool's own name for the stack, such as its path in a CDK app.
    pub alias: String,
    pub region: String,
    pub is_delete: bool,
    /// It makes a change set, and does not execute it.
    pub is_preview: bool,
    /// Tells this sentence from the tool's others.
    pub wording: &'static str,
    /// For `Finished`: what the names of its stacks begin with.
    pub prefix: String,
    /// Which stack of how many the tool has come to.
    pub position: Option<(usize, usize)>,
}

/// The rows in the next few lines, and how many lines that is.
pub struct Read {
    pub rows: Vec<Row>,
    pub lines: usize,
}

impl Read {
    pub fn one(row: Row, lines: usize) -> Self {
        Self { rows: vec![row], lines }
    }
}

impl Row {
    /// Empty if it gives none.
    pub fn alias(&self) -> &str {
        self.tool_details.as_ref().map_or("", |deployment| &deployment.alias)
    }

    pub fn wording(&self) -> &'static str {
        self.tool_details.as_ref().map_or("", |deployment| deployment.wording)
    }

    pub fn is_failure(&self) -> bool {
        matches!(self.kind, RowKind::Event | RowKind::Recap) && self.status.ends_with("FAILED")
    }

    /// A failure that is not fallout from another.
    pub fn is_real_failure(&self) -> bool {
        self.is_failure() && !is_fallout(&self.reason)
    }

    /// The deepest nested stack that its reason points to.
    pub fn embedded_stack(&self) -> Option<StackId> {
        StackId::parse(self.reason.rsplit_once(EMBEDDED_STACK)?.1.split(' ').next()?)
    }

    pub fn could_be_a_stack(&self) -> bool {
        self.resource_type.is_empty() || self.resource_type == NESTED_STACK
    }

    /// Only a stack has these statuses and reasons, or a hyphen in its name.
    pub fn is_surely_a_stack(&self) -> bool {
        let is_stacks_status = ["ROLLBACK", "CLEANUP", "REVIEW"].iter().any(|word| self.status.contains(word));
        self.kind == RowKind::Event
            && self.could_be_a_stack()
            && (is_stacks_status
                || self.id.contains('-')
                || ["User Initiated", "The following resource(s)"].iter().any(|it| self.reason.starts_with(it)))
    }
}
