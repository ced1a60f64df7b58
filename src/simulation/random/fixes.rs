//! The promises about probes and fixes. They are checked against what the probes were heard to answer.

use super::record::{ONE_RUN, Published};
use super::*;
use crate::report::{Delivery, Topic};
use crate::services::Readiness;
use crate::simulation::Happening;

/// What was heard of one blocker, between its failure and a continue.
struct Heard {
    not_yet: bool,
    /// By a run that was not killed, and did not lose the case to another.
    not_yet_on_record: bool,
    ready_just_now: bool,
}

impl Scenario {
    /// `None` if this fault did not block it.
    fn heard(&self, rest: &Rest, fault: Fault, continued: Time) -> Option<Heard> {
        let probed = self.world.probed(&rest.stack, fault);
        let mut answers = self.times(|happening| match happening {
            Happening::Probed(name, answer) if *name == probed => Some(*answer),
            _ => None,
        });
        answers.retain(|(at, _)| (rest.at..=continued).contains(at));
        let lost = self.times(|happening| {
            matches!(happening, Happening::WriteLost(key) if key.contains(rest.stack.arn())).then_some(())
        });
        let is_recorded =
            |at: Time| !self.luck.is_harsh && !lost.iter().any(|(lost, ())| (at..at + ONE_RUN).contains(lost));
        rest.blockers.contains(&fault.0).then(|| Heard {
            not_yet: answers.iter().any(|(_, answer)| answer.is_not_yet()),
            not_yet_on_record: answers.iter().any(|&(at, answer)| answer.is_not_yet() && is_recorded(at)),
            ready_just_now: answers.iter().any(|&(at, answer)| answer == Readiness::Ready && continued - at < ONE_RUN),
        })
    }

    fn acts_after_a_fix(&self) -> bool {
        self.world.policy.borrow().after_fix == Mode::Act
    }

    pub fn check_probes(&self, rest: &Rest, continued: Time) {
        let id = &rest.stack;
        if let Some(right) = self.heard(rest, DENIED, continued) {
            let was_granted = right.not_yet && right.ready_just_now;
            assert!(was_granted && self.acts_after_a_fix(), "continued {id} after a fix that was not observed");
        }
        if let Some(service) = self.heard(rest, UNSTEADY, continued) {
            assert!(service.ready_just_now, "continued {id} although its service was not shown steady");
        }
        if let Some(database) = self.heard(rest, BUSY, continued) {
            let is_unsettled = database.not_yet_on_record && !database.ready_just_now;
            assert!(!is_unsettled, "spent an attempt on {id}, whose database had not settled");
        }
    }

    /// A failure that was handed to a person is continued only after mail or chat has said that it would be.
    pub fn check_fix_was_announced(&self, rest: &Rest, continued: Time, alerts: &[Published]) {
        let hands_it_over = |alert: &Published| {
            alert.is_about(&rest.stack)
                && alert.at < continued
                && alert.delivery() != Some(Delivery::Unrecorded)
                && alert.json()["since"] == serde_json::json!(rest.at)
        };
        let announces = |sent: &Published| {
            (rest.at..continued).contains(&sent.at)
                && sent.lines().iter().any(|line| line.stack == rest.stack && line.is_watched)
        };
        let was_announced = [Topic::Text, Topic::Chat].iter().any(|&topic| self.published(topic).iter().any(announces));
        assert!(was_announced || !alerts.iter().any(hands_it_over), "continued {} with no warning", rest.stack);
    }

    /// Only this allows a continue after a hand-over, or once the failure is stale.
    pub fn saw_a_fix(&self, rest: &Rest, continued: Time) -> bool {
        let heard = [DENIED, UNSTEADY, BUSY].map(|fault| self.heard(rest, fault, continued));
        self.acts_after_a_fix() && heard.iter().flatten().any(|heard| heard.not_yet && heard.ready_just_now)
    }
}
