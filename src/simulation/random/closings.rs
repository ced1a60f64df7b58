//! Checks the invariants about pages, closing reports and pauses.

use super::queries::{ONE_INVOCATION, Published};
use super::*;
use crate::report::{Delivery, Topic};

/// How long a pause can take to apply. The probes, the claim and the rate limiter all come between reading the pauses
/// and calling CloudFormation.
const PAUSE_DELAY: TimeDelta = TimeDelta::seconds(5);
/// The longest delay before `DescribeStackEvents` lists an event.
const EVENT_LAG: TimeDelta = TimeDelta::seconds(30);

impl Scenario {
    /// True if the stack accepted deployments, or was deleted, at some time in the invocation that ended at `time`.
    fn accepted_deployments(&self, id: &StackId, time: Time) -> bool {
        let stacks = self.world.stacks.borrow();
        let mut statuses = stacks[id]
            .events
            .iter()
            .rev()
            .filter_map(|event| Some((event.time.known()?, event.stack_status?)))
            .filter(|(at, _)| *at <= time);
        let decisive =
            statuses.find(|(at, status)| !status.refuses_deployment() || *at < time - ONE_INVOCATION - EVENT_LAG);
        decisive.is_some_and(|(_, status)| !status.refuses_deployment())
    }

    pub fn check_pages(&self, id: &StackId) {
        let (mut pages, status) = (self.published(Topic::Page), self.world.status(id).unwrap());
        pages.retain(|page| page.attribute("stack") == id.name());
        for (position, page) in pages.iter().enumerate() {
            if page.is_ok() {
                assert!(self.accepted_deployments(id, page.at), "cleared the page of {id} while it was broken");
            } else if !status.refuses_deployment() && page.delivery() != Some(Delivery::Unrecorded) {
                let ok = pages[position..].iter().find(|later| later.to == page.to && later.is_ok());
                let ok = ok.unwrap_or_else(|| panic!("{id} is healthy, and {:?} never got its OK", page.to));
                assert_eq!(ok.attribute("severity"), "critical", "the OK of {id} would not pass its ALARM's filters");
            }
        }
        // A failure that shows only in the daily check is by then too old to page.
        if status.is_critical() && !self.is_quiet(id) && !self.conditions.quirks.has_sparse_listings {
            assert!(pages.last().is_some_and(|page| !page.is_ok()), "{id} cannot roll back, and has no open page");
        }
    }

    pub fn check_closings(&self, id: &StackId) {
        // A topic that is down when an incident ends misses the closing report, if the stack then moves on.
        if self.world.status(id).unwrap().refuses_deployment() || self.call_failed(.., "Json") {
            return;
        }
        let mut reports = self.published(Topic::Json);
        reports.retain(|report| report.is_about(id));
        for (position, report) in reports.iter().enumerate() {
            let opens = report.attribute("severity") == "critical"
                || ["recovering", "stuck"].contains(&report.attribute("kind"));
            // An incident that was never recorded in the ledger cannot be closed.
            if opens && report.delivery() != Some(Delivery::Unrecorded) {
                let closes = |later: &Published| {
                    let is_over = later.lines()[0].status.of_stack().is_some_and(|status| !status.refuses_deployment());
                    is_over && later.attribute("incident") == report.attribute("incident")
                };
                assert!(reports[position..].iter().any(closes), "an incident of {id} never closed");
            }
        }
    }

    pub fn check_pauses(&self) {
        for PausePeriod { stack, from, until, .. } in self.pauses.borrow().iter() {
            let is_within = |(at, id): &(Time, StackId)| id == stack && (*from + PAUSE_DELAY..*until).contains(at);
            assert!(!self.continued().iter().any(is_within), "continued {stack} under a pause");
        }
    }
}
