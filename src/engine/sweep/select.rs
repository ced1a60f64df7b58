//! Chooses the subjects that a sweep has to read, and their order.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;

use super::listing::Listing;
use crate::alerts::{Audience, SubjectId};
use crate::assess::{OLD_AFTER, Policy, Reread, is_evidently_fine, is_too_young_to_judge};
use crate::engine::Subject;
use crate::engine::ledger::Case;
use crate::model::{ListedStack, StackId, State, Status, Time};

/// An old failure that has no case yet waits behind every case that has not been examined for this long.
const BACKLOG_YIELDS_AFTER: TimeDelta = TimeDelta::minutes(3);
/// How often to check on a stack if no listing would show that it has changed or gone.
const CHECK_EVERY: TimeDelta = TimeDelta::days(1);
/// How often to check on such a stack if people are waiting to hear that its incident is over.
const CHECK_OPEN_EVERY: TimeDelta = TimeDelta::minutes(15);
/// These checks can wait, so they must never make a sweep long.
const MAX_CHECKS: usize = 50;

/// The lowest rank is read first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Unreadable since this time. These come first, because after 10 minutes they get an alert with no cause.
    Unreadable(Time),
    /// Last examined at this time. A sweep that is short of time then leaves out different subjects each time.
    Examined(Option<Time>),
    /// An operation is running, and was last examined at this time. Many deployments at once must not delay the alert
    /// about a stack that has failed.
    Running(Option<Time>),
    /// Nothing is known to be wrong, but the case may be out of date.
    Check,
}

pub struct Selection<'a> {
    listing: &'a Listing,
    policy: &'a Policy,
    now: Time,
    ranked: Vec<(Rank, SubjectId)>,
    /// The listed stacks that have no case, or only a closed one.
    without_case: BTreeSet<&'a StackId>,
    checks: usize,
}

impl<'a> Selection<'a> {
    pub fn new(listing: &'a Listing, policy: &'a Policy, now: Time) -> Self {
        let without_case = listing.stacks().map(|stack| &stack.id).collect();
        Self { listing, policy, now, ranked: Vec::new(), without_case, checks: 0 }
    }

    /// Nothing can be done for a subject whose case a later version wrote.
    pub fn leave_out(&mut self, subject: &SubjectId) {
        if let SubjectId::Stack(id) = subject {
            self.without_case.remove(id);
        }
    }

    pub fn consider(&mut self, subject: &SubjectId, case: &Case, audience: &Audience) {
        if let SubjectId::Stack(id) = subject {
            if case.is_closed() {
                return;
            }
            self.without_case.remove(id);
        }
        let was_unmuted = case.outbox.awaits_unmute && !audience.is_muted;
        if was_unmuted || case.is_due(self.now) {
            return self.add(subject, case);
        }
        match subject {
            SubjectId::Stack(id) => match self.listing.get(id) {
                Some(stack) => self.consider_listed(subject, case, stack),
                None => self.consider_unlisted(subject, case),
            },
            SubjectId::Drift(_) if case.outbox.has_reported_drift() && self.is_time_to_check(case) => {
                self.add_check(subject);
            }
            SubjectId::Drift(_) | SubjectId::StackSet(_) => {}
        }
    }

    fn consider_listed(&mut self, subject: &SubjectId, case: &Case, stack: &ListedStack) {
        let (listed, seen) = (&stack.state, case.memory.seen.as_ref().map(|seen| &seen.state));
        let shows_first_operation = |seen: &State| listed.operation.is_some() && seen.operation.is_none();
        let has_changed = seen.is_none_or(|seen| listed.has_changed_from(seen) || shows_first_operation(seen));
        // Only the operation's id shows that a rollback was continued and has failed again, and a listing may lack it.
        let could_hide_a_change = listed.status == Status::UpdateRollbackFailed
            && listed.operation.is_none()
            && seen.is_some_and(|seen| seen.operation.is_some());
        if has_changed && !is_too_young_to_judge(listed, self.policy, self.now) {
            self.add(subject, case);
        } else if could_hide_a_change && self.is_time_to_check(case) {
            self.add_check(subject);
        }
    }

    /// The stack is healthy again, left a resource behind in a cleanup, or is in a region that was not listed.
    fn consider_unlisted(&mut self, subject: &SubjectId, case: &Case) {
        let id = subject.stack();
        let region_was_listed = self.listing.covers(id.region());
        let may_have_recovered = case.memory.was_broken() && case.memory.unreadable_since.is_none();
        let may_close = case.outbox.is_open() && case.due().is_none() && !self.listing.is_broken_but_left_out(id);
        let has_waited = case.examined().is_none_or(|examined| self.now - examined >= CHECK_OPEN_EVERY);
        if may_close && (region_was_listed || has_waited) {
            self.add(subject, case);
        } else if may_have_recovered && (region_was_listed || self.is_time_to_check(case)) {
            self.add_check(subject);
        }
    }

    fn is_time_to_check(&self, case: &Case) -> bool {
        case.examined().is_none_or(|examined| self.now - examined > CHECK_EVERY)
    }

    fn add(&mut self, subject: &SubjectId, case: &Case) {
        let is_running = self.listing.get(subject.stack()).is_some_and(|stack| stack.state.status.is_running());
        let rank = match case.memory.unreadable_since {
            Some(since) if !Reread::after(since, true, self.now).is_overdue => Rank::Unreadable(since),
            _ if is_running && !case.outbox.is_open() => Rank::Running(case.examined()),
            _ => Rank::Examined(case.examined()),
        };
        self.ranked.push((rank, subject.clone()));
    }

    fn add_check(&mut self, subject: &SubjectId) {
        if self.checks < MAX_CHECKS {
            self.checks += 1;
            self.ranked.push((Rank::Check, subject.clone()));
        }
    }

    /// Returns each region's subjects, in the order in which to read them.
    pub fn by_region(self) -> BTreeMap<String, Vec<Subject>> {
        let Self { listing, policy, now, mut ranked, without_case, .. } = self;
        for stack in listing.stacks() {
            if without_case.contains(&stack.id) && !is_evidently_fine(&stack.state, policy, now) {
                let examined = stack.state.is_older_than(OLD_AFTER, now).then(|| now - BACKLOG_YIELDS_AFTER);
                let rank = if stack.state.status.is_running() { Rank::Running(None) } else { Rank::Examined(examined) };
                ranked.push((rank, SubjectId::Stack(stack.id.clone())));
            }
        }
        // Subjects of equal rank are shuffled, so that one which always fails cannot keep the others waiting.
        fastrand::shuffle(&mut ranked);
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut by_region: BTreeMap<String, Vec<Subject>> = BTreeMap::new();
        for (_, id) in ranked {
            by_region.entry(id.stack().region().to_owned()).or_default().push(listing.subject(&id));
        }
        by_region
    }
}
