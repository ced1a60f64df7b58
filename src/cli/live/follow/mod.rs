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
use crate::diagnosis::{Diagnosis, Resource};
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
    /// The id of the event that began the operation that was running at the first look.
    opening_event: Option<String>,
    /// What the last look showed.
    pub examination: Examination,
    next_doom_check: Instant,
    /// The resource that the last check found doomed, for as long as the operation waits for it.
    doomed: Option<Resource>,
    announced_dooms: Vec<Resource>,
    has_announced_refusal: bool,
    is_cancel_decided: bool,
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
            opening_event: None,
            next_doom_check: Instant::now(),
            doomed: None,
            announced_dooms: Vec::new(),
            has_announced_refusal: false,
            is_cancel_decided: false,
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
        self.note_operation();
        self.forget_ended_doom();
        Ok(())
    }

    fn note_operation(&mut self) {
        // Events that lag can still end with the previous operation.
        let Diagnosis { opened: Some(opened), reached: Some(_), .. } = &self.examination.diagnosis else { return };
        // A description can give the time of a create's rollback, and not that of the create.
        self.since = self.since.map(|since| since.min(opened.time));
        if self.opening_event.get_or_insert_with(|| opened.id.clone()) != &opened.id {
            // Another operation has begun since the last look. It may be someone else's, so it is only watched.
            self.is_cancel_decided = true;
        }
    }

    fn forget_ended_doom(&mut self) {
        let diagnosis = &self.examination.diagnosis;
        let has_ended = |doomed: &Resource| !diagnosis.waiting_on().iter().any(|it| it.is_same_wait(doomed));
        self.doomed.take_if(|doomed| has_ended(doomed));
        // If the update has got past the resource, a later cancel must not be blamed on it.
        if self.stack.state.status == Status::UpdateInProgress && diagnosis.gaps.is_empty() {
            self.inquiry.doomed.borrow_mut().retain(|id, doomed| *id != self.stack.id || !has_ended(doomed));
        }
    }

    pub fn is_over(&self) -> bool {
        let (reached, now) = (&self.examination.diagnosis.reached, self.inquiry.session.aws.now());
        let has_just_failed = reached.as_ref().is_some_and(|reached| now - reached.time < ROLLBACK_STARTS_WITHIN);
        !(self.stack.state.status.is_running() || (self.stack.may_roll_back_by_itself() && has_just_failed))
    }

    pub fn doomed(&self) -> Option<&Resource> {
        self.doomed.as_ref()
    }

    /// Looks for doom, if it is time to. Returns what is to be announced: the report about a new doom or, once, that
    /// a look-up was refused.
    pub async fn check_for_doom(&mut self) -> Option<Vec<Block>> {
        if Instant::now() < self.next_doom_check || self.examination.diagnosis.waiting_on().is_empty() {
            return None;
        }
        let session = &self.inquiry.session;
        session.look_for_doom(&mut self.examination).await;
        self.next_doom_check = Instant::now() + DOOM_CHECK_EVERY;
        self.doomed = self.examination.diagnosis.doomed().map(|(resource, _)| resource.clone());
        let Some(doomed) = &self.doomed else {
            let refusal = self.examination.diagnosis.wait.as_ref()?.doom_check_refusal.clone()?;
            let is_news = !std::mem::replace(&mut self.has_announced_refusal, true);
            return is_news.then(|| vec![Block::Paragraph(refusal)]);
        };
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

    /// True for a doomed update of a root stack that belongs to no other service, until it is cancelled or declined.
    pub fn can_cancel(&self) -> bool {
        let is_ours_to_change = self.stack.root.is_none() && owner_of(&self.stack.id).is_none();
        self.doomed.is_some()
            && Move::Cancel.is_offered_for(&self.stack)
            && is_ours_to_change
            && !self.is_cancel_decided
    }

    /// Records that the user wants the update to go on.
    pub fn decline_cancel(&mut self) {
        self.is_cancel_decided = true;
    }

    /// Cancels the doomed update, and returns a sentence that says what came of that. After a transient error,
    /// `can_cancel` stays true.
    pub async fn cancel(&mut self) -> String {
        let id = self.stack.id.clone();
        match self.cancel_if_unchanged().await {
            Ok(true) => format!("Cancelled the update of {id}. CloudFormation now rolls it back."),
            Ok(false) => format!("{id} has moved on, so it was not cancelled."),
            Err(error) => {
                self.is_cancel_decided = !is_transient(&error);
                format!("The update of {id} could not be cancelled: {}", Masked::error(&error))
            }
        }
    }

    async fn cancel_if_unchanged(&mut self) -> Result<bool> {
        let session = &self.inquiry.session;
        let latest = session.reread(&self.stack.id).await?;
        if latest.state.has_changed_from(&self.stack.state) {
            self.stack = latest;
            self.is_cancel_decided = true;
            return Ok(false);
        }
        Operator(&session.aws).make(Move::Cancel, &latest, &BTreeSet::new(), None).await?;
        self.is_cancel_decided = true;
        Ok(true)
    }
}

pub fn is_transient(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(CallError::is_transient)
}
