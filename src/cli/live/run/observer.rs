//! Notices the operations that start while a command runs, and watches them for doom.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use chrono::SubsecRound;
use glob::Pattern;
use tokio::time::{Instant, sleep_until};

use crate::assess::MAX_CLOCK_SKEW;
use crate::cli::live::diagnose::Inquiry;
use crate::cli::live::follow::{Follower, is_transient};
use crate::cli::output::say;
use crate::model::{ListedStack, StackId, Status, Time};
use crate::ports::{CallResult, Stacks};
use crate::report::Form;

/// A round lists the running stacks, and looks at each of those that are followed.
const MIN_ROUND: Duration = Duration::from_secs(3);

pub struct Observer<'a> {
    pub inquiry: Inquiry,
    started: Time,
    /// Only the root stacks that one of these matches count, unless there are none.
    patterns: &'a [Pattern],
    /// The stacks whose operations have been seen to start, each with that time by CloudFormation's clock.
    pub seen: RefCell<BTreeMap<StackId, Option<Time>>>,
}

impl<'a> Observer<'a> {
    pub fn new(inquiry: Inquiry, started: Time, patterns: &'a [Pattern]) -> Self {
        // A listing can give times only to the second.
        Self { inquiry, started: started.trunc_subsecs(0), patterns, seen: RefCell::default() }
    }

    pub fn is_since_start(&self, time: Option<Time>) -> bool {
        time >= Some(self.started)
    }

    /// True if a deployment of this stack that began at `time` began while the command ran.
    pub fn is_of_this_run(&self, stack: &StackId, time: Time) -> bool {
        let seen_to_start = self.seen.borrow().get(stack).copied().flatten();
        time >= self.started || seen_to_start.is_some_and(|start| time >= start - MAX_CLOCK_SKEW)
    }

    pub fn is_limited_by_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Lists the root stacks that count and have one of these statuses.
    pub async fn list(&self, statuses: &[Status]) -> CallResult<Vec<ListedStack>> {
        let session = &self.inquiry.session;
        let matches = |id: &StackId| self.patterns.is_empty() || self.patterns.iter().any(|it| it.matches(id.name()));
        let mut stacks = session.aws.list(&session.region, statuses).await?;
        stacks.retain(|stack| stack.root.is_none() && matches(&stack.id));
        Ok(stacks)
    }

    /// Goes on until the future is dropped. It returns only an error that trying again would not cure.
    pub async fn watch(&self, cancels_doomed: bool) -> anyhow::Error {
        let (mut earlier, mut followers) = (None, Vec::new());
        loop {
            let next_round = Instant::now() + MIN_ROUND;
            match self.follow_new_operations(&mut earlier, &mut followers).await {
                Err(error) if !is_transient(&error) => return error,
                _ => {}
            }
            for follower in &mut followers {
                // The next round tries again, and the diagnosis reports what stays unreadable.
                if follower.look().await.is_err() {
                    continue;
                }
                if let Some(report) = follower.check_for_doom().await {
                    say(&format!("\n{}\n", Form::Terminal.render(&report)));
                }
                if cancels_doomed && follower.can_cancel() {
                    say(&format!("cfn-medic: {}", follower.cancel().await));
                }
            }
            followers.retain(|follower| !follower.is_over());
            sleep_until(next_round).await;
        }
    }

    /// `earlier` has the operations that were running before the command started. The first listing fills it in, and
    /// any other operation is then known to be new, even if this machine's clock is wrong.
    async fn follow_new_operations<'s>(
        &'s self,
        earlier: &mut Option<BTreeSet<(StackId, Option<Time>)>>,
        followers: &mut Vec<Follower<'s>>,
    ) -> Result<()> {
        let running = self.list(&Status::running()).await?;
        let operations = || running.iter().map(|stack| (stack.id.clone(), stack.state.began));
        let earlier =
            earlier.get_or_insert_with(|| operations().filter(|(_, began)| !self.is_since_start(*began)).collect());
        // The rollback of a create changes the stack's time, although it is no new operation.
        let is_earlier = |ListedStack { id, state, .. }: &ListedStack| {
            let is_undoing = state.status.is_rolling_back();
            earlier.iter().any(|(earlier_id, began)| earlier_id == id && (*began == state.began || is_undoing))
        };
        for ListedStack { id, state, .. } in running.iter().filter(|stack| !is_earlier(stack)) {
            self.seen.borrow_mut().entry(id.clone()).or_insert(state.began);
            if followers.iter().all(|follower| follower.id() != id)
                // A policy can allow the listing of every stack, and the reading of only the pipeline's own.
                && let Ok(stack) = self.inquiry.session.reread(id).await
            {
                followers.push(Follower::new(&self.inquiry, stack));
            }
        }
        Ok(())
    }
}
