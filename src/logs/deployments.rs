//! Shares a log's rows out among its deployments: several stacks, or several tries at one.

use std::collections::{BTreeSet, HashMap};

use super::row::{Row, RowKind};
use super::words::{looks_nested, stack_arns};
use crate::model::{StackId, Status};
use crate::text::{Masked, listed};

/// Enough of a reason to know it again when a tool repeats it.
const REASON_START: usize = 40;

/// One deployment of one root stack. A field that the log does not show is empty.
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
    /// The line that says that it succeeded.
    pub succeeded_at: Option<usize>,
    /// A failure that a success cannot follow. A cleanup's can be followed by one.
    is_lost: bool,
    has_failed_delete: bool,
    /// The tool, or the stack's status, has said that it is over.
    is_over: bool,
    is_said_to_delete: bool,
    /// The stack itself has been in `DELETE_IN_PROGRESS`.
    has_begun_to_delete: bool,
    first_event_is_a_delete: Option<bool>,
    /// The sentences that began it. SAM has two, but a second of the same wording begins another deployment.
    begun_as: BTreeSet<&'static str>,
    pub is_preview: bool,
}

#[derive(Default)]
struct Sorter {
    attempts: Vec<Deployment>,
    latest: HashMap<String, usize>,
    latest_by_alias: HashMap<String, usize>,
    current: usize,
    /// Those before this one are known to be over.
    first_open: usize,
}

/// In the order in which they began.
pub fn of(rows: Vec<Row>) -> Vec<Deployment> {
    let mut sorter = Sorter { attempts: vec![Deployment::default()], ..Sorter::default() };
    for row in rows {
        sorter.take(row);
    }
    sorter.attempts.into_iter().filter(|attempt| !attempt.is_blank()).collect()
}

impl Sorter {
    fn take(&mut self, row: Row) {
        if row.kind == RowKind::Finished {
            for attempt in self.attempts[self.first_open..].iter_mut().filter(|it| it.is_finished_by(&row)) {
                attempt.succeeded_at = Some(row.line);
            }
            self.first_open = self.attempts.len() - 1;
            // It can be all that the log says.
            if let [only] = &mut self.attempts[..]
                && only.is_blank()
            {
                only.succeeded_at = Some(row.line);
                only.add(row);
            }
            return;
        }
        let name = root_named_by(&row);
        let by_alias = self.latest_by_alias.get(row.alias()).copied();
        if row.kind == RowKind::Ticked && by_alias.is_none() && !self.latest.contains_key(name) {
            return;
        }
        let current = &self.attempts[self.current];
        // A tool can know a stack by another name than CloudFormation does, and a nested stack's rows look like a root's.
        let is_about_current = match row.kind {
            _ if name.is_empty() || (current.name.is_empty() && !current.is_over) => true,
            RowKind::Event => row.stack.is_empty() && (!current.is_over || !opens(&row)),
            RowKind::Names => current.name.is_empty(),
            RowKind::Failed => current.has_failed() && (current.name.is_empty() || !current.is_over),
            _ => false,
        };
        // Some tools begin a deployment without naming its stack, which may be one that the log has shown before.
        let names_current = current.name.is_empty() && !current.begun_as.is_empty() && row.kind != RowKind::Begins;
        let stays_with_current =
            is_about_current && (names_current || (row.kind == RowKind::Event && row.stack.is_empty()));
        match (by_alias, self.latest.get(name)) {
            (Some(known), _) => self.current = known,
            (None, Some(&known)) if !stays_with_current => self.current = known,
            (None, None) if !is_about_current => self.begin(name),
            (None, _) => {}
        }
        let current = &self.attempts[self.current];
        if current.is_followed_by_another(&row) {
            let is_same_stack = row.kind == RowKind::Event && current.is_own(&row);
            if is_same_stack {
                let (name, alias, region) = (current.name.clone(), current.alias.clone(), current.region.clone());
                self.begin(&name);
                self.attempts[self.current].region = region;
                self.set_alias(&alias);
            } else {
                self.begin(name);
            }
        }
        self.set_alias(row.alias());
        let attempt = &mut self.attempts[self.current];
        // A progress bar can cut the name short.
        let is_fuller = row.kind == RowKind::Failed && name.starts_with(&attempt.name);
        if !name.is_empty() && (attempt.name.is_empty() || is_fuller) {
            name.clone_into(&mut attempt.name);
            self.latest.insert(name.to_owned(), self.current);
        }
        attempt.add(row);
    }

    fn set_alias(&mut self, alias: &str) {
        if !alias.is_empty() {
            alias.clone_into(&mut self.attempts[self.current].alias);
            self.latest_by_alias.insert(alias.to_owned(), self.current);
        }
    }

    fn begin(&mut self, name: &str) {
        self.current = self.attempts.len();
        self.attempts.push(Deployment { name: name.to_owned(), ..Deployment::default() });
        if !name.is_empty() {
            self.latest.insert(name.to_owned(), self.current);
        }
    }
}

/// Empty if it names none.
fn root_named_by(row: &Row) -> &str {
    let name = if row.stack.is_empty() && row.is_surely_a_stack() { &row.id } else { &row.stack };
    if (row.kind == RowKind::Event && looks_nested(name)) || name.contains(['.', '…']) { "" } else { name }
}

fn opens(row: &Row) -> bool {
    let status = Status::parse(&row.status);
    row.kind == RowKind::Event
        && (status.opens_incident() || status == Status::ReviewInProgress)
        && !row.reason.contains("Delete requested by user")
}

impl Deployment {
    pub fn has_failed(&self) -> bool {
        self.is_lost || (self.has_failed_delete && self.succeeded_at.is_none())
    }

    /// Whether the row is about the root stack itself.
    pub fn is_own(&self, row: &Row) -> bool {
        !self.name.is_empty() && row.id == self.name && row.could_be_a_stack()
    }

    fn is_blank(&self) -> bool {
        self.rows.is_empty()
    }

    /// A tool's last word says nothing of what another tool has left unfinished.
    fn is_finished_by(&self, row: &Row) -> bool {
        let prefix = row.tool_details.as_ref().map_or("", |deployment| &deployment.prefix);
        // Amplify begins with no sentence, and its root stacks have not always had its prefix.
        let is_of_this_tool = self.name.starts_with(prefix) || (self.begun_as.is_empty() && !self.has_failed_delete);
        is_of_this_tool && !self.is_lost && !self.is_blank()
    }

    fn is_followed_by_another(&self, row: &Row) -> bool {
        let has_succeeded = self.succeeded_at.is_some();
        let has_other_alias = !row.alias().is_empty() && !self.alias.is_empty() && row.alias() != self.alias;
        match row.kind {
            _ if has_other_alias => true,
            RowKind::Begins => has_succeeded || self.has_failed() || self.begun_as.contains(row.wording()),
            RowKind::Event if self.is_own(row) && opens(row) => {
                self.is_over || (self.has_failed() && row.reason.starts_with("User Initiated"))
            }
            RowKind::Succeeded | RowKind::Ticked => self.is_lost,
            RowKind::Failed | RowKind::Refused => has_succeeded,
            RowKind::Event | RowKind::Recap => has_succeeded && row.is_failure(),
            RowKind::Names | RowKind::Finished => false,
        }
    }

    pub fn has_events(&self) -> bool {
        self.first_event_is_a_delete.is_some()
    }

    /// Whether it deletes the stack, and does not deploy it.
    pub fn is_delete(&self) -> bool {
        self.is_said_to_delete || self.first_event_is_a_delete == Some(true)
    }

    /// Whether a delete of the stack ended with the stack in `last`, the status that it had before.
    pub fn is_cancelled_delete(&self, last: Status) -> bool {
        let is_at_rest = !last.refuses_deployment() && !matches!(last, Status::DeleteComplete | Status::Unrecognized);
        (self.is_said_to_delete || self.has_begun_to_delete) && is_at_rest
    }

    pub fn last_line(&self) -> usize {
        self.last_row_line.max(self.succeeded_at.unwrap_or_default())
    }

    fn add(&mut self, row: Row) {
        if let Some(deployment) = &row.tool_details {
            self.is_said_to_delete |= deployment.is_delete;
            self.is_preview |= deployment.is_preview;
            if self.region.is_empty() {
                self.region.clone_from(&deployment.region);
            }
        }
        let status = Status::parse(&row.status);
        let is_own = self.is_own(&row);
        match row.kind {
            RowKind::Names => return,
            RowKind::Begins => {
                self.begun_as.insert(row.wording());
            }
            RowKind::Finished => {}
            RowKind::Succeeded | RowKind::Ticked => self.succeeded_at = Some(row.line),
            RowKind::Failed | RowKind::Refused => self.is_lost = true,
            RowKind::Event if row.status == "DELETE_FAILED" && !is_own => self.has_failed_delete = true,
            RowKind::Event | RowKind::Recap => {
                self.is_lost |=
                    row.is_failure() || row.status.contains("ROLLBACK") || row.reason.contains("could not be deleted");
            }
        }
        let is_at_rest =
            is_own && !status.is_running() && !matches!(status, Status::ReviewInProgress | Status::Unrecognized);
        self.is_lost |= is_at_rest && self.has_begun_to_delete && status != Status::DeleteComplete;
        self.has_begun_to_delete |= is_own && status == Status::DeleteInProgress;
        if is_at_rest && !self.is_lost {
            self.succeeded_at = Some(row.line);
        }
        self.is_over |= is_at_rest || !matches!(row.kind, RowKind::Event | RowKind::Recap | RowKind::Begins);
        self.note(&row);
        self.rows.push(row);
    }

    /// Keeps what would otherwise take a search through all the rows, for each line of the log.
    fn note(&mut self, row: &Row) {
        // A table can run backwards in time.
        self.first_line = if self.is_blank() { row.line } else { self.first_line.min(row.line) };
        self.last_row_line = self.last_row_line.max(row.line);
        if matches!(row.kind, RowKind::Event | RowKind::Recap) {
            self.first_event_is_a_delete.get_or_insert(row.status.starts_with("DELETE"));
        }
        if row.is_real_failure() && !row.reason.is_empty() {
            self.first_reason.get_or_insert_with(|| row.reason.chars().take(REASON_START).collect());
        }
    }

    /// With its ARN, if the log has exactly one for its name.
    pub fn stack(&self, lines: &[String]) -> StackId {
        // One that a terminal has wrapped lacks the end of its UUID.
        let is_whole = |id: &StackId| id.name() == self.name && id.unique_name().len() == self.name.len() + 37;
        let mut found: BTreeSet<StackId> = lines.iter().flat_map(|line| stack_arns(line)).filter(is_whole).collect();
        // The log's one ARN may be that of a stack with this name in another region.
        found.retain(|id| self.region.is_empty() || id.region() == self.region);
        found.pop_first().filter(|_| found.is_empty()).unwrap_or_else(|| {
            let child = self.rows.iter().find_map(Row::embedded_stack);
            StackId::without_arn(&self.name, child.as_ref().map_or(&self.region, StackId::region))
        })
    }

    /// For one that succeeded.
    pub fn failed_deletes(&self) -> Option<String> {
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
