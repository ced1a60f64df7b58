//! Follows one running operation through its nested stacks, for `watch` and `run`.

mod known_events;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
pub use known_events::KnownEvents;
use tokio::time::Instant;

use super::diagnose::Inquiry;
use crate::assess::{Caller, MAX_CLOCK_SKEW, Move, ROLLBACK_STARTS_WITHIN, owner_of};
use crate::aws::{Aws, Operator};
use crate::cli::examine::{READ_LIMITS, writer};
use crate::cli::overview;
use crate::diagnosis::Resource;
use crate::engine::Examination;
use crate::model::{DescribedStack, Gap, Stack, StackId, Status, Time, Tree};
use crate::ports::{CallError, Clock};
use crate::report::{Block, Detail, ReportedDecision};
use crate::text::Masked;

/// The signs of doom take minutes to build up, and each check takes several of a watcher's few calls.
const DOOM_CHECK_EVERY: Duration = Duration::from_secs(15);

pub struct Follower<'a> {
    inquiry: &'a Inquiry,
    stack: DescribedStack,
    pub events: KnownEvents<'a, Aws>,
    /// Events from before this time are an earlier operation's.
    pub since: Option<Time>,
    /// What the last look showed.
    pub examination: Examination,
    next_doom_check: Instant,
    /// The resource that the last check found doomed, for as long as the operation waits for it.
    doomed: Option<Resource>,
    announced_dooms: Vec<Resource>,
    is_cancel_settled: bool,
}

impl<'a> Follower<'a> {
    pub fn new(inquiry: &'a Inquiry, stack: DescribedStack) -> Self {
        let aws = &inquiry.session.aws;
        Self {
            inquiry,
            events: KnownEvents::new(aws),
            since: stack.state.began.map(|began| began - MAX_CLOCK_SKEW),
            examination: Examination::of(Stack::Described(stack.clone()), Tree::default(), aws.now()),
            stack,
            next_doom_check: Instant::now(),
            doomed: None,
            announced_dooms: Vec::new(),
            is_cancel_settled: false,
        }
    }

    pub fn id(&self) -> &StackId {
        &self.stack.id
    }

    /// Reads what has happened since the last look. The stack is described again only if its events disagree with its
    /// last description, or could not be read.
    pub async fn look(&mut self) -> Result<()> {
        let session = &self.inquiry.session;
        let stack = Stack::Described(self.stack.clone());
        let mut examination = Examination::saved(&self.events, stack, READ_LIMITS, session.aws.now()).await;
        let gaps = &examination.diagnosis.gaps;
        if !gaps.is_empty() {
            self.stack = session.reread(&self.stack.id).await?;
            // A throttled read shows less than the last look did, so that one stands unless the status has changed.
            let was_throttled = gaps.iter().any(|gap| matches!(gap, Gap::Unreadable { is_transient: true, .. }));
            if was_throttled && self.stack.state.status == self.examination.stack.status() {
                return Ok(());
            }
            examination = Examination::of(Stack::Described(self.stack.clone()), examination.tree, session.aws.now());
        }
        self.examination = examination;
        let waiting_on = self.examination.diagnosis.waiting_on();
        self.doomed.take_if(|doomed| !waiting_on.iter().any(|resource| resource.is_same_wait(doomed)));
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        let (reached, now) = (&self.examination.diagnosis.reached, self.inquiry.session.aws.now());
        let has_just_failed = reached.as_ref().is_some_and(|reached| now - reached.time < ROLLBACK_STARTS_WITHIN);
        !(self.stack.state.status.is_running() || (self.stack.may_roll_back_by_itself() && has_just_failed))
    }

    pub fn doomed(&self) -> Option<&Resource> {
        self.doomed.as_ref()
    }

    /// Looks for doom, if it is time to. Returns the report about a doom that has not been announced yet.
    pub async fn check_for_doom(&mut self) -> Option<Vec<Block>> {
        if Instant::now() < self.next_doom_check || self.examination.diagnosis.waiting_on().is_empty() {
            return None;
        }
        let session = &self.inquiry.session;
        session.look_for_doom(&mut self.examination).await;
        self.next_doom_check = Instant::now() + DOOM_CHECK_EVERY;
        self.doomed = self.examination.diagnosis.doomed().map(|(resource, _)| resource.clone());
        let doomed = self.doomed.as_ref()?;
        if self.announced_dooms.iter().any(|announced| announced.is_same_wait(doomed)) {
            return None;
        }
        self.announced_dooms.push(doomed.clone());

        session.gather_evidence(&mut self.examination).await;
        if self.stack.state.status == Status::UpdateInProgress {
            let (with_evidence, _) = self.examination.diagnosis.doomed()?;
            self.inquiry.doomed.borrow_mut().insert(self.stack.id.clone(), with_evidence.clone());
        }
        let assessment = self.examination.assess(Caller::CommandLine, &session.policy, None);
        let mut report = writer(&self.examination, &session.policy).report(&assessment);
        // The function's decision never to interrupt an operation would read oddly beside the offer of a cancel.
        report.decision = ReportedDecision::none();
        Some([overview::heading(&report)].into_iter().chain(report.layout(Detail::FULL)).collect())
    }

    /// True for a doomed update of a root stack that belongs to no other service, until it is cancelled or spared.
    pub fn can_cancel(&self) -> bool {
        let is_ours_to_change = self.stack.root.is_none() && owner_of(&self.stack.id).is_none();
        self.doomed.is_some()
            && Move::Cancel.is_offered_for(&self.stack)
            && is_ours_to_change
            && !self.is_cancel_settled
    }

    /// Records that the user wants the update to go on.
    pub fn spare(&mut self) {
        self.is_cancel_settled = true;
    }

    /// Cancels the doomed update, and returns a sentence that says what came of that. After a transient error,
    /// `can_cancel` stays true.
    pub async fn cancel(&mut self) -> String {
        let id = self.stack.id.clone();
        match self.cancel_if_unchanged().await {
            Ok(true) => format!("Cancelled the update of {id}. CloudFormation now rolls it back."),
            Ok(false) => format!("{id} has moved on, so it was not cancelled."),
            Err(error) => {
                self.is_cancel_settled = !is_transient(&error);
                format!("The update of {id} could not be cancelled: {}", Masked::error(&error))
            }
        }
    }

    async fn cancel_if_unchanged(&mut self) -> Result<bool> {
        let session = &self.inquiry.session;
        let latest = session.reread(&self.stack.id).await?;
        if latest.state.has_changed_from(&self.stack.state) {
            // The operation that is running now may be another one, whose doom has to be seen afresh.
            (self.stack, self.doomed) = (latest, None);
            return Ok(false);
        }
        Operator(&session.aws).make(Move::Cancel, &latest, &BTreeSet::new(), None).await?;
        self.is_cancel_settled = true;
        Ok(true)
    }
}

pub fn is_transient(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(CallError::is_transient)
}
