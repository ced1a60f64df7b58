//! Decides what to do about a stack. `assess` is a pure function of what is known, and both the Lambda function and the
//! command line use it.

mod alert;
mod attempts;
mod decision;
mod fingerprint;
mod hold;
mod incident;
mod memory;
mod moves;
mod pause;
mod policy;
mod readiness;
mod reread;
mod severity;
mod situation;
#[cfg(test)]
mod tests;
mod watch;
mod way_out;

use std::collections::{BTreeMap, BTreeSet};

pub use alert::{Alert, Kind};
pub use attempts::{Answer, Attempt, Attempts};
pub use decision::{Action, Decision};
pub use hold::Hold;
pub use incident::{IncidentId, TrackedIncident};
pub use memory::{Held, MAX_CLOCK_SKEW, Memory, NotYet, Seen};
pub use moves::Move;
pub use pause::Pause;
pub use policy::{MAX_ATTEMPTS, Mode, Owner, Policy, minutes, owner_of, owner_of_stack_set, remediation};
use readiness::BlockerState;
pub use reread::{Reread, back_off};
pub use severity::Severity;
pub use situation::{OLD_AFTER, ROLLBACK_STARTS_WITHIN, Situation, is_evidently_fine, is_too_young_to_judge};
pub use watch::{Fix, Watch};
pub use way_out::{BlockerNeeds, Need, Refusal, WayOut};

use crate::diagnosis::{Diagnosis, Failure};
use crate::model::{Stack, StackId, Status, Time};
use crate::services::{Probe, Readiness};

/// Everything that an assessment is based on.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub stack: &'a Stack,
    pub diagnosis: &'a Diagnosis,
    /// The answers of the probes that have been asked.
    pub probes: &'a BTreeMap<Probe, Readiness>,
    /// CloudFormation's answer to the attempt that these same inputs called for. It is `None` until that attempt has
    /// been made.
    pub answer: Option<&'a Answer>,
    /// The operator's pauses, or `None` if they could not be read.
    pub pauses: Option<&'a [Pause]>,
    pub caller: Caller<'a>,
    pub policy: &'a Policy,
    pub now: Time,
}

impl Inputs<'_> {
    /// Returns the pause that covers the stack now.
    fn pause(&self) -> Option<&Pause> {
        self.pause_ending_after(self.now)
    }

    /// True if a pause has covered the stack at any time since it failed. A pause that has ended counts, because a
    /// short one can fall between two looks at the stack.
    fn was_paused_since(&self, failed: Time) -> bool {
        self.pause_ending_after(self.now.min(failed + memory::MAX_CLOCK_SKEW)).is_some()
    }

    /// Returns a pause that covers the stack and ends after `time`. A pause of a nested stack counts, because
    /// continuing the root stack rolls back its nested stacks too.
    fn pause_ending_after(&self, time: Time) -> Option<&Pause> {
        let names: Vec<&str> = [self.stack.id()].into_iter().chain(&self.diagnosis.nested).map(StackId::name).collect();
        pause::pause_on(self.pauses?, &names, time)
    }

    /// True if the stack's description and its events both show that it accepts deployments, or is deleted.
    fn is_resolved(&self) -> bool {
        self.stack.described().is_some()
            && !self.stack.status().refuses_deployment()
            && self.diagnosis.reached.is_some()
    }
}

/// Who is asking for the assessment.
#[derive(Clone, Copy)]
pub enum Caller<'a> {
    Function {
        memory: &'a Memory,
        /// True if the alert about the hold in `memory` has reached a person, and is not just queued for a digest.
        has_announced_hold: bool,
    },
    FunctionWithoutLedger,
    /// The command line cannot look again later, so nothing is postponed for it.
    CommandLine,
}

/// A finished plan for one stack. The code that carries it out changes nothing in it.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub incident: IncidentId,
    pub situation: Situation,
    pub attempts: Attempts,
    /// The caller must ask these probes and assess again, because their answers could change the decision.
    pub probes_wanted: Vec<Probe>,
    /// If this is set, the caller must save `memory`, continue the rollback with this token, and assess again with
    /// CloudFormation's answer.
    pub continue_with: Option<String>,
    pub way_out: Option<WayOut>,
    /// What each blocker needs. It is empty unless an update rollback has failed.
    pub needs: BlockerNeeds,
    /// Set while cfn-medic is watching for a person's fix.
    pub watch: Option<Watch>,
    /// True if the chat alert may show buttons that continue the rollback.
    pub has_buttons: bool,
    pub pause: Option<Pause>,
    /// True if the stack accepts deployments or is deleted, so that any incident that it had is over.
    pub is_resolved: bool,
    pub is_quiet: bool,
    pub alert: Option<Alert>,
    /// What the ledger should remember from now on.
    pub memory: Memory,
    pub look_again: Option<Time>,
    /// Set if there is to be no action and no alert yet, because reading again may show more of the incident.
    pub postponed: Option<Reread>,
}

pub fn assess(inputs: &Inputs) -> Assessment {
    let &Inputs { stack, diagnosis, caller, now, .. } = inputs;
    let mut memory = match caller {
        Caller::Function { memory, .. } => memory.clone(),
        Caller::FunctionWithoutLedger | Caller::CommandLine => Memory::default(),
    };
    let incident = TrackedIncident::of(inputs, &memory);
    memory.incident = Some(incident.clone());
    memory.observe(stack, diagnosis, now);
    memory.note_probes(inputs);
    memory.note_audience(stack, inputs.policy);
    let attempts = match caller {
        Caller::Function { .. } | Caller::CommandLine => Attempts::count(&diagnosis.continues, &memory.attempts),
        Caller::FunctionWithoutLedger => Attempts::count_without_ledger(&diagnosis.continues),
    };
    let situation = Situation::of(inputs, &memory, attempts);
    let mut assessment = Assessment {
        incident: incident.id,
        situation,
        attempts,
        probes_wanted: Vec::new(),
        continue_with: None,
        way_out: None,
        needs: BlockerNeeds::default(),
        watch: None,
        has_buttons: false,
        pause: inputs.pause().cloned(),
        is_resolved: false,
        is_quiet: inputs.policy.is_quiet(stack.root_id()),
        alert: None,
        memory,
        look_again: None,
        postponed: None,
    };
    let reread = Reread::of(inputs, &assessment.memory);
    if reread::should_postpone(inputs, &assessment.memory) {
        return Assessment { look_again: reread.map(|reread| reread.at), postponed: reread, ..assessment };
    }
    if let Situation::Failed(decision) = situation {
        assessment.prepare(decision, inputs);
    }
    assessment.memory.was_lost = false;
    assessment.way_out = WayOut::of(&assessment, inputs);
    assessment.has_buttons = assessment.may_have_buttons(inputs);
    assessment.is_resolved = inputs.is_resolved();
    assessment.alert = Alert::of(&assessment, inputs);
    let next_watch = match assessment.held() {
        Some(held) if assessment.watch.is_some() => Some(Watch::look_again(held, now)),
        _ => None,
    };
    assessment.look_again = match assessment.situation {
        Situation::Healthy => None,
        Situation::Running { look_again, .. } => Some(look_again),
        Situation::Failed(Decision::Wait { until, .. }) => Some(until),
        Situation::Failed(Decision::Continue { .. } | Decision::AwaitSettling { .. }) => Some(now),
        // Read a partial incident again, so that people get the full report once that is possible.
        Situation::Failed(Decision::Hold(_)) | Situation::Stuck { .. } | Situation::Recovered => {
            [reread.map(|reread| reread.at), next_watch].into_iter().flatten().min()
        }
    };
    assessment
}

impl Assessment {
    pub fn action(&self) -> Action {
        match self.situation {
            _ if self.postponed.is_some() => Action::None,
            Situation::Failed(decision) => decision.action(),
            Situation::Stuck { .. } => Action::Alert,
            Situation::Healthy | Situation::Running { .. } | Situation::Recovered => Action::None,
        }
    }

    /// Returns the hold that applies to the stack as it is now.
    pub fn held(&self) -> Option<&Held> {
        let is_held = matches!(self.situation, Situation::Failed(Decision::Hold(_))) && self.postponed.is_none();
        if is_held { self.memory.held.as_ref() } else { None }
    }

    pub fn refusal(&self) -> Option<Refusal> {
        self.held()?.refusal.as_ref().map(Refusal::of)
    }

    /// True if a blocker is an ECS service that should have tasks running and has none.
    pub fn is_outage(&self) -> bool {
        self.needs.contains(Need::Restart)
    }

    /// True if a blocker can never be rolled back, so that a continue without a skip would fail again.
    pub fn needs_a_skip(&self) -> bool {
        self.needs.iter().any(|need| matches!(need, Need::Skip(_)))
    }

    /// Returns the names for `--resources-to-skip`. They cover every blocker that needs more than a retry.
    pub fn to_skip(&self, diagnosis: &Diagnosis) -> BTreeSet<String> {
        Move::Skip.names(self.needs.blockers(diagnosis, |need| !matches!(need, Need::Retry(_))))
    }

    /// Fills in what follows from the decision: the hold or the attempt, what each blocker needs, and the probes to
    /// ask.
    fn prepare(&mut self, decision: Decision, inputs: &Inputs) {
        let was_held = self.memory.hold_on(inputs.stack, inputs.diagnosis).is_some();
        match decision {
            Decision::Hold(hold) => self.hand_over(hold, was_held, inputs),
            Decision::Continue { attempt } => self.plan_attempt(attempt, inputs),
            Decision::AwaitSettling { .. } | Decision::Wait { .. } => {}
        }
        self.needs = BlockerNeeds::of(self, inputs);
        if self.is_outage() {
            self.memory.note_outage(inputs.now);
        }
        // No probe's answer can lift an earlier hold, unless cfn-medic is watching for a fix.
        if !was_held || self.watch.is_some() {
            self.probes_wanted = readiness::unasked_probes(inputs);
        }
    }

    fn hand_over(&mut self, hold: Hold, was_held: bool, inputs: &Inputs) {
        if !was_held {
            let watched_until = watch::deadline(inputs, &self.memory, self.attempts);
            self.memory.hand_over(hold, watched_until, inputs);
        }
        self.watch = self.memory.held.as_ref().and_then(|held| Watch::of(held, inputs, &self.memory, self.attempts));
        if self.watch.is_none() {
            self.memory.stop_watching(inputs.now);
        }
    }

    /// People click a button without much thought, so buttons are offered only where a continue cannot lock the stack.
    fn may_have_buttons(&self, inputs: &Inputs) -> bool {
        let is_fully_read = inputs.diagnosis.gaps.is_empty();
        let is_unsettled = |blocker: &Failure| {
            blocker.is_transient() && !BlockerState::of(blocker, inputs, &self.memory).allows_retry()
        };
        inputs.policy.chat_buttons
            && Move::Continue.is_allowed_in(inputs.stack.status())
            && self.held().is_some_and(|held| {
                !matches!(held.hold, Hold::IncompleteHistory | Hold::ServiceUnsteady | Hold::Paused)
            })
            && inputs.pauses.is_some()
            && self.pause.is_none()
            && is_fully_read
            && !inputs.diagnosis.blockers.iter().any(is_unsettled)
            && inputs.stack.role().is_some()
            && inputs.stack.nested_in().is_none()
            && owner_of(inputs.stack.id()).is_none()
    }

    /// Plans an attempt, or records CloudFormation's answer to it. An attempt is remembered only if its call may have
    /// taken effect. Otherwise a person's later continue could be mistaken for it.
    fn plan_attempt(&mut self, number: usize, inputs: &Inputs) {
        let (Stack::Described(_), Some(failure)) = (inputs.stack, &inputs.diagnosis.reached) else { return };
        let now = inputs.now;
        let note = Attempt { answers: failure.id.clone(), at: now };
        let try_again = Situation::Failed(Decision::Wait { attempt: number, until: now });
        match inputs.answer {
            None => {
                self.continue_with = Some(note.token());
                self.memory.note_attempt(note);
            }
            Some(Answer::Started) => {
                self.memory.note_attempt(note);
                self.memory.note_status(Status::UpdateRollbackInProgress, now);
            }
            Some(Answer::Unknown) => {
                self.memory.note_attempt(note);
                self.situation = try_again;
            }
            Some(Answer::Throttled) => self.situation = try_again,
            // Someone else continued or deleted the stack first. Send nothing: the next run reports it.
            Some(Answer::StatusChanged) => self.situation = Situation::Running { look_again: now, our_attempt: None },
            Some(Answer::Refused(message)) => {
                self.memory.note_refusal(message.clone(), inputs);
                self.situation = Situation::Failed(Decision::Hold(Hold::CallRefused));
            }
        }
    }
}
