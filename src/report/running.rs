//! Writes the reports about an operation that is still running: one that is doomed, has hung, or is only in progress.

use super::build::{MAX_LISTED, MAX_TITLE};
use super::{Extra, Report, ReportedResource, Voice, Writer};
use crate::advice;
use crate::assess::{Action, Kind};
use crate::diagnosis::{Doom, Resource};
use crate::model::Time;
use crate::text::{format_duration, shorten};

impl Writer<'_> {
    pub(super) fn stuck(&self, since: Time) -> Report {
        let mut report = match self.diagnosis.doomed() {
            Some((resource, doom)) => self.doomed(resource, doom),
            None => self.hung(since),
        };
        report.since = Some(since);
        report.decision.action = Action::Alert;
        report.decision.explanation = "cfn-medic does not interrupt an operation that is running.".into();
        report
    }

    fn hung(&self, since: Time) -> Report {
        let consequence = format!(
            "Nothing has happened in it for {}, and nobody can deploy to it meanwhile.",
            format_duration(self.now - since)
        );
        let steps = advice::for_hang(self.stack, self.diagnosis);
        Report { steps, ..self.waiting(Kind::Stuck, "is stuck", &consequence) }
    }

    fn doomed(&self, resource: &Resource, doom: &Doom) -> Report {
        let operation = match self.stack.status() {
            status if status.is_cleanup() => "cleanup",
            status if status.is_rolling_back() => "rollback",
            status => status.operation(),
        };
        let state = format!("has a doomed {operation}");
        let mut steps = advice::for_doom(self.stack, resource, doom);
        if self.voice == Voice::Did {
            steps.push(advice::watch(self.stack));
        }
        Report {
            title: shorten(&format!("{state}: {}", doom.headline), MAX_TITLE),
            doomed: true,
            cause: Some(doom.cause),
            steps,
            ..self.waiting(Kind::Stuck, &state, &doom.outlook)
        }
    }

    pub(super) fn running(&self) -> Report {
        let (state, consequence) = if self.diagnosis.has_failed_while_running(self.stack) {
            (
                "has failed, and is still in progress",
                "A resource has failed, and CloudFormation is waiting for the others.",
            )
        } else if self.stack.status().is_rolling_back() {
            ("is rolling back", "It accepts no deployment until the rollback has ended.")
        } else {
            ("is in progress", "It has not been idle for long enough to count as stuck.")
        };
        let steps = advice::while_running(self.stack, self.diagnosis);
        Report { steps, ..self.waiting(Kind::Running, state, consequence) }
    }

    fn waiting(&self, kind: Kind, state: &str, consequence: &str) -> Report {
        let on = self.diagnosis.waiting_on();
        let mut report = self.base(kind, state, consequence);
        let waiting_on: Vec<ReportedResource> = on.iter().take(MAX_LISTED).map(ReportedResource::from).collect();
        let resource = waiting_on.first().map(|first| format!(", waiting on {}", first.logical_id)).unwrap_or_default();
        report.title = shorten(&format!("{state}{resource}"), MAX_TITLE);
        report.notes.extend(self.diagnosis.wait.iter().filter_map(|wait| wait.doom_check_refusal.clone()));
        report.extra = Some(Extra::Waiting { waiting_on, waiting_count: on.len() });
        report
    }
}
