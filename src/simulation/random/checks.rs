//! Checks the invariants about continues and failed stacks. They are compared with what the scenario did, and never
//! with what the diagnosis concluded.

use serde_json::json;

use super::queries::{ONE_INVOCATION, Published};
use super::*;
use crate::engine::StillUnreadable;
use crate::report::{Delivery, Topic};

impl Scenario {
    fn needs_human_alerts(&self) -> Vec<Published> {
        let mut alerts = self.published(Topic::Json);
        alerts.retain(|alert| alert.attribute("kind") == "needs-human");
        alerts
    }

    /// Checks that every continue was allowed, and returns the number that followed a fix.
    pub fn check_continues(&self) -> usize {
        let (states, alerts) = (self.states.borrow(), self.needs_human_alerts());
        let mut attempts_by_incident = vec![0; self.incidents.get()];
        let mut after_a_fix = 0;
        for (at, id) in self.continued() {
            let state = states.iter().rfind(|state| state.stack == id && state.at <= at).unwrap();
            assert!(state.may_continue, "continued {id} past a lasting blocker, a person or a missing role");
            attempts_by_incident[state.incident] += 1;
            assert!(attempts_by_incident[state.incident] <= 3, "continued {id} more than three times in one incident");
            self.check_probes(state, at);
            if self.saw_a_fix(state, at) {
                after_a_fix += 1;
                self.check_fix_was_announced(state, at, &alerts);
                continue;
            }
            assert!(at - state.at <= TimeDelta::minutes(122), "continued a stale failure");
            let hands_over_to_a_person = |alert: &Published| {
                let report = alert.json();
                let is_partial_about_it = alert.is_partial()
                    && alert.at > state.at + ONE_INVOCATION
                    && report["stack"]["status"] == json!(state.status);
                alert.delivery() != Some(Delivery::Unrecorded)
                    && (is_partial_about_it || report["since"] == json!(state.at))
            };
            let mut earlier = alerts.iter().filter(|alert| alert.is_about(&id) && alert.at < at);
            assert!(!earlier.any(hands_over_to_a_person), "continued {id} after handing it to a person");
        }
        after_a_fix
    }

    /// Checks that each `needs-human` alert is right about who acted, and is not about a state that is long past.
    pub fn check_reports(&self) {
        let (states, continued) = (self.states.borrow(), self.continued());
        for alert in self.needs_human_alerts() {
            let (sent, id, report) = (alert.at, &alert.lines()[0].stack, alert.json());
            let earlier: Vec<&StateAtRest> =
                states.iter().filter(|state| state.stack == *id && state.at <= sent).collect();
            let position = earlier.iter().rposition(|state| report["stack"]["status"] == json!(state.status)).unwrap();
            let state = earlier[position];
            if report["decision"]["hold"] == "someone-else-acting" {
                assert!(earlier.iter().any(|state| state.person_acted), "took its own attempt on {id} for a person's");
            }
            if report["decision"]["attempts_made"] == 0 {
                let about = earlier.iter().rfind(|state| report["since"] == json!(state.at)).unwrap_or(&state);
                let began = earlier.iter().find(|first| first.incident == about.incident).unwrap().at;
                let was_continued = continued.iter().any(|(at, stack)| stack == id && (began..about.at).contains(at));
                assert!(!was_continued, "said that it changed nothing on {id}, after a continue");
            }
            if alert.is_partial() {
                // If the listing failed too, the ledger's memory is all that the function has.
                let had_no_listing = self.call_failed(sent - ONE_INVOCATION..=sent, "ListStacks");
                let moved_on = earlier.get(position + 1).is_some_and(|next| sent - next.at > TimeDelta::minutes(17));
                assert!(had_no_listing || !moved_on, "raised an alarm about {id}, which had moved on long before");
                self.check_read_was_retried(sent, id, state.status);
            }
        }
    }

    /// Checks that a read that fails for a transient cause is retried for ten minutes before a partial alert is sent.
    /// The ten minutes start again once the stack has been seen in another status.
    fn check_read_was_retried(&self, sent: Time, id: &StackId, reported: Status) {
        let recently = sent - TimeDelta::minutes(9)..sent - ONE_INVOCATION;
        let was_refused = self.read_was_refused(recently.start..=sent);
        if self.conditions.is_harsh || was_refused || self.call_failed(recently.start..=sent, "Publish") {
            return;
        }
        let is_hasty = self.happened(
            recently,
            |happening| matches!(happening, Happening::Described(stack, status) if stack == id && *status != reported),
        );
        assert!(!is_hasty, "gave up on reading {id} too soon");
    }

    /// Checks that an invocation failed only because one of its calls did, or because a stack has been unreadable for
    /// too long. Having to read a stack again later is not an error.
    pub fn check_that_something_failed(&self, happenings_before: usize, error: &anyhow::Error) {
        let happenings = self.world.happenings.borrow();
        let any_failed =
            happenings[happenings_before..].iter().any(|(_, happening)| matches!(happening, Happening::Failed { .. }));
        assert!(any_failed || error.is::<StillUnreadable>(), "failed although every call worked: {error:#}");
    }

    /// Checks that a stack that is left failed has been reported with its cause, on every topic that works.
    pub fn check_alerted(&self, id: &StackId) {
        let states = self.states.borrow();
        let last = states.iter().rfind(|state| state.stack == *id).unwrap();
        assert_eq!(self.world.status(id), Some(last.status), "{id} never came to rest");
        if !last.status.is_swept() {
            return;
        }
        let was_blocked = states.iter().any(|state| state.incident == last.incident && state.status.is_blocked());
        let reports_it = |sent: &Published| {
            let names_it = sent.lines().iter().any(|line| line.stack == *id && line.status == last.status.into());
            let is_final = sent.attribute("kind") != "recovering" && !sent.attribute("cause").is_empty();
            names_it && (is_final || sent.attribute("kind") == "digest")
        };
        for topic in self.working_topics() {
            let is_about_a_healthy_stack = topic.is_read_by_people() && last.status.is_clean_rollback();
            let is_muted = |pause: &PausePeriod| pause.mutes && pause.stack == *id && pause.until > last.at;
            if is_about_a_healthy_stack && self.pauses.borrow().iter().any(is_muted) {
                continue;
            }
            // A clean rollback can be a repeat of an earlier one.
            let since = if is_about_a_healthy_stack && !was_blocked { self.start } else { last.at };
            let was_reported = self.published(topic).iter().any(|sent| sent.at >= since && reports_it(sent));
            assert!(was_reported, "{id} was left in {} and {topic:?} never got the cause", last.status);
        }
    }
}
