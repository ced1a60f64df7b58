//! Groups a log's rows by deployment. A log can cover several stacks, or several deployments of one stack.

use std::collections::{BTreeSet, HashMap};

use super::row::{Row, RowKind};
use super::words::{looks_nested, stack_arns};
use crate::model::{StackId, Status};
use crate::text::{Masked, listed};

/// The number of characters of a reason that are kept, which is enough to recognize it when a tool repeats it.
const REASON_PREFIX_LENGTH: usize = 40;

/// One run of a deploying tool on one root stack. A field that the log does not show is empty.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Deployment {
    pub name: String,
    /// The tool's own name for the stack.
    pub alias: String,
    pub region: String,
    pub rows: Vec<Row>,
    pub first_line: usize,
    last_row_line: usize,
    /// The start of the first failure's reason.
    pub first_reason: Option<String>,
    /// The index of the line that says that the deployment succeeded.
    pub succeeded_at: Option<usize>,
    /// True after a failure that rules out a success.
    has_fatal_failure: bool,
    /// True if a resource could not be deleted. That can happen in a cleanup, so the deployment may still succeed.
    has_failed_delete: bool,
    /// True if the tool, or the stack's status, has said that the deployment is over.
    is_over: bool,
    /// True if the tool has said that it is deleting the stack.
    tool_says_delete: bool,
    /// True if the stack itself has been in `DELETE_IN_PROGRESS`.
    has_begun_to_delete: bool,
    /// Whether the first event is part of a delete. It is `None` until there is an event.
    first_event_is_a_delete: Option<bool>,
    /// The wordings of the sentences that began the deployment. SAM prints two different ones, so only a repeat of the
    /// same wording begins another deployment.
    opening_wordings: BTreeSet<&'static str>,
    pub is_preview: bool,
}

/// Assigns rows to deployments, one row at a time. Every `usize` here is an index into `deployments`.
#[derive(Default)]
struct Grouper {
    deployments: Vec<Deployment>,
    latest_by_name: HashMap<String, usize>,
    latest_by_alias: HashMap<String, usize>,
    /// The deployment that the previous row was assigned to.
    current: usize,
    /// A `Finished` row applies from this deployment on. The earlier ones were covered by an earlier such row.
    first_unfinished: usize,
}

/// Groups the rows into deployments, and returns those in the order in which they began.
pub fn group(rows: Vec<Row>) -> Vec<Deployment> {
    let mut grouper = Grouper { deployments: vec![Deployment::default()], ..Grouper::default() };
    for row in rows {
        grouper.assign(row);
    }
    grouper.deployments.into_iter().filter(|deployment| !deployment.has_no_rows()).collect()
}

impl Grouper {
    /// Adds the row to the deployment that it belongs to, and begins a new deployment if necessary.
    fn assign(&mut self, row: Row) {
        if row.kind == RowKind::Finished {
            for deployment in self.deployments[self.first_unfinished..].iter_mut().filter(|it| it.is_finished_by(&row))
            {
                deployment.succeeded_at = Some(row.line);
            }
            self.first_unfinished = self.deployments.len() - 1;
            // The tool's closing sentence can be the only row in the log.
            if let [only] = &mut self.deployments[..]
                && only.has_no_rows()
            {
                only.succeeded_at = Some(row.line);
                only.add(row);
            }
            return;
        }
        let name = root_stack_name(&row);
        let by_alias = self.latest_by_alias.get(row.alias()).copied();
        if row.kind == RowKind::Ticked && by_alias.is_none() && !self.latest_by_name.contains_key(name) {
            return;
        }
        let current = &self.deployments[self.current];
        // A row with an unknown stack name can still belong to the current deployment. A tool and CloudFormation can
        // have different names for one stack, and a nested stack's rows look like a root stack's.
        let is_about_current = match row.kind {
            _ if name.is_empty() || (current.name.is_empty() && !current.is_over) => true,
            RowKind::Event => row.stack.is_empty() && (!current.is_over || !begins_operation(&row)),
            RowKind::Names => current.name.is_empty(),
            RowKind::Failed => current.has_failed() && (current.name.is_empty() || !current.is_over),
            _ => false,
        };
        // Some tools begin a deployment without naming its stack, which may be one that the log has shown before.
        let names_current =
            current.name.is_empty() && !current.opening_wordings.is_empty() && row.kind != RowKind::Begins;
        let stays_with_current =
            is_about_current && (names_current || (row.kind == RowKind::Event && row.stack.is_empty()));
        match (by_alias, self.latest_by_name.get(name)) {
            (Some(known), _) => self.current = known,
            (None, Some(&known)) if !stays_with_current => self.current = known,
            (None, None) if !is_about_current => self.begin(name),
            (None, _) => {}
        }
        let current = &self.deployments[self.current];
        if current.is_followed_by_another(&row) {
            let is_same_stack = row.kind == RowKind::Event && current.is_about_root_stack(&row);
            if is_same_stack {
                let (name, alias, region) = (current.name.clone(), current.alias.clone(), current.region.clone());
                self.begin(&name);
                self.deployments[self.current].region = region;
                self.set_alias(&alias);
            } else {
                self.begin(name);
            }
        }
        self.set_alias(row.alias());
        let deployment = &mut self.deployments[self.current];
        // A progress bar can truncate the stack's name, so a longer name in the failure message replaces it.
        let is_longer_name = row.kind == RowKind::Failed && name.starts_with(&deployment.name);
        if !name.is_empty() && (deployment.name.is_empty() || is_longer_name) {
            name.clone_into(&mut deployment.name);
            self.latest_by_name.insert(name.to_owned(), self.current);
        }
        deployment.add(row);
    }

    fn set_alias(&mut self, alias: &str) {
        if !alias.is_empty() {
            alias.clone_into(&mut self.deployments[self.current].alias);
            self.latest_by_alias.insert(alias.to_owned(), self.current);
        }
    }

    fn begin(&mut self, name: &str) {
        self.current = self.deployments.len();
        self.deployments.push(Deployment { name: name.to_owned(), ..Deployment::default() });
        if !name.is_empty() {
            self.latest_by_name.insert(name.to_owned(), self.current);
        }
    }
}

/// Returns the name of the root stack that the row names, or an empty string if it names none.
fn root_stack_name(row: &Row) -> &str {
    let name = if row.stack.is_empty() && row.is_surely_a_stack() { &row.id } else { &row.stack };
    if (row.kind == RowKind::Event && looks_nested(name)) || name.contains(['.', '…']) { "" } else { name }
}

/// True if the row is an event with a status that begins an operation. The delete that CloudFormation starts after a
/// failed create does not count.
fn begins_operation(row: &Row) -> bool {
    let status = Status::parse(&row.status);
    row.kind == RowKind::Event
        && (status.opens_incident() || status == Status::ReviewInProgress)
        && !row.reason.contains("Delete requested by user")
}

impl Deployment {
    pub fn has_failed(&self) -> bool {
        self.has_fatal_failure || (self.has_failed_delete && self.succeeded_at.is_none())
    }

    /// True if the row is about the root stack itself.
    pub fn is_about_root_stack(&self, row: &Row) -> bool {
        !self.name.is_empty() && row.id == self.name && row.could_be_a_stack()
    }

    fn has_no_rows(&self) -> bool {
        self.rows.is_empty()
    }

    /// True if the `Finished` row means that this deployment succeeded. One tool's closing sentence says nothing about
    /// a deployment that another tool left unfinished.
    fn is_finished_by(&self, row: &Row) -> bool {
        let prefix = row.tool_details.as_ref().map_or("", |details| &details.prefix);
        // Amplify prints no opening sentence, and the names of its root stacks have not always had its prefix.
        let is_of_this_tool =
            self.name.starts_with(prefix) || (self.opening_wordings.is_empty() && !self.has_failed_delete);
        is_of_this_tool && !self.has_fatal_failure && !self.has_no_rows()
    }

    /// True if the row cannot be part of this deployment, and so begins another.
    fn is_followed_by_another(&self, row: &Row) -> bool {
        let has_succeeded = self.succeeded_at.is_some();
        let has_other_alias = !row.alias().is_empty() && !self.alias.is_empty() && row.alias() != self.alias;
        match row.kind {
            _ if has_other_alias => true,
            RowKind::Begins => has_succeeded || self.has_failed() || self.opening_wordings.contains(row.wording()),
            RowKind::Event if self.is_about_root_stack(row) && begins_operation(row) => {
                self.is_over || (self.has_failed() && row.reason.starts_with("User Initiated"))
            }
            RowKind::Succeeded | RowKind::Ticked => self.has_fatal_failure,
            RowKind::Failed | RowKind::Refused => has_succeeded,
            RowKind::Event | RowKind::Recap => has_succeeded && row.is_failure(),
            RowKind::Names | RowKind::Finished => false,
        }
    }

    pub fn has_events(&self) -> bool {
        self.first_event_is_a_delete.is_some()
    }

    /// True if this run deletes the stack instead of deploying it.
    pub fn is_delete(&self) -> bool {
        self.tool_says_delete || self.first_event_is_a_delete == Some(true)
    }

    /// True if this run is a delete, but the stack's `last` status shows that it still exists and accepts deployments.
    pub fn is_cancelled_delete(&self, last: Status) -> bool {
        let is_at_rest = !last.refuses_deployment() && !matches!(last, Status::DeleteComplete | Status::Unrecognized);
        (self.tool_says_delete || self.has_begun_to_delete) && is_at_rest
    }

    pub fn last_line(&self) -> usize {
        self.last_row_line.max(self.succeeded_at.unwrap_or_default())
    }

    fn add(&mut self, row: Row) {
        if let Some(details) = &row.tool_details {
            self.tool_says_delete |= details.is_delete;
            self.is_preview |= details.is_preview;
            if self.region.is_empty() {
                self.region.clone_from(&details.region);
            }
        }
        let status = Status::parse(&row.status);
        let is_about_root_stack = self.is_about_root_stack(&row);
        match row.kind {
            RowKind::Names => return,
            RowKind::Begins => {
                self.opening_wordings.insert(row.wording());
            }
            RowKind::Finished => {}
            RowKind::Succeeded | RowKind::Ticked => self.succeeded_at = Some(row.line),
            RowKind::Failed | RowKind::Refused => self.has_fatal_failure = true,
            RowKind::Event if row.status == "DELETE_FAILED" && !is_about_root_stack => self.has_failed_delete = true,
            RowKind::Event | RowKind::Recap => {
                self.has_fatal_failure |=
                    row.is_failure() || row.status.contains("ROLLBACK") || row.reason.contains("could not be deleted");
            }
        }
        let is_at_rest = is_about_root_stack
            && !status.is_running()
            && !matches!(status, Status::ReviewInProgress | Status::Unrecognized);
        self.has_fatal_failure |= is_at_rest && self.has_begun_to_delete && status != Status::DeleteComplete;
        self.has_begun_to_delete |= is_about_root_stack && status == Status::DeleteInProgress;
        if is_at_rest && !self.has_fatal_failure {
            self.succeeded_at = Some(row.line);
        }
        self.is_over |= is_at_rest || !matches!(row.kind, RowKind::Event | RowKind::Recap | RowKind::Begins);
        self.update_summary(&row);
        self.rows.push(row);
    }

    /// Records facts that would otherwise need a search through all the rows for each line of the log.
    fn update_summary(&mut self, row: &Row) {
        // A table can run backwards in time.
        self.first_line = if self.has_no_rows() { row.line } else { self.first_line.min(row.line) };
        self.last_row_line = self.last_row_line.max(row.line);
        if matches!(row.kind, RowKind::Event | RowKind::Recap) {
            self.first_event_is_a_delete.get_or_insert(row.status.starts_with("DELETE"));
        }
        if row.is_real_failure() && !row.reason.is_empty() {
            self.first_reason.get_or_insert_with(|| row.reason.chars().take(REASON_PREFIX_LENGTH).collect());
        }
    }

    /// Returns the stack's id. The id includes the ARN only if the log has exactly one ARN for the stack's name.
    pub fn stack(&self, lines: &[String]) -> StackId {
        // An ARN that a terminal has wrapped lacks the end of its UUID. A whole UUID and its slash are 37 bytes.
        let is_whole = |id: &StackId| id.name() == self.name && id.unique_name().len() == self.name.len() + 37;
        let mut found: BTreeSet<StackId> = lines.iter().flat_map(|line| stack_arns(line)).filter(is_whole).collect();
        // The log's one ARN may be that of a stack with this name in another region.
        found.retain(|id| self.region.is_empty() || id.region() == self.region);
        if found.len() == 1
            && let Some(only) = found.pop_first()
        {
            return only;
        }
        let child = self.rows.iter().find_map(Row::embedded_stack);
        StackId::without_arn(&self.name, child.as_ref().map_or(&self.region, StackId::region))
    }

    /// Returns a note that names the resources that the cleanup of a successful deployment failed to delete, if any.
    pub fn failed_deletes_note(&self) -> Option<String> {
        let mut failed = BTreeSet::new();
        for row in &self.rows {
            match row.status.as_str() {
                "DELETE_FAILED" => failed.insert(&row.id),
                "DELETE_COMPLETE" => failed.remove(&row.id),
                _ => false,
            };
        }
        let names = listed(failed.iter().map(|id| Masked::name(id)));
        (!failed.is_empty()).then(|| format!("A cleanup failed to delete {names}, which may have been left behind."))
    }
}
