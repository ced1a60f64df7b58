//! Reminds people weekly about blocked stacks, and renews broken stacks' cases so that they are not reported as new.

use chrono::TimeDelta;

use crate::assess::{OLD_AFTER, Severity};
use crate::engine::ledger::{Case, Digests};
use crate::model::{ListedStack, Time};

const WEEK: TimeDelta = TimeDelta::days(7);
/// A case is renewed once it would expire within this time. So its region can go unswept for this long without harm.
const RENEW_WITHIN: TimeDelta = TimeDelta::days(21);

/// The stacks that stay broken, by the keys of their cases.
#[derive(Default)]
pub struct StillBroken {
    pub to_renew: Vec<String>,
    /// One reminder covers the account, so it also names the stacks that have been blocked for less than a week.
    pub to_remind_of: Vec<String>,
    any_blocked_for_a_week: bool,
}

impl StillBroken {
    pub fn consider_renewing(&mut self, key: &str, stack: &ListedStack, case: &Case, expires: Time, now: Time) {
        // A closed case is left to expire, because its stack is only being deployed to again.
        if stack.state.status.refuses_deployment() && !case.is_closed() && expires < now + RENEW_WITHIN {
            self.to_renew.push(key.to_owned());
        }
    }

    pub fn consider_reminding(&mut self, key: &str, stack: &ListedStack, case: &Case, now: Time) {
        let Some(alerted) = blocked_and_alerted_since(stack, case) else { return };
        if now - alerted >= OLD_AFTER {
            self.to_remind_of.push(key.to_owned());
        }
        self.any_blocked_for_a_week |= now - alerted >= WEEK;
    }

    pub fn is_reminder_due(&self, digests: &Digests, now: Time) -> bool {
        self.any_blocked_for_a_week && digests.reminded().is_none_or(|last| now - last >= WEEK)
    }
}

/// Returns the time of the alert, if the stack is blocked or stuck and has not changed since.
fn blocked_and_alerted_since(stack: &ListedStack, case: &Case) -> Option<Time> {
    let (line, alerted) = case.outbox.latest.as_ref()?;
    let status = stack.state.status;
    let was_alerted = line.severity > Severity::Info && line.status == status.into();
    let is_unchanged = !stack.state.has_changed_from(&case.memory.seen.as_ref()?.state);
    (was_alerted && is_unchanged && (status.is_blocked() || status.is_running())).then_some(*alerted)
}
