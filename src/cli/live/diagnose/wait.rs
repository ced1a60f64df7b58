//! Implements `--wait`, which is needed because a deploying tool can exit while the rollback is still running.

use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::Inquiry;
use super::change_set::LatestChangeSet;
use crate::assess::ROLLBACK_STARTS_WITHIN;
use crate::cli::deletes::latest_statuses;
use crate::cli::live::follow::is_transient;
use crate::cli::output::say;
use crate::model::{ChangeSetStatus, DescribedStack};
use crate::ports::Clock;

/// The longest that `--wait` waits, for all the stacks together.
pub const WAIT_TIMEOUT: Duration = Duration::from_hours(1);
const POLL: Duration = Duration::from_secs(2);

impl Inquiry {
    /// Also returns the stack's latest change set, if the wait has read it.
    pub(super) async fn wait_until_at_rest(
        &self,
        mut stack: DescribedStack,
    ) -> Result<(DescribedStack, Option<LatestChangeSet>)> {
        let Some(deadline) = self.wait_until else { return Ok((stack, None)) };
        let mut announced = None;
        loop {
            if !stack.state.status.is_running() && !self.is_about_to_roll_back(&stack).await {
                let latest = self.session.aws.latest_change_set(&stack.id).await;
                if !matches!(&latest, Ok(Some(latest)) if latest.status == ChangeSetStatus::Creating) {
                    return Ok((stack, Some(latest)));
                }
            }
            if Instant::now() >= deadline {
                say(&format!("{} has not come to rest in an hour, so this is how it stands.", stack.id));
                return Ok((stack, None));
            }
            if announced.replace(stack.state.status) != Some(stack.state.status) {
                say(&format!("Waiting for {}, which is in {}.", stack.id, stack.state.status));
            }
            sleep(POLL).await;
            match self.session.reread(&stack.id).await {
                Err(error) if is_transient(&error) => {}
                latest => stack = latest?,
            }
        }
    }

    /// True if the stack is in `CREATE_FAILED` or `UPDATE_FAILED` only briefly, before its rollback starts. A stack
    /// that stays in that status is not going to roll back.
    async fn is_about_to_roll_back(&self, stack: &DescribedStack) -> bool {
        if !stack.may_roll_back_by_itself() {
            return false;
        }
        let aws = &self.session.aws;
        match latest_statuses(aws, &stack.id).await {
            Ok(statuses) => statuses.first().is_some_and(|latest| {
                // If the event has another status, it is older or newer than the description, so keep waiting.
                latest.stack_status != Some(stack.state.status) || latest.time > aws.now() - ROLLBACK_STARTS_WITHIN
            }),
            Err(error) => error.is_transient(),
        }
    }
}
