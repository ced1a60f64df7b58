//! A stack that has failed, hangs, or has just become healthy again.

use std::time::Duration;

use super::nested::if_stuck_by_itself;
use super::{Details, Observation, SubjectState, past_failure, read_pauses};
use crate::alerts::{Condition, PastFailure, needs_resolved_or_ok};
use crate::assess::{Assessment, Caller, Memory};
use crate::engine::ledger::Case;
use crate::engine::run::RESERVE_FOR_ALERT;
use crate::engine::{EVIDENCE_BUDGET, Examination, Run, attach_doom, attach_evidence, describe};
use crate::model::{AnnouncedStack, DescribedStack, Gap, ListedStack, Stack, StackId, Status, Time};
use crate::ports::{CallError, CallResult, ErrorKind, Events, Evidence, Ports, Stacks, with_timeout};
use crate::report::{Report, Voice, Writer};

/// How long the signs of doom may take to read. An ECS service needs three calls, one after another.
const DOOM_BUDGET: Duration = Duration::from_secs(6);

/// A stack, and what prompted the look at it. An event's or a listing's status is used only if `DescribeStacks` fails.
#[derive(Clone, Debug)]
pub enum StackSubject {
    Event(AnnouncedStack),
    Listed(ListedStack),
    /// It has a case, and its region's listing does not show it as broken.
    Unlisted(StackId),
    /// It has a case, and its region could not be listed or is not swept.
    Remembered(StackId),
}

/// A stack that has an incident, and what is to be done about it.
pub struct FailedStack {
    pub examination: Examination,
    pub assessment: Assessment,
    /// What the case remembered before this look.
    pub earlier_memory: Memory,
    past_failure: Option<PastFailure>,
}

enum StackRead {
    Incident(Box<Examination>),
    /// `None` means that CloudFormation knows no such stack.
    HealthyOrDeleted(Option<Box<DescribedStack>>),
    /// The `Ignore` setting names it, or it is nested and its failure is part of its root's incident.
    NotOurs,
    Failed(CallError),
}

impl StackSubject {
    pub fn id(&self) -> &StackId {
        match self {
            Self::Event(AnnouncedStack { id, .. })
            | Self::Listed(ListedStack { id, .. })
            | Self::Unlisted(id)
            | Self::Remembered(id) => id,
        }
    }

    pub(super) async fn needs_a_look(&self, run: &Run<'_>, stacks: &impl Stacks) -> bool {
        let Self::Event(event) = self else { return true };
        if run.policy.ignores(&event.id) {
            return false;
        }
        if Stack::Announced(event.clone()).has_incident() || past_failure::may_end_a_failure(event) {
            return true;
        }
        // An event need not have a reason, so only a description shows whether an update left a resource behind.
        match with_timeout(run.read_budget(), describe(stacks, &event.id)).await {
            Ok(described) => {
                described.is_some_and(|stack| stack.root.is_none() && Stack::Described(stack).has_incident())
            }
            Err(_) => true,
        }
    }

    pub(super) async fn observe(
        &self,
        run: &Run<'_>,
        ports: &impl Ports,
        case: &Case,
        is_last_round: bool,
    ) -> Observation {
        let mut examination = match self.read(run, ports, case).await {
            StackRead::Incident(examination) => *examination,
            StackRead::HealthyOrDeleted(stack) => return self.observe_healthy(run, ports, case, stack).await,
            StackRead::NotOurs => return Observation::NothingToReport,
            StackRead::Failed(error) => {
                let mut memory = case.memory.clone();
                if let Self::Event(event) = self
                    && !event.status.is_swept()
                    && memory.can_trust_event(event, ports.now())
                {
                    // The event says that the stack is healthy, so its earlier failure must not be reported from memory.
                    memory.note_status(event.status, ports.now());
                }
                return Observation::Unreadable { memory: memory.into(), error };
            }
        };
        let gaps = &examination.diagnosis.gaps;
        if gaps.contains(&Gap::OutOfTime) {
            return Observation::OutOfTime;
        }
        if !is_last_round && gaps.iter().any(|gap| matches!(gap, Gap::Lagging(_))) {
            return Observation::Lagging;
        }
        if run.policy.gathers_evidence {
            let Examination { diagnosis, time, .. } = &mut examination;
            attach_doom(ports, diagnosis, *time, DOOM_BUDGET.min(run.read_budget()), run.policy.log_detail).await;
        }
        let mut memory = case.memory.clone();
        memory.note_audience(&examination.stack, run.policy);
        let opened = examination.diagnosis.opened.as_ref().map(|opened| opened.time);
        let past_failure = match self.closing_event() {
            Some(event) if event.time.is_some_and(|time| Some(time) < opened) => {
                past_failure::before_event(run, ports, event, &memory).await
            }
            _ => past_failure::in_examination(&examination, &memory),
        };
        let past_failure = past_failure.or_else(|| past_failure::if_case_was_lost(self.id(), &memory));
        // The pauses are read as late as possible, so that a new one takes effect within seconds.
        examination.pauses = read_pauses(ports).await;
        let has_announced_hold = case.memory.held.as_ref().is_some_and(|held| case.outbox.has_announced(held));
        let caller = Caller::Function { memory: &case.memory, has_announced_hold };
        let assessment = examination.probe_and_assess(ports, caller, run.policy).await;
        let failed = FailedStack { examination, assessment, earlier_memory: case.memory.clone(), past_failure };
        Observation::Found(Box::new(Box::new(failed).into_state()))
    }

    /// Returns the root stack, as far as it is known without a description.
    fn root(&self, memory: &Memory) -> StackId {
        let listed_root = if let Self::Listed(listed) = self { listed.root.as_ref() } else { None };
        listed_root.or(memory.root.as_ref()).unwrap_or(self.id()).clone()
    }

    /// Returns the event that caused this look, if the stack may have had a failed rollback just before it.
    fn closing_event(&self) -> Option<&AnnouncedStack> {
        match self {
            Self::Event(event) if past_failure::may_end_a_failure(event) => Some(event),
            _ => None,
        }
    }

    async fn read(&self, run: &Run<'_>, ports: &impl Ports, case: &Case) -> StackRead {
        let is_ignored = run.policy.ignores(&self.root(&case.memory));
        // An incident that was opened before the stack came to be ignored is still closed.
        if is_ignored && !case.outbox.is_open() {
            return StackRead::NotOurs;
        }
        let mut described = match with_timeout(run.read_budget(), describe(ports, self.id())).await {
            Ok(Some(described)) => described,
            Ok(None) => return StackRead::HealthyOrDeleted(None),
            Err(error) => {
                return match self.without_description(&case.memory, ports.now()) {
                    Some(stack) if !is_ignored => {
                        StackRead::Incident(Box::new(Examination::unread(stack, error, ports.now())))
                    }
                    _ => StackRead::Failed(error),
                };
            }
        };
        let is_ignored = run.policy.ignores(described.root.as_ref().unwrap_or(&described.id));
        let is_broken = described.state.status.refuses_deployment();
        let has_incident = match described.root {
            None if !is_ignored => Stack::Described(described.clone()).has_incident(),
            // A nested or ignored stack counts as healthy whenever it accepts deployments, even after a rollback.
            _ => is_broken,
        };
        if !has_incident {
            return StackRead::HealthyOrDeleted(Some(Box::new(described)));
        }
        if is_ignored {
            return StackRead::NotOurs;
        }
        if described.root.is_some() {
            match with_timeout(run.read_budget(), if_stuck_by_itself(ports, &described)).await {
                Ok(Some(stuck)) => described = stuck,
                Ok(None) => return StackRead::NotOurs,
                Err(error) => return StackRead::Failed(error),
            }
        }
        if let Self::Listed(listed) = self {
            // If the description showed less than the listing, every later listing would look like a change.
            described.state.fill_in_from(&listed.state);
        }
        StackRead::Incident(Box::new(Examination::live(ports, Stack::Described(described), run.reading()).await))
    }

    /// Returns the stack only if there is evidence that it is broken now. A guess could page about a healthy stack.
    fn without_description(&self, memory: &Memory, now: Time) -> Option<Stack> {
        let stack = match self {
            Self::Event(event) if memory.can_trust_event(event, now) => Stack::Announced(event.clone()),
            Self::Event(_) | Self::Unlisted(_) => return None,
            Self::Listed(listed) => Stack::Listed(listed.clone()),
            Self::Remembered(id) => {
                // People already know of a state that was read in full, and the stack may have left it since.
                let status = memory.seen.as_ref().filter(|seen| !seen.was_fully_read)?.state.status;
                Stack::Announced(AnnouncedStack { id: id.clone(), status, reason: None, time: None })
            }
        };
        stack.has_incident().then_some(stack)
    }

    async fn observe_healthy(
        &self,
        run: &Run<'_>,
        ports: &impl Ports,
        case: &Case,
        described: Option<Box<DescribedStack>>,
    ) -> Observation {
        let mut memory = case.memory.clone();
        let mut with_team = memory.clone();
        if let Some(stack) = &described {
            with_team.team = run.policy.team_of(&stack.tags);
        }
        // A nested stack's failures are nearly all its root's, and were never paged under its own name.
        let is_watched_root =
            described.as_ref().is_some_and(|stack| stack.root.is_none() && !run.policy.ignores(&stack.id));
        let past_failure = match self.closing_event() {
            Some(event) if is_watched_root => past_failure::before_event(run, ports, event, &with_team).await,
            _ => None,
        };
        let past_failure = past_failure.or_else(|| past_failure::if_case_was_lost(self.id(), &with_team));
        if past_failure.is_none() && !needs_resolved_or_ok(&case.outbox, &run.destinations(ports), ports.now()) {
            return Observation::NothingToReport;
        }
        let status = described.as_ref().map_or(Status::DeleteComplete, |stack| stack.state.status);
        let stack = match confirm_healthy(run, ports, self.id(), described).await {
            Ok(stack) => stack,
            Err(error) => {
                memory.note_status(status, ports.now());
                return Observation::Unreadable { memory: memory.into(), error };
            }
        };
        memory.note_no_incident();
        Observation::Found(Box::new(SubjectState {
            root: stack.root_id().clone(),
            pauses: read_pauses(ports).await.unwrap_or_default(),
            condition: Condition { is_resolved: true, past_failure, ..Condition::default() },
            memory,
            look_again: None,
            details: Details::Healthy(Box::new(stack)),
        }))
    }
}

/// One wrong description must not clear a page, so the stack's events have to agree with it.
async fn confirm_healthy(
    run: &Run<'_>,
    events: &impl Events,
    id: &StackId,
    described: Option<Box<DescribedStack>>,
) -> CallResult<Stack> {
    let newest = with_timeout(run.read_budget(), events.events(id, None)).await;
    let status_in_events = newest.map(|page| page.items.iter().find_map(|event| event.stack_status));
    match (described, status_in_events) {
        (Some(stack), Ok(Some(status))) if !status.refuses_deployment() => Ok(Stack::Described(*stack)),
        (None, Err(error)) if error.is_about_a_missing_stack() => {
            let status = Status::DeleteComplete;
            Ok(Stack::Announced(AnnouncedStack { id: id.clone(), status, reason: None, time: None }))
        }
        (_, Err(error)) => Err(error),
        (_, Ok(_)) => Err(CallError::new(ErrorKind::Unanswered, "its events do not show that its incident is over")),
    }
}

impl FailedStack {
    pub fn into_state(self: Box<Self>) -> SubjectState {
        let Self { examination, assessment, past_failure, .. } = &*self;
        SubjectState {
            root: assessment.memory.root.as_ref().unwrap_or(examination.stack.id()).clone(),
            pauses: examination.pauses.clone().unwrap_or_default(),
            condition: Condition {
                alert: assessment.alert.clone(),
                is_resolved: assessment.is_resolved,
                is_broken: examination.stack.status().refuses_deployment(),
                past_failure: past_failure.clone(),
            },
            memory: assessment.memory.clone(),
            look_again: assessment.look_again,
            details: Details::Failed(self),
        }
    }

    pub(super) async fn report(&mut self, run: &Run<'_>, evidence: &impl Evidence, with_evidence: bool) -> Report {
        let Examination { stack, diagnosis, time, .. } = &mut self.examination;
        if with_evidence && run.policy.gathers_evidence {
            let budget = EVIDENCE_BUDGET.min(run.budget(RESERVE_FOR_ALERT / 2));
            attach_evidence(evidence, stack, diagnosis, *time, budget, run.policy.log_detail).await;
        }
        Writer { stack, diagnosis, policy: run.policy, voice: Voice::Did, now: *time }.report(&self.assessment)
    }
}
