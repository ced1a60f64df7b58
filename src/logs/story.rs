//! Writes one failed deployment as the events of one stack, and remembers what those cannot hold.

use std::collections::HashMap;

use super::deployments::Deployment;
use super::owners::Owners;
use super::phases::{self, TimelineEntry};
use super::row::{Row, RowKind};
use super::{failures, repeats, words};
use crate::diagnosis::{Diagnosis, Setback};
use crate::model::{Event, EventTime, Gap, REFUSED, RawEvent, SavedStack, StackId, Status, Tree};
use crate::text::{Masked, listed};

pub struct Story {
    pub stack: SavedStack,
    pub setback: Option<Setback>,
    /// Whether the log says why anything failed.
    pub has_reason: bool,
    /// What the log cannot tell.
    pub notes: Vec<String>,
    events: Vec<Event>,
    origins: HashMap<EventTime, Origin>,
}

/// Where a failed resource is.
struct Origin {
    /// `None` for the root.
    nested_in: Option<StackId>,
    construct: Option<Masked>,
}

impl Story {
    pub(super) fn of(mut attempt: Deployment, later: &[Deployment], lines: &[String]) -> Self {
        let id = attempt.stack(lines);
        let mut rows = repeats::merge(std::mem::take(&mut attempt.rows), &attempt.name);
        rows.iter_mut().enumerate().for_each(|(place, row)| row.line = place);
        let owners = Owners::of(&rows, &attempt, &id);
        let is_about_stack = |row: &Row| attempt.is_own(row) || !matches!(row.kind, RowKind::Event | RowKind::Recap);
        let (of_stack, mut resources): (Vec<Row>, Vec<Row>) = rows.into_iter().partition(is_about_stack);
        // A nested stack's own events stand for no resource, and matter only if they hold the reason.
        resources.retain(|row| !row.is_surely_a_stack() || failures::is_explained(row));

        let suspects = failures::suspects(&resources, &of_stack);
        let unowned = failures::assign_reasons(&mut resources, &of_stack);
        let last = phases::last_status(&of_stack);
        let is_cancelled_delete = attempt.is_cancelled_delete(last);
        let mut story = Self {
            stack: SavedStack {
                id,
                status: last,
                reason: of_stack.iter().rev().find(|row| !row.reason.is_empty()).map(|row| row.reason.as_str().into()),
            },
            setback: if is_cancelled_delete {
                Some(Setback::DeleteCancelled)
            } else {
                setback(last, &of_stack, &resources)
            },
            has_reason: unowned.is_some()
                || failures::has_own_reason(&of_stack)
                || resources.iter().any(|row| row.is_real_failure() && !row.reason.is_empty()),
            notes: Vec::new(),
            events: Vec::new(),
            origins: HashMap::new(),
        };
        story.note_limits(&resources, &suspects, later);
        if let Some(reason) = unowned {
            story.add_own(REFUSED, reason);
        }
        for step in phases::arrange(resources, &of_stack, last) {
            match step {
                // A list of ids is no cause, and would pass for the root.
                TimelineEntry::Stack(status, reason) if words::beyond_lists(&reason).is_empty() => {
                    story.add_own(status.name(), String::new());
                }
                TimelineEntry::Stack(Status::Unrecognized, reason) => story.add_own(REFUSED, reason),
                TimelineEntry::Stack(status, reason) => story.add_own(status.name(), reason),
                TimelineEntry::Resource(row) => story.add(row, &owners),
            }
        }
        story.add_own(last.name(), String::new());
        story
    }

    /// Takes the events.
    pub fn tree(&mut self) -> Tree {
        Tree::of_one(&self.stack.id, std::mem::take(&mut self.events))
    }

    /// Puts back what the events could not hold.
    pub fn place(&self, diagnosis: &mut Diagnosis) {
        let Diagnosis { failures, blockers, abandoned, gaps, .. } = diagnosis;
        for failure in failures.iter_mut().chain(blockers).chain(abandoned) {
            let Some(Origin { nested_in, construct }) = self.origins.get(&failure.resource.time) else { continue };
            failure.resource.construct.clone_from(construct);
            // A skip needs the owning stack's name and the whole id.
            failure.skippable &= nested_in.is_none() && failure.resource.logical_id.chars().all(char::is_alphanumeric);
            if let Some(stack) = nested_in {
                failure.resource.stack = stack.clone();
            }
        }
        if self.stack.status == Status::UpdateRollbackFailed {
            gaps.push(Gap::OnlyALog);
        }
    }

    fn next_time(&self) -> EventTime {
        EventTime::Unknown { position: self.events.len() }
    }

    fn add_own(&mut self, status: &str, reason: String) {
        self.events.push(Event::of_stack(&self.stack.id, self.next_time(), status, Some(reason)));
    }

    fn add(&mut self, row: Row, owners: &Owners) {
        if row.is_failure() {
            let construct =
                Some(&row.construct).filter(|path| !path.is_empty() && **path != row.id).map(|path| Masked::new(path));
            self.origins.insert(self.next_time(), Origin { nested_in: owners.nested_stack_of(&row), construct });
        }
        let raw = RawEvent {
            logical_resource_id: Some(row.id),
            resource_type: Some(row.resource_type),
            resource_status: Some(row.status),
            resource_status_reason: Some(row.reason),
            ..RawEvent::default()
        };
        self.events.push(Event::new(&self.stack.id, self.next_time(), raw));
    }

    fn note_limits(&mut self, resources: &[Row], suspects: &[String], later: &[Deployment]) {
        let failed: Vec<&Row> = resources.iter().filter(|row| row.is_real_failure()).collect();
        let suspects = listed(suspects.iter().map(|id| Masked::name(id)));
        let others = listed(later.iter().filter(|it| !it.name.is_empty()).map(|it| Masked::name(&it.name)));
        let notes = [
            (!self.has_reason).then(|| "The log shows that it failed, and not why.".to_owned()),
            (failed.is_empty() && !suspects.is_empty()).then(|| format!("The log does not say which of these failed first: {suspects}.")),
            failed.first().filter(|row| row.id.contains(['.', '…', '/'])).map(|_| "The log does not have the whole logical id.".to_owned()),
            (!others.is_empty()).then(|| format!("Later in the log, these failed too: {others}.")),
            Some("A log is part of the story. It has no roles or physical ids, and anything in capitals below is for you to fill in.".to_owned()),
        ];
        self.notes = notes.into_iter().flatten().collect();
    }
}

fn setback(last: Status, of_stack: &[Row], resources: &[Row]) -> Option<Setback> {
    let has_begun = resources.iter().any(|row| row.kind == RowKind::Event);
    match last {
        _ if !has_begun && of_stack.iter().any(|row| row.kind == RowKind::Refused) => Some(Setback::Refused),
        Status::DeleteComplete => Some(Setback::DeletedItself),
        _ if last.is_failed() || last.is_clean_rollback() || last == Status::RollbackComplete => None,
        Status::UpdateComplete if of_stack.iter().any(|row| row.reason.contains("could not be deleted")) => None,
        _ => Some(Setback::Unfinished),
    }
}
