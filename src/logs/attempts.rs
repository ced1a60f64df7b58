//! Shares a log's rows out among its deployments: several stacks, or several tries at one.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::percent_decode_str;

use super::row::{Kind, Row};
use super::words::looks_nested;
use crate::model::{StackId, Status};
use crate::text::{Masked, listed};

/// One deployment of one root stack. A field that the log does not show is empty.
#[derive(Default)]
pub struct Attempt {
    pub name: String,
    pub region: String,
    pub rows: Vec<Row>,
    /// The line that says so.
    pub succeeded_at: Option<usize>,
    /// A failure that a success cannot follow. A cleanup's can be followed by one.
    is_lost: bool,
    has_failed_delete: bool,
    /// The tool, or the stack's status, has said that it is over.
    is_over: bool,
}

#[derive(Default)]
struct Sorter {
    attempts: Vec<Attempt>,
    latest: HashMap<String, usize>,
    current: usize,
    /// Those before this one are known to be over.
    first_open: usize,
}

/// In order, without those that a later deployment of the same stack has replaced.
pub fn standing(rows: Vec<Row>) -> Vec<Attempt> {
    let mut sorter = Sorter { attempts: vec![Attempt::default()], ..Sorter::default() };
    for row in rows {
        sorter.take(row);
    }
    let mut replaced = BTreeSet::new();
    let mut standing = Vec::new();
    for attempt in sorter.attempts.into_iter().rev().filter(|attempt| !attempt.is_blank()) {
        if !attempt.name.is_empty() && replaced.contains(&attempt.name) {
            continue;
        }
        if attempt.replaces_earlier_ones() {
            replaced.insert(attempt.name.clone());
        }
        standing.push(attempt);
    }
    standing.reverse();
    standing
}

impl Sorter {
    fn take(&mut self, row: Row) {
        if row.kind == Kind::Finished {
            for attempt in self.attempts[self.first_open..].iter_mut().filter(|it| !it.is_lost && !it.is_blank()) {
                attempt.succeeded_at = Some(row.line);
            }
            self.first_open = self.attempts.len() - 1;
            // It can be all that the log says.
            if let [only] = &mut self.attempts[..]
                && only.is_blank()
            {
                only.succeeded_at = Some(row.line);
                only.rows.push(row);
            }
            return;
        }
        let name = root_named_by(&row);
        if row.kind == Kind::Ticked && !self.latest.contains_key(name) {
            return;
        }
        let current = &self.attempts[self.current];
        // A tool can know a stack by another name than CloudFormation does, and a nested stack's rows look like a root's.
        let is_about_current = match row.kind {
            _ if name.is_empty() || (current.name.is_empty() && !current.is_over) => true,
            Kind::Event => row.stack.is_empty() && (!current.is_over || !opens(&row)),
            Kind::Names => current.name.is_empty(),
            Kind::Failed => current.has_failed() && (current.name.is_empty() || !current.is_over),
            _ => false,
        };
        match self.latest.get(name) {
            Some(&known) if !(row.kind == Kind::Event && row.stack.is_empty() && is_about_current) => {
                self.current = known;
            }
            None if !is_about_current => self.begin(name),
            Some(_) | None => {}
        }
        let current = &self.attempts[self.current];
        if current.is_followed_by_another(&row) {
            let is_same_stack = row.kind == Kind::Event && current.is_own(&row);
            self.begin(&if is_same_stack { current.name.clone() } else { name.to_owned() });
        }
        let attempt = &mut self.attempts[self.current];
        // A progress bar can cut the name short.
        let is_fuller = row.kind == Kind::Failed && name.starts_with(&attempt.name);
        if !name.is_empty() && (attempt.name.is_empty() || is_fuller) {
            name.clone_into(&mut attempt.name);
            self.latest.insert(name.to_owned(), self.current);
        }
        attempt.add(row);
    }

    fn begin(&mut self, name: &str) {
        self.current = self.attempts.len();
        self.attempts.push(Attempt { name: name.to_owned(), ..Attempt::default() });
        if !name.is_empty() {
            self.latest.insert(name.to_owned(), self.current);
        }
    }
}

/// Empty if it names none.
fn root_named_by(row: &Row) -> &str {
    let name = if row.stack.is_empty() && row.is_surely_a_stack() { &row.id } else { &row.stack };
    if (row.kind == Kind::Event && looks_nested(name)) || name.contains(['.', '…']) { "" } else { name }
}

fn opens(row: &Row) -> bool {
    let status = Status::parse(&row.status);
    row.kind == Kind::Event
        && (status.opens_incident() || status == Status::ReviewInProgress)
        && !row.reason.contains("Delete requested by user")
}

impl Attempt {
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

    fn is_followed_by_another(&self, row: &Row) -> bool {
        let has_succeeded = self.succeeded_at.is_some();
        match row.kind {
            Kind::Begins => has_succeeded || self.has_failed(),
            Kind::Event if self.is_own(row) && opens(row) => {
                self.is_over || (self.has_failed() && row.reason.starts_with("User Initiated"))
            }
            Kind::Succeeded | Kind::Ticked => self.is_lost,
            Kind::Failed | Kind::Refused => has_succeeded,
            Kind::Event | Kind::Recap => has_succeeded && row.is_failure(),
            Kind::Names | Kind::Finished => false,
        }
    }

    /// Clearing away a failed stack, or being refused because of it, does not explain or undo the failure.
    fn replaces_earlier_ones(&self) -> bool {
        let mut events = self.rows.iter().filter(|row| matches!(row.kind, Kind::Event | Kind::Recap)).peekable();
        let is_refusal = events.peek().is_none() && self.has_failed();
        let is_delete = events.peek().is_some_and(|first| first.status.starts_with("DELETE"));
        if self.has_failed() { !is_refusal } else { self.succeeded_at.is_some() && !is_delete }
    }

    fn add(&mut self, row: Row) {
        if self.region.is_empty() {
            self.region.clone_from(&row.region);
        }
        let status = Status::parse(&row.status);
        let is_own = self.is_own(&row);
        match row.kind {
            Kind::Names => return,
            Kind::Begins | Kind::Finished => {}
            Kind::Succeeded | Kind::Ticked => self.succeeded_at = Some(row.line),
            Kind::Failed | Kind::Refused => self.is_lost = true,
            Kind::Event if row.status == "DELETE_FAILED" && !is_own => self.has_failed_delete = true,
            Kind::Event | Kind::Recap => {
                self.is_lost |=
                    row.is_failure() || row.status.contains("ROLLBACK") || row.reason.contains("could not be deleted");
            }
        }
        let is_at_rest =
            is_own && !status.is_running() && !matches!(status, Status::ReviewInProgress | Status::Unrecognized);
        if is_at_rest && !self.is_lost {
            self.succeeded_at = Some(row.line);
        }
        self.is_over |= is_at_rest || !matches!(row.kind, Kind::Event | Kind::Recap | Kind::Begins);
        self.rows.push(row);
    }

    /// With its ARN, if the log has exactly one for its name.
    pub fn stack(&self, lines: &[String]) -> StackId {
        let has_arn = |line: &&String| line.contains(":stack/") || line.contains("%3Astack%2F");
        let mut found = BTreeSet::new();
        for line in lines.iter().filter(has_arn) {
            let line = percent_decode_str(line).decode_utf8_lossy();
            let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !":/-".contains(c));
            let ids = words.filter_map(|word| StackId::parse(word[word.find("arn:")?..].trim_end_matches(':')));
            // One that a terminal has wrapped lacks the end of its UUID.
            found.extend(ids.filter(|id| id.name() == self.name && id.unique_name().len() == self.name.len() + 37));
        }
        found.pop_first().filter(|_| found.is_empty()).unwrap_or_else(|| {
            let child = self.rows.iter().find_map(Row::embedded_stack);
            StackId::partial(Some(&self.name), Some(child.as_ref().map_or(&self.region, StackId::region)))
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
