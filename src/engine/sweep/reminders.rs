//! Stacks that stay broken: a weekly reminder for the blocked, and never news again for any.

use std::collections::HashMap;

use anyhow::Result;
use chrono::TimeDelta;

use super::snapshot::{Snapshot, amend_all};
use crate::assess::OLD;
use crate::engine::ledger::{Case, Owed, Subject};
use crate::engine::reconcile::Run;
use crate::model::{Stack, Time};
use crate::ports::Account;
use crate::report::{Folded, Severity, Topic};

const WEEK: TimeDelta = TimeDelta::days(7);
/// A region can go unswept for this long before its items expire and its stacks come back as news.
const RENEW_WITHIN: TimeDelta = TimeDelta::days(21);

pub struct Broken<'a> {
    by_key: HashMap<String, &'a Stack>,
    now: Time,
}

impl<'a> Broken<'a> {
    pub fn among(listed: &'a [Stack], now: Time) -> Self {
        let broken = listed.iter().filter(|stack| stack.status.refuses_deployment());
        Self { by_key: broken.map(|stack| (Subject::Failures(stack.id.clone()).key(), stack)).collect(), now }
    }

    /// Any write moves an item's expiry on.
    pub async fn renew(&self, run: &Run<'_, impl Account>, snapshot: &mut Snapshot) -> Result<()> {
        let soon = Some(self.now + RENEW_WITHIN);
        let expiring =
            snapshot.cases.iter_mut().filter(|(key, case)| self.by_key.contains_key(*key) && case.expires < soon);
        amend_all(run, expiring.map(|(_, case)| (case, ())), |(), _| {}).await
    }

    pub fn is_reminder_due(&self, snapshot: &Snapshot) -> bool {
        snapshot.digests.value.reminded.is_none_or(|last| self.now - last >= WEEK)
            && snapshot.cases.iter().any(|(key, case)| self.blocked_for(key, &case.value) >= Some(WEEK))
    }

    /// One reminder covers the account, so it also takes in the stacks that have been blocked for less than a week.
    pub async fn queue_reminder(&self, run: &Run<'_, impl Account>, snapshot: &mut Snapshot) -> Result<()> {
        let topics: Vec<Topic> = run.account.topics().into_iter().filter(|topic| topic.is_read_by_people()).collect();
        let reminder = Owed { why: Folded::Reminder, topics, since: self.now };
        let blocked = snapshot.cases.iter_mut().filter(|(key, case)| self.blocked_for(key, &case.value) >= Some(OLD));
        let queue = |(): &(), case: &mut Case| case.owed = case.owed.take().or(Some(reminder.clone()));
        amend_all(run, blocked.map(|(_, case)| (case, ())), queue).await?;
        snapshot.digests.amend(run.account, |digests| digests.reminded = Some(self.now)).await
    }

    /// How long ago people were told, if the stack still stands as it did then and accepts no deployment.
    fn blocked_for(&self, key: &str, case: &Case) -> Option<TimeDelta> {
        let (stack, mention) = (self.by_key.get(key)?, case.mention.as_ref()?);
        let was_told = mention.severity > Severity::Info && mention.status == stack.status;
        let is_settled = case.due.is_none() && case.seen == Some(stack.fingerprint());
        let is_blocked = stack.status.is_blocked() || stack.status.is_running();
        (was_told && is_settled && is_blocked).then_some(self.now - case.mentioned?)
    }
}
