//! Stacks that stay broken: a weekly reminder for the blocked, and never news again for any.

use chrono::TimeDelta;

use crate::assess::OLD;
use crate::engine::ledger::{Case, Digests};
use crate::model::{ListedStack, Time};
use crate::report::Severity;

const WEEK: TimeDelta = TimeDelta::days(7);
/// A region can go unswept for this long before its items expire and its stacks come back as news.
const RENEW_WITHIN: TimeDelta = TimeDelta::days(21);

/// Cases, by their keys.
#[derive(Default)]
pub struct StillBroken {
    pub expiring: Vec<String>,
    /// One reminder covers the account, so it also takes in the stacks that have been blocked for less than a week.
    pub blocked: Vec<String>,
    any_for_a_week: bool,
}

impl StillBroken {
    pub fn keep(&mut self, key: &str, stack: &ListedStack, case: &Case, expires: Time, now: Time) {
        // A closed case is left to expire: its stack is being deployed to again.
        if stack.state.status.refuses_deployment() && !case.is_closed() && expires < now + RENEW_WITHIN {
            self.expiring.push(key.to_owned());
        }
    }

    pub fn remind_of(&mut self, key: &str, stack: &ListedStack, case: &Case, now: Time) {
        let blocked_for = told_at(stack, case).map(|told| now - told);
        if blocked_for >= Some(OLD) {
            self.blocked.push(key.to_owned());
        }
        self.any_for_a_week |= blocked_for >= Some(WEEK);
    }

    pub fn is_reminder_due(&self, digests: &Digests, now: Time) -> bool {
        self.any_for_a_week && digests.reminded().is_none_or(|last| now - last >= WEEK)
    }
}

/// When people were told, if the stack still stands as it did then and accepts no deployment.
fn told_at(stack: &ListedStack, case: &Case) -> Option<Time> {
    let (line, told) = case.last_report()?;
    let status = stack.state.status;
    let was_told = line.severity > Severity::Info && line.status == status.into();
    let is_unchanged = !stack.state.has_changed_from(&case.memory().seen.as_ref()?.state);
    (was_told && is_unchanged && (status.is_blocked() || status.is_running())).then_some(*told)
}
