//! The promises about pages, closings and pauses.

use serde_json::Value;

use super::checks::{ONE_RUN, WITHOUT_LEDGER, attribute};
use super::*;
use crate::report::{Address, Message, Topic};
use crate::simulation::Happening;

/// From reading the pauses to the call: the probes, the claim and the rate limiter.
const TO_TAKE_EFFECT: TimeDelta = TimeDelta::seconds(5);
/// Events can be this far behind.
const LAG: TimeDelta = TimeDelta::seconds(30);

fn is_alarm(page: &Message) -> bool {
    page.subject.as_ref().unwrap().starts_with("ALARM: ")
}

impl Scenario {
    fn pages(&self, id: &StackId) -> Vec<(Time, (Address, Message))> {
        self.times(|happening| match happening {
            Happening::Published(to, page) if to.topic == Topic::Page && attribute(page, "stack") == id.name() => {
                Some((to.clone(), page.clone()))
            }
            _ => None,
        })
    }

    /// Whether it accepted a deployment, or was deleted, at some time in the run that ended at `time`.
    fn was_out(&self, id: &StackId, time: Time) -> bool {
        let stacks = self.world.stacks.borrow();
        let mut own = stacks[id]
            .events
            .iter()
            .rev()
            .filter_map(|event| Some((event.time.known()?, event.own?)))
            .filter(|(at, _)| *at <= time);
        let decisive = own.find(|(at, status)| !status.refuses_deployment() || *at < time - ONE_RUN - LAG);
        decisive.is_some_and(|(_, status)| !status.refuses_deployment())
    }

    pub fn check_pages(&self, id: &StackId) {
        let (pages, status) = (self.pages(id), self.world.status(id).unwrap());
        for (position, (at, (address, page))) in pages.iter().enumerate() {
            if !is_alarm(page) {
                assert!(self.was_out(id, *at), "cleared the page of {id} while it was broken");
            } else if !status.refuses_deployment() && !page.body.contains(WITHOUT_LEDGER) {
                let is_cleared = pages[position..].iter().any(|(_, (to, later))| to == address && !is_alarm(later));
                assert!(is_cleared, "{id} is out, and {address:?} never got its OK");
            }
        }
        // A failure that shows only in the daily check is by then too old to page.
        if status.is_critical() && !self.luck.habits.lists_less {
            assert!(
                pages.last().is_some_and(|(_, (_, page))| is_alarm(page)),
                "{id} cannot roll back, and has no open page"
            );
        }
    }

    pub fn check_closings(&self, id: &StackId) {
        let mut reports = self.world.reports();
        reports.retain(|report| report["stack"]["name"] == id.name());
        let is_resolved =
            |report: &Value| !Status::parse(report["stack"]["status"].as_str().unwrap()).refuses_deployment();
        // A topic that is down when an incident ends misses that, if the stack then moves on.
        if self.world.status(id).unwrap().refuses_deployment()
            || self.failed_between(self.start, self.world.now(), "Json")
        {
            return;
        }
        for (position, report) in reports.iter().enumerate() {
            let opens = report["severity"] == "critical" || report["kind"] == "recovering" || report["kind"] == "stuck";
            if opens && report["notes"].as_array().unwrap().is_empty() {
                let closes = |later: &Value| later["incident"] == report["incident"] && is_resolved(later);
                assert!(reports[position..].iter().any(closes), "an incident of {id} never closed");
            }
        }
    }

    pub fn check_pauses(&self) {
        for Paused { stack, from, until, .. } in self.pauses.borrow().iter() {
            let is_within = |(at, id): &(Time, StackId)| id == stack && (*from + TO_TAKE_EFFECT..*until).contains(at);
            assert!(!self.continued().iter().any(is_within), "continued {stack} under a pause");
        }
    }
}
