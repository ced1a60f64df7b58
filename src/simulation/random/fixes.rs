//! Checks the invariants about probes and fixes. They are compared with the answers that the probes gave.

use super::queries::{ONE_INVOCATION, Published};
use super::*;
use crate::report::{Delivery, Topic};
use crate::services::Readiness;
use crate::simulation::Happening;

/// What the probes answered about one blocker, between its failure and a continue.
struct ProbeAnswers {
    /// True if any probe answered that the blocker was not ready yet.
    not_yet: bool,
    /// True if such an answer was certainly saved: its invocation could not be killed, and did not lose a write of the
    /// stack's ledger item to another.
    not_yet_was_saved: bool,
    /// True if a probe answered `Ready` within one invocation's time before the continue.
    ready_just_now: bool,
}

impl Scenario {
    /// Returns what the probes answered about `fault`, or `None` if it was not one of the blockers.
    fn probe_answers(&self, state: &StateAtRest, fault: Fault, continued: Time) -> Option<ProbeAnswers> {
        let probed = self.world.probe_key(&state.stack, fault);
        let mut answers = self.find_happenings(|happening| match happening {
            Happening::Probed(name, answer) if *name == probed => Some(*answer),
            _ => None,
        });
        answers.retain(|(at, _)| (state.at..=continued).contains(at));
        let lost = self.find_happenings(|happening| {
            matches!(happening, Happening::WriteLost(key) if key.contains(state.stack.arn())).then_some(())
        });
        let is_recorded = |at: Time| {
            !self.conditions.is_harsh && !lost.iter().any(|(lost, ())| (at..at + ONE_INVOCATION).contains(lost))
        };
        state.blockers.contains(&fault.0).then(|| ProbeAnswers {
            not_yet: answers.iter().any(|(_, answer)| answer.is_not_yet()),
            not_yet_was_saved: answers.iter().any(|&(at, answer)| answer.is_not_yet() && is_recorded(at)),
            ready_just_now: answers
                .iter()
                .any(|&(at, answer)| answer == Readiness::Ready && continued - at < ONE_INVOCATION),
        })
    }

    fn acts_after_a_fix(&self) -> bool {
        self.world.policy.borrow().after_fix == Mode::Act
    }

    pub fn check_probes(&self, state: &StateAtRest, continued: Time) {
        let id = &state.stack;
        if let Some(permission) = self.probe_answers(state, DENIED, continued) {
            let was_granted = permission.not_yet && permission.ready_just_now;
            assert!(was_granted && self.acts_after_a_fix(), "continued {id} after a fix that was not observed");
        }
        if let Some(service) = self.probe_answers(state, UNSTEADY, continued) {
            assert!(service.ready_just_now, "continued {id} although its service was not shown steady");
        }
        if let Some(database) = self.probe_answers(state, BUSY, continued) {
            let is_unsettled = database.not_yet_was_saved && !database.ready_just_now;
            assert!(!is_unsettled, "spent an attempt on {id}, whose database had not settled");
        }
    }

    /// Checks that a failure that was handed to a person is continued only after mail or chat has said that it would
    /// be.
    pub fn check_fix_was_announced(&self, state: &StateAtRest, continued: Time, alerts: &[Published]) {
        let hands_over_to_a_person = |alert: &Published| {
            alert.is_about(&state.stack)
                && alert.at < continued
                && alert.delivery() != Some(Delivery::Unrecorded)
                && alert.json()["since"] == serde_json::json!(state.at)
        };
        let announces = |sent: &Published| {
            (state.at..continued).contains(&sent.at)
                && sent.lines().iter().any(|line| line.stack == state.stack && line.is_watched)
        };
        let was_announced = [Topic::Text, Topic::Chat].iter().any(|&topic| self.published(topic).iter().any(announces));
        assert!(
            was_announced || !alerts.iter().any(hands_over_to_a_person),
            "continued {} with no warning",
            state.stack
        );
    }

    /// True if the probes saw a blocker go from not ready to ready, and `AfterFix` is `act`. Nothing else allows a
    /// continue after the failure was handed to a person, or once it is stale.
    pub fn saw_a_fix(&self, state: &StateAtRest, continued: Time) -> bool {
        let answers = [DENIED, UNSTEADY, BUSY].map(|fault| self.probe_answers(state, fault, continued));
        self.acts_after_a_fix() && answers.iter().flatten().any(|blocker| blocker.not_yet && blocker.ready_just_now)
    }
}
