//! What to do about a stack: one pure function of what is known, for the function and the command line alike.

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
pub use memory::{Held, Memory, NotYet, SKEW, Seen};
pub use moves::Move;
pub use pause::Pause;
pub use policy::{LogDetail, MAX_ATTEMPTS, Mode, Owner, Policy, minutes, owner_of, owner_of_stack_set, remediation};
use readiness::BlockerState;
pub use reread::{Reread, back_off};
pub use severity::Severity;
pub use situation::{OLD, ROLLBACK_STARTS_WITHIN, Situation, is_evidently_fine, is_too_young_to_hang};
pub use watch::{Fix, Watch};
pub use way_out::{Need, Refusal, WayOut};

use crate::diagnosis::{Diagnosis, Failure};
use crate::model::{Stack, StackId, Status, Time};
use crate::services::{Probe, Readiness};

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub stack: &'a Stack,
    pub diagnosis: &'a Diagnosis,
    /// The answers of the probes that have been asked.
    pub probes: &'a BTreeMap<Probe, Readiness>,
    /// What CloudFormation answered, once the attempt that these same facts called for has been made.
    pub answer: Option<&'a Answer>,
    /// `None` if they could not be read.
    pub pauses: Option<&'a [Pause]>,
    pub caller: Caller<'a>,
    pub policy: &'a Policy,
    pub now: Time,
}

impl Inputs<'_> {
    /// The pause that is in force now.
    fn pause(&self) -> Option<&Pause> {
        self.pause_beyond(self.now)
    }

    /// A pause that has ended counts too, because a short one can fall between two looks at the stack.
    fn was_paused_since(&self, failed: Time) -> bool {
        self.pause_beyond(self.now.min(failed + memory::SKEW)).is_some()
    }

    /// Continuing the root rolls back its nested stacks, so a pause of one of those holds it too.
    fn pause_beyond(&self, time: Time) -> Option<&Pause> {
        let names: Vec<&str> = [self.stack.id()].into_iter().chain(&self.diagnosis.nested).map(StackId::name).collect();
        pause::pause_on(self.pauses?, &names, time)
    }

    /// Its description and its events both show that it accepts a deployment, or is deleted.
    fn is_resolved(&self) -> bool {
        self.stack.described().is_some()
            && !self.stack.status().refuses_deployment()
            && self.diagnosis.reached.is_some()
    }
}

#[derive(Clone, Copy)]
pub enum Caller<'a> {
    Function {
        memory: &'a Memory,
        /// True if the alert about the hold in `memory` has reached a person, and is not just queued for a digest.
        has_announced_hold: bool,
    },
    FunctionWithoutLedger,
    /// It cannot look again later, so nothing is put off.
    CommandLine,
}

/// A finished plan. Whoever carries it out changes nothing in it.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub incident: IncidentId,
    pub situation: Situation,
    pub attempts: Attempts,
    /// Ask these and assess again, as their answers could change the decision.
    pub probes_wanted: Vec<Probe>,
    /// Continue the rollback with this token once `memory` is recorded, and assess again with the answer.
    pub continue_with: Option<String>,
    pub way_out: Option<WayOut>,
    /// For a failed update rollback: what each blocker needs, in their order.
    pub needs: Vec<Need>,
    /// Set while a person's fix is being watched for.
    pub watch: Option<Watch>,
    /// Whether the chat alert may offer to continue it.
    pub has_buttons: bool,
    pub pause: Option<Pause>,
    /// Whether whatever incident it had is over.
    pub is_resolved: bool,
    pub is_quiet: bool,
    pub alert: Option<Alert>,
    /// What the ledger should remember from now on.
    pub memory: Memory,
    pub look_again: Option<Time>,
    /// Set when nothing is done or said, because part of the incident may yet be read.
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
        needs: Vec::new(),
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
    if reread::must_come_first(inputs, &assessment.memory) {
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
    let next_watch = assessment.held().filter(|_| assessment.watch.is_some()).map(|held| Watch::look_again(held, now));
    assessment.look_again = match assessment.situation {
        Situation::Healthy => None,
        Situation::Running { look_again, .. } => Some(look_again),
        Situation::Failed(Decision::Wait { until, .. }) => Some(until),
        Situation::Failed(Decision::Continue { .. } | Decision::AwaitSettling { .. }) => Some(now),
        // Once the rest can be read, people get what the report lacked.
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

    /// The hold that applies to the stack as it is now.
    pub fn held(&self) -> Option<&Held> {
        let is_held = matches!(self.situation, Situation::Failed(Decision::Hold(_))) && self.postponed.is_none();
        if is_held { self.memory.held.as_ref() } else { None }
    }

    pub fn refusal(&self) -> Option<Refusal> {
        self.held()?.refusal.as_ref().map(Refusal::of)
    }

    /// Whether a blocker is a service that wants tasks and runs none.
    pub fn is_outage(&self) -> bool {
        self.needs.contains(&Need::Reviving)
    }

    /// Whether a blocker can never go back, so that a plain continue would fail again.
    pub fn needs_a_skip(&self) -> bool {
        self.needs.iter().any(|need| matches!(need, Need::Skip(_)))
    }

    /// What a skip should name: what can never go back or, as a last resort, all that a retry will not cure.
    pub fn to_skip(&self, diagnosis: &Diagnosis) -> BTreeSet<String> {
        let blockers = diagnosis.blockers.iter().zip(&self.needs);
        Move::Skip.names(blockers.filter(|(_, need)| !matches!(need, Need::Retry(_))).map(|(blocker, _)| blocker))
    }

    fn prepare(&mut self, decision: Decision, inputs: &Inputs) {
        let was_held = self.memory.hold_on(inputs.stack, inputs.diagnosis).is_some();
        match decision {
            Decision::Hold(hold) => self.hand_over(hold, was_held, inputs),
            Decision::Continue { attempt } => self.attempt(attempt, inputs),
            Decision::AwaitSettling { .. } | Decision::Wait { .. } => {}
        }
        self.needs = way_out::needs(self, inputs);
        if self.is_outage() {
            self.memory.note_outage(inputs.now);
        }
        // No answer could change a hold that stands.
        if !was_held || self.watch.is_some() {
            self.probes_wanted = readiness::unasked(inputs);
        }
    }

    fn hand_over(&mut self, hold: Hold, was_held: bool, inputs: &Inputs) {
        if !was_held {
            let watched_until = watch::begins(inputs, &self.memory, self.attempts);
            self.memory.hand_over(hold, watched_until, inputs);
        }
        self.watch = self.memory.held.as_ref().and_then(|held| Watch::of(held, inputs, &self.memory, self.attempts));
        if self.watch.is_none() {
            self.memory.stop_watching(inputs.now);
        }
    }

    /// A button invites a click with no thought, so it shows only where a continue cannot lock the stack.
    fn may_have_buttons(&self, inputs: &Inputs) -> bool {
        let is_whole = inputs.diagnosis.gaps.is_empty();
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
            && is_whole
            && !inputs.diagnosis.blockers.iter().any(is_unsettled)
            && inputs.stack.role().is_some()
            && inputs.stack.nested_in().is_none()
            && owner_of(inputs.stack.id()).is_none()
    }

    /// An attempt is noted only if its call may have taken effect, or a person's continue could pass for it.
    fn attempt(&mut self, number: usize, inputs: &Inputs) {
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
            Some(Answer::Refused(words)) => {
                self.memory.note_refusal(words.clone(), inputs);
                self.situation = Situation::Failed(Decision::Hold(Hold::CallRefused));
            }
        }
    }
}
