//! Which stacks a sweep has to read, and in what order. Pure, but for the shuffle.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;

use super::listing::Listing;
use crate::assess::{OLD, Pause, Reread, is_evidently_fine, is_too_young_to_hang, muted_until};
use crate::engine::Trigger;
use crate::engine::ledger::{Case, Subject};
use crate::model::{ListedStack, OperationId, StackId, State, Status, Time};

/// An old failure that is new to us waits behind any case that has not been examined for this long.
const BACKLOG_YIELDS: TimeDelta = TimeDelta::minutes(3);
/// How often to check on a stack where no listing would show that it has changed or gone.
const CHECK_EVERY: TimeDelta = TimeDelta::days(1);
/// The same, for a stack whose readers are waiting to hear that it is out.
const CHECK_OPEN_EVERY: TimeDelta = TimeDelta::minutes(15);
/// Such checks can wait, so they never make a sweep long.
const MAX_CHECKS: usize = 50;

pub enum Task {
    Failures(Trigger),
    Drift(StackId),
    Operation(OperationId),
}

/// The lowest goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Since when. The last sweep may only have run out of time for it, and its patience is running.
    Unread(Time),
    /// When it was last examined, so that a sweep short of time leaves different stacks each time.
    Examined(Option<Time>),
    /// Nothing is wrong, but its case may be over.
    Check,
}

pub struct Selection<'a> {
    listing: &'a Listing,
    pauses: &'a [Pause],
    now: Time,
    ranked: Vec<(Rank, Task)>,
    /// The listed stacks that have no open case.
    unknown: BTreeSet<&'a StackId>,
    checks: usize,
}

impl<'a> Selection<'a> {
    pub fn new(listing: &'a Listing, pauses: &'a [Pause], now: Time) -> Self {
        Self {
            listing,
            pauses,
            now,
            ranked: Vec::new(),
            unknown: listing.stacks().map(|stack| &stack.id).collect(),
            checks: 0,
        }
    }

    /// Nothing can be done for a stack whose case cannot be read.
    pub fn pass_over(&mut self, subject: &Subject) {
        if let Subject::Failures(id) = subject {
            self.unknown.remove(id);
        }
    }

    pub fn consider(&mut self, subject: &Subject, case: &Case) {
        match subject {
            Subject::Failures(_) if case.is_closed() => {}
            Subject::Failures(id) if self.was_left_waiting(id, case) => {
                self.unknown.remove(id);
                self.add(case, Task::Failures(self.listing.trigger(id)));
            }
            Subject::Failures(id) => match self.listing.get(id) {
                Some(stack) => self.consider_listed(stack, case),
                None => self.consider_unlisted(id, case),
            },
            Subject::Drift(id) if self.is_due(case) => self.add(case, Task::Drift(id.clone())),
            Subject::Drift(id) if case.has_drift() && self.is_unchecked(case) => {
                self.add_check(Task::Drift(id.clone()));
            }
            Subject::Operation(id) if self.is_due(case) => self.add(case, Task::Operation(id.clone())),
            Subject::Drift(_) | Subject::Operation(_) => {}
        }
    }

    /// Its mute has ended, or it is not known whether its incident is open. One that cannot be read has its own time.
    fn was_left_waiting(&self, id: &StackId, case: &Case) -> bool {
        let memory = case.memory();
        let is_unmuted = memory.is_muted && muted_until(self.pauses, id, self.now).is_none();
        let may_be_open =
            case.is_inherited() && self.listing.get(id).is_some_and(|stack| stack.state.status.refuses_deployment());
        (is_unmuted || may_be_open) && memory.unreadable_since.is_none()
    }

    fn consider_listed(&mut self, stack: &ListedStack, case: &Case) {
        self.unknown.remove(&stack.id);
        let (listed, seen) = (&stack.state, case.memory().seen.as_ref().map(|seen| &seen.state));
        let has_first_operation = |seen: &State| listed.operation.is_some() && seen.operation.is_none();
        let has_changed = seen.is_none_or(|seen| listed.has_changed_from(seen) || has_first_operation(seen));
        // Only its operation shows that a rollback was continued and has failed again.
        let could_hide_a_change = listed.status == Status::UpdateRollbackFailed
            && listed.operation.is_none()
            && seen.is_some_and(|seen| seen.operation.is_some());
        let task = || Task::Failures(Trigger::Listed(stack.clone()));
        if self.is_due(case) || (has_changed && !is_too_young_to_hang(listed, self.now)) {
            self.add(case, task());
        } else if could_hide_a_change && self.is_unchecked(case) {
            self.add_check(task());
        }
    }

    /// A cleanup's leftover, another region's stack, or one that has moved on.
    fn consider_unlisted(&mut self, id: &StackId, case: &Case) {
        let is_covered = self.listing.covers(id.region());
        let task = Task::Failures(self.listing.trigger(id));
        let memory = case.memory();
        let was_broken = memory.seen.as_ref().is_some_and(|seen| seen.state.status.refuses_deployment());
        // One that could not be read has its own, later, time.
        let may_be_over = was_broken && memory.unreadable_since.is_none();
        let is_time_to_check = case.examined().is_none_or(|examined| self.now - examined >= CHECK_OPEN_EVERY);
        let may_close = case.is_open() && case.due().is_none() && !self.listing.is_broken_and_ignored(id);
        if self.is_due(case) || (may_close && (is_covered || is_time_to_check)) {
            self.add(case, task);
        } else if may_be_over && (is_covered || self.is_unchecked(case)) {
            self.add_check(task);
        }
    }

    fn is_due(&self, case: &Case) -> bool {
        case.due().is_some_and(|due| due <= self.now)
    }

    fn is_unchecked(&self, case: &Case) -> bool {
        case.examined().is_none_or(|examined| self.now - examined > CHECK_EVERY)
    }

    fn add(&mut self, case: &Case, task: Task) {
        let rank = match case.memory().unreadable_since {
            Some(since) if !Reread::after(since, true, self.now).is_overdue => Rank::Unread(since),
            _ => Rank::Examined(case.examined()),
        };
        self.ranked.push((rank, task));
    }

    fn add_check(&mut self, task: Task) {
        if self.checks < MAX_CHECKS {
            self.checks += 1;
            self.ranked.push((Rank::Check, task));
        }
    }

    pub fn by_region(self) -> BTreeMap<String, Vec<Task>> {
        let Self { listing, now, mut ranked, unknown, .. } = self;
        for stack in
            listing.stacks().filter(|stack| unknown.contains(&stack.id) && !is_evidently_fine(&stack.state, now))
        {
            let rank = Rank::Examined(stack.state.is_older_than(OLD, now).then(|| now - BACKLOG_YIELDS));
            ranked.push((rank, Task::Failures(Trigger::Listed(stack.clone()))));
        }
        fastrand::shuffle(&mut ranked);
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut by_region: BTreeMap<String, Vec<Task>> = BTreeMap::new();
        for (_, task) in ranked {
            let id = match &task {
                Task::Failures(trigger) => trigger.id(),
                Task::Drift(id) => id,
                Task::Operation(operation) => operation.set(),
            };
            by_region.entry(id.region().to_owned()).or_default().push(task);
        }
        by_region
    }
}
