//! Works out why a command failed: from the stacks that changed while it ran, from a change set that failed, or else
//! from its output.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::observer::Observer;
use crate::assess::Kind;
use crate::cli::Found;
use crate::cli::examine::Examined;
use crate::cli::live::several::Several;
use crate::model::{DescribedStack, ListedStack, StackId, Status};
use crate::text::{counted, listed};

/// A tool can exit as soon as a rollback begins. A short rollback is waited for, so that its end is in the diagnosis.
const ROLLBACK_WAIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_secs(2);
/// Change sets can be listed only stack by stack, at two stacks a second. These limits are for the stacks that the
/// command or `--stacks` names, and for the others.
const MAX_NAMED_SEARCHES: usize = 40;
const MAX_OTHER_SEARCHES: usize = 10;

/// What the account shows of a command's failure.
#[derive(Default)]
pub struct Explanation {
    pub several: Several,
    /// True if the problems are in stacks that neither the command nor `--stacks` names.
    pub may_be_someone_elses: bool,
    pub notes: Vec<String>,
}

impl Observer<'_> {
    /// Returns the root stacks that exist, most recently deployed first, and those that changed while the command ran.
    pub async fn survey(&self) -> Result<(Vec<ListedStack>, BTreeSet<StackId>)> {
        // Listing the deleted stacks could take minutes, because there are 90 days of them.
        let statuses: Vec<Status> = Status::known().filter(|&status| status != Status::DeleteComplete).collect();
        let mut stacks = self.list(&statuses).await?;
        stacks.sort_by_key(|stack| Reverse(stack.state.began));
        let mut changed: BTreeSet<StackId> = self.seen.borrow().keys().cloned().collect();
        changed.extend(stacks.iter().filter(|it| self.is_since_start(it.state.began)).map(|it| it.id.clone()));
        Ok((stacks, changed))
    }

    pub async fn no_operation_note(&self, stacks: &[ListedStack]) -> String {
        let session = &self.inquiry.session;
        let account = match stacks.first() {
            Some(stack) => Some(stack.id.account().to_owned()),
            None => session.aws.account(&session.region).await.ok().flatten().map(|account| account.to_string()),
        };
        let account = account.map(|account| format!("account {account}, ")).unwrap_or_default();
        let which = if self.is_limited_by_patterns() { " on a stack that --stacks matches" } else { "" };
        format!("cfn-medic saw no CloudFormation operation{which} in {account}region {}.", session.region)
    }

    /// Fills in `explanation` as it goes, so that what it has found is kept if it runs out of time. `text` is the
    /// command and its output.
    pub async fn explain(&self, text: &str, explanation: &mut Explanation) -> Result<()> {
        let (stacks, changed) = self.survey().await?;
        if changed.is_empty() {
            explanation.notes.push(self.no_operation_note(&stacks).await);
        }
        // Someone else may have deployed at the same time, so the stacks that the command names come first.
        let words: HashSet<&str> = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').collect();
        for (are_named, max_searches) in [(true, MAX_NAMED_SEARCHES), (false, MAX_OTHER_SEARCHES)] {
            let is_in_group = |id: &&StackId| (self.is_limited_by_patterns() || words.contains(id.name())) == are_named;
            self.examine_changed(changed.iter().filter(is_in_group).cloned().collect(), explanation).await;
            if explanation.several.problems.is_empty() {
                let can_have_one = stacks.iter().filter(|stack| !stack.state.status.refuses_deployment());
                let unchanged = can_have_one.map(|stack| &stack.id).filter(|id| !changed.contains(id));
                let to_search: Vec<&StackId> = unchanged.filter(is_in_group).collect();
                self.search_change_sets(&to_search, max_searches, explanation).await;
            }
            if !explanation.several.problems.is_empty() {
                explanation.may_be_someone_elses = !are_named;
                break;
            }
        }
        Ok(())
    }

    async fn examine_changed(&self, ids: Vec<StackId>, explanation: &mut Explanation) {
        let wait_until = Instant::now() + ROLLBACK_WAIT;
        let still_running = RefCell::new(Vec::new());
        let problem_of = async |id: &StackId| {
            let examined = self.inquiry.examine(self.after_rollback(id, wait_until).await?).await?;
            if matches!(examined.report.kind, Kind::Running | Kind::Stuck) {
                still_running.borrow_mut().push(id.clone());
            }
            // A stack that changed can still show an older failure, as when the command deleted a failed stack.
            let opened = examined.examination.diagnosis.opened.as_ref();
            let is_of_this_run = opened.is_none_or(|opened| self.is_of_this_run(id, opened.time));
            Ok((is_of_this_run && examined.found() == Found::Problem).then_some(examined))
        };
        explanation.several.read(&self.inquiry.session, &ids, problem_of).await;
        let still_running = still_running.into_inner();
        if !still_running.is_empty() {
            let note = format!(
                "CloudFormation is still at work on {}, which cfn-medic watch can follow.",
                listed(still_running)
            );
            explanation.notes.push(note);
        }
    }

    async fn after_rollback(&self, id: &StackId, wait_until: Instant) -> Result<DescribedStack> {
        loop {
            let stack = self.inquiry.session.reread(id).await?;
            let status = stack.state.status;
            if !(status.is_rolling_back() || status == Status::UpdateRollbackCleanup) || Instant::now() >= wait_until {
                return Ok(stack);
            }
            sleep(POLL).await;
        }
    }

    async fn search_change_sets(&self, ids: &[&StackId], limit: usize, explanation: &mut Explanation) {
        let (inquiry, session) = (&self.inquiry, &self.inquiry.session);
        let problem_of = async |id: &&StackId| -> Result<Option<Examined>> {
            // These stacks are only guesses, so one that this role may not read is no error.
            let Ok(Some(latest)) = session.aws.latest_change_set(id).await else { return Ok(None) };
            if !latest.has_failed() || !self.is_since_start(Some(latest.created)) {
                return Ok(None);
            }
            inquiry.refused_deployment(&session.reread(id).await?, Ok(Some(latest))).await
        };
        explanation.several.read(session, &ids[..ids.len().min(limit)], problem_of).await;
        if ids.len() > limit && explanation.several.problems.is_empty() {
            let note = format!("Only {limit} of {} were checked for a failed change set.", counted(ids.len(), "stack"));
            explanation.notes.push(note);
        }
    }
}
