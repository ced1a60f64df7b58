//! The promises about continues and failed stacks. They are checked against what the script did, and never against
//! what the diagnosis concluded.

use serde_json::json;

use super::record::{ONE_RUN, Published};
use super::*;
use crate::engine::StillUnreadable;
use crate::report::{Delivery, Topic};

impl Scenario {
    fn needs_human_alerts(&self) -> Vec<Published> {
        let mut alerts = self.published(Topic::Json);
        alerts.retain(|alert| alert.attribute("kind") == "needs-human");
        alerts
    }

    /// Returns the number of continues that followed a fix.
    pub fn check_continues(&self) -> usize {
        let (rests, alerts) = (self.rests.borrow(), self.needs_human_alerts());
        let mut made = vec![0; self.incidents.get()];
        let mut after_a_fix = 0;
        for (at, id) in self.continued() {
            let rest = rests.iter().rfind(|rest| rest.stack == id && rest.at <= at).unwrap();
            assert!(rest.may_continue, "continued {id} past a lasting blocker, a person or a missing role");
            made[rest.incident] += 1;
            assert!(made[rest.incident] <= 3, "continued {id} more than three times in one incident");
            self.check_probes(rest, at);
            if self.saw_a_fix(rest, at) {
                after_a_fix += 1;
                self.check_fix_was_announced(rest, at, &alerts);
                continue;
            }
            assert!(at - rest.at <= TimeDelta::minutes(122), "continued a stale failure");
            let hands_it_over = |alert: &Published| {
                let report = alert.json();
                let is_partial_about_it = alert.is_partial()
                    && alert.at > rest.at + ONE_RUN
                    && report["stack"]["status"] == json!(rest.status);
                alert.delivery() != Some(Delivery::Unrecorded)
                    && (is_partial_about_it || report["since"] == json!(rest.at))
            };
            let mut earlier = alerts.iter().filter(|alert| alert.is_about(&id) && alert.at < at);
            assert!(!earlier.any(hands_it_over), "continued {id} after handing it to a person");
        }
        after_a_fix
    }

    pub fn check_reports(&self) {
        let (rests, continued) = (self.rests.borrow(), self.continued());
        for alert in self.needs_human_alerts() {
            let (sent, id, report) = (alert.at, &alert.lines()[0].stack, alert.json());
            let earlier: Vec<&Rest> = rests.iter().filter(|rest| rest.stack == *id && rest.at <= sent).collect();
            let position = earlier.iter().rposition(|rest| report["stack"]["status"] == json!(rest.status)).unwrap();
            let rest = earlier[position];
            if report["decision"]["hold"] == "someone-else-acting" {
                assert!(earlier.iter().any(|rest| rest.person_acted), "took its own attempt on {id} for a person's");
            }
            if report["decision"]["attempts_made"] == 0 {
                let about = earlier.iter().rfind(|rest| report["since"] == json!(rest.at)).unwrap_or(&rest);
                let began = earlier.iter().find(|first| first.incident == about.incident).unwrap().at;
                let did = continued.iter().any(|(at, stack)| stack == id && (began..about.at).contains(at));
                assert!(!did, "said that it changed nothing on {id}, after a continue");
            }
            if alert.is_partial() {
                // If the listing failed too, the ledger's memory is all that the function has.
                let had_no_listing = self.call_failed(sent - ONE_RUN..=sent, "ListStacks");
                let moved_on = earlier.get(position + 1).is_some_and(|next| sent - next.at > TimeDelta::minutes(17));
                assert!(had_no_listing || !moved_on, "raised an alarm about {id}, which had moved on long before");
                self.check_patience(sent, id, rest.status);
            }
        }
    }

    /// A read that fails for a transient cause is retried for ten minutes before a partial alert goes out. The time
    /// starts again once the stack has been seen in another status.
    fn check_patience(&self, sent: Time, id: &StackId, reported: Status) {
        let recently = sent - TimeDelta::minutes(9)..sent - ONE_RUN;
        let was_refused = self.read_was_refused(recently.start..=sent);
        if self.luck.is_harsh || was_refused || self.call_failed(recently.start..=sent, "Publish") {
            return;
        }
        let is_hasty = self.happened(
            recently,
            |happening| matches!(happening, Happening::Described(stack, status) if stack == id && *status != reported),
        );
        assert!(!is_hasty, "gave up on reading {id} too soon");
    }

    /// An invocation may fail only if one of its calls did. Having to look again later is no error.
    pub fn check_that_something_failed(&self, happenings_before: usize, error: &anyhow::Error) {
        let happenings = self.world.happenings.borrow();
        let any_failed =
            happenings[happenings_before..].iter().any(|(_, happening)| matches!(happening, Happening::Failed { .. }));
        assert!(any_failed || error.is::<StillUnreadable>(), "failed although every call worked: {error:#}");
    }

    /// A stack that is left failed has been reported with its cause, on every topic that works.
    pub fn check_alerted(&self, id: &StackId) {
        let rests = self.rests.borrow();
        let last = rests.iter().rfind(|rest| rest.stack == *id).unwrap();
        assert_eq!(self.world.status(id), Some(last.status), "{id} never came to rest");
        if !last.status.is_watched() {
            return;
        }
        let was_blocked = rests.iter().any(|rest| rest.incident == last.incident && rest.status.is_blocked());
        let reports_it = |sent: &Published| {
            let names_it = sent.lines().iter().any(|line| line.stack == *id && line.status == last.status.into());
            let is_final = sent.attribute("kind") != "recovering" && !sent.attribute("cause").is_empty();
            names_it && (is_final || sent.attribute("kind") == "digest")
        };
        for topic in self.working_topics() {
            let is_about_a_healthy_stack = topic.is_read_by_people() && last.status.is_clean_rollback();
            let is_muted = |pause: &Paused| pause.mutes && pause.stack == *id && pause.until > last.at;
            if is_about_a_healthy_stack && self.pauses.borrow().iter().any(is_muted) {
                continue;
            }
            // A clean rollback can be a repeat of an earlier one.
            let since = if is_about_a_healthy_stack && !was_blocked { self.start } else { last.at };
            let heard = self.published(topic).iter().any(|sent| sent.at >= since && reports_it(sent));
            assert!(heard, "{id} was left in {} and {topic:?} never heard why", last.status);
        }
    }
}
