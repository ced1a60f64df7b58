//! What to do about a stack: one pure function of what is known, for the function and the command line alike.

mod attempts;
mod decision;
mod hold;
mod memory;
mod notice;
mod policy;
mod reread;
mod situation;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use attempts::{Answer, Attempt, Attempts};
pub use decision::{Action, Decision};
pub use hold::Hold;
pub use memory::{Held, Memory, Seen};
pub use notice::{Kind, Notice};
pub use policy::{MAX_ATTEMPTS, Mode, Policy, minutes, remediation};
pub use reread::{Reread, back_off};
pub use situation::{OLD, Situation, is_evidently_fine, is_too_young_to_hang};

use crate::diagnosis::Diagnosis;
use crate::model::{Stack, Time};
use crate::services::{Readiness, Target};

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub stack: &'a Stack,
    pub diagnosis: &'a Diagnosis,
    /// What each blocker's own service answered, for those that were asked.
    pub probes: &'a BTreeMap<Target, Readiness>,
    /// What CloudFormation answered, once the attempt that these same facts called for has been made.
    pub answer: Option<&'a Answer>,
    pub caller: Caller<'a>,
    pub policy: &'a Policy,
    pub now: Time,
}

#[derive(Clone, Copy)]
pub enum Caller<'a> {
    /// With what the ledger remembers of the stack.
    Function(&'a Memory),
    FunctionWithoutLedger,
    /// It cannot look again later, so nothing is put off.
    CommandLine,
}

/// A finished plan. Whoever carries it out changes nothing in it.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub situation: Situation,
    pub attempts: Attempts,
    /// Ask these and assess again, as their answers could change the decision.
    pub probes_wanted: Vec<Target>,
    /// Continue the rollback with this token once `memory` is recorded, and assess again with the answer.
    pub continue_with: Option<String>,
    pub notice: Option<Notice>,
    /// What the ledger should remember from now on.
    pub memory: Memory,
    pub look_again: Option<Time>,
    /// Set when nothing is done or said, because part of the incident may yet be read.
    pub put_off: Option<Reread>,
}

pub fn assess(facts: &Facts) -> Assessment {
    let &Facts { stack, diagnosis, caller, now, .. } = facts;
    let mut memory = match caller {
        Caller::Function(memory) => memory.clone(),
        Caller::FunctionWithoutLedger | Caller::CommandLine => Memory::default(),
    };
    memory.observe(stack, diagnosis, now);
    let attempts = match caller {
        Caller::Function(_) | Caller::CommandLine => Attempts::count(&diagnosis.continues, &memory.attempts),
        Caller::FunctionWithoutLedger => Attempts::count_without_ledger(&diagnosis.continues),
    };
    let situation = Situation::of(facts, &memory, attempts);
    let mut assessment = Assessment {
        situation,
        attempts,
        probes_wanted: Vec::new(),
        continue_with: None,
        notice: None,
        memory,
        look_again: None,
        put_off: None,
    };
    let reread = Reread::of(facts, &assessment.memory);
    if reread::must_come_first(facts, &assessment.memory) {
        return Assessment { look_again: reread.map(|reread| reread.at), put_off: reread, ..assessment };
    }
    if let Situation::Failed(decision) = situation {
        assessment.prepare(decision, facts);
    }
    assessment.notice = assessment.notice_for(facts);
    assessment.look_again = match assessment.situation {
        Situation::Healthy => None,
        Situation::Running { look_again, .. } => Some(look_again),
        Situation::Failed(Decision::Wait { until, .. }) => Some(until),
        Situation::Failed(Decision::Continue { .. } | Decision::AwaitSettling { .. }) => Some(now),
        // Once the rest can be read, people get what the report lacked.
        Situation::Failed(Decision::Hold(_)) | Situation::Stuck { .. } | Situation::Recovered => {
            reread.map(|reread| reread.at)
        }
    };
    assessment
}

impl Assessment {
    pub fn action(&self) -> Action {
        match self.situation {
            _ if self.put_off.is_some() => Action::None,
            Situation::Failed(decision) => decision.action(),
            Situation::Stuck { .. } => Action::Alert,
            Situation::Healthy | Situation::Running { .. } | Situation::Recovered => Action::None,
        }
    }

    /// The hold that applies to the stack as it is now.
    pub fn held(&self) -> Option<&Held> {
        let is_held = matches!(self.situation, Situation::Failed(Decision::Hold(_))) && self.put_off.is_none();
        if is_held { self.memory.held.as_ref() } else { None }
    }

    fn prepare(&mut self, decision: Decision, facts: &Facts) {
        match decision {
            Decision::Hold(hold) => self.memory.hand_over(hold, None, facts),
            Decision::Continue { attempt } => self.attempt(attempt, facts),
            Decision::AwaitSettling { .. } => self.probes_wanted = decision::unasked(facts),
            Decision::Wait { .. } => {}
        }
    }

    /// An attempt is noted only if its call may have taken effect, or a person's continue could pass for it.
    fn attempt(&mut self, number: usize, facts: &Facts) {
        let (Stack::Described(_), Some(failure)) = (facts.stack, &facts.diagnosis.reached) else { return };
        let now = facts.now;
        let note = Attempt { answers: failure.id.clone(), at: now };
        let try_again = Situation::Failed(Decision::Wait { attempt: number, until: now });
        match facts.answer {
            None => {
                self.continue_with = Some(note.token());
                self.memory.note_attempt(note);
            }
            Some(Answer::Started) => {
                self.memory.note_attempt(note);
                self.memory.note_rollback_running(now);
            }
            Some(Answer::Unknown) => {
                self.memory.note_attempt(note);
                self.situation = try_again;
            }
            Some(Answer::Throttled) => self.situation = try_again,
            // Someone else continued or deleted the stack first. Send nothing: the next run reports it.
            Some(Answer::StatusChanged) => self.situation = Situation::Running { look_again: now, our_attempt: None },
            Some(Answer::Refused(words)) => {
                self.memory.hand_over(Hold::CallRefused, Some(words.clone()), facts);
                self.situation = Situation::Failed(Decision::Hold(Hold::CallRefused));
            }
        }
    }

    /// A hold is told once for each failed state, and the rest once for each incident.
    fn notice_for(&self, facts: &Facts) -> Option<Notice> {
        let &Facts { stack, diagnosis, now, .. } = facts;
        let (kind, since) = match self.situation {
            Situation::Healthy | Situation::Running { our_attempt: None, .. } => return None,
            Situation::Failed(Decision::Hold(_)) => (Kind::NeedsHuman, diagnosis.since(stack)),
            Situation::Failed(_) | Situation::Running { .. } => (Kind::Recovering, None),
            Situation::Stuck { since } => (Kind::Stuck, Some(since)),
            Situation::Recovered => (Kind::Recovered, None),
        };
        let key = match (self.held(), &diagnosis.opened) {
            (Some(held), _) => held.event.clone().unwrap_or_else(|| held.at.to_rfc3339()),
            (None, Some(opened)) => opened.id.clone(),
            (None, None) => stack.state().began.map(|began| began.to_rfc3339()).unwrap_or_default(),
        };
        let is_critical = kind == Kind::NeedsHuman && stack.status().is_failed_rollback();
        let is_bare = kind != Kind::Recovering && diagnosis.could_show_more();
        Some(Notice { kind, key, is_bare, is_critical, is_old: since.is_some_and(|since| now - since > OLD) })
    }
}
