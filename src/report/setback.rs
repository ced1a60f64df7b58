//! Writes the report on a failed deployment that the stack's status does not show.

use super::status_wording::status_wording;
use super::{Report, Writer};
use crate::advice;
use crate::assess::{Kind, Severity};
use crate::diagnosis::Setback;

impl Writer<'_> {
    pub fn setback(&self, setback: Setback) -> Report {
        let status = self.stack.status();
        let (state, consequence) = match setback {
            Setback::Refused => {
                ("was not deployed", "CloudFormation refused the deployment before it changed anything.")
            }
            Setback::DeletedItself => ("was not created", "Its create failed, and it then deleted itself."),
            Setback::ClearedAway => ("failed, and was then deleted", "Its last deployment had failed."),
            Setback::DeleteCancelled => {
                ("was not deleted", "CloudFormation cancelled the delete before it removed anything.")
            }
            Setback::NestedStack => status_wording(status),
            Setback::Unfinished => ("failed", "The log does not show how the operation ended."),
        };
        let mut report = self.base(Kind::NeedsHuman, state, consequence);
        match setback {
            // The stack's status comes from an earlier operation, so the summary leaves it out.
            Setback::Refused | Setback::DeleteCancelled => {
                report.summary = format!("{} is unchanged. {consequence}", self.stack_label());
            }
            // The known time is that of the failure and not of the delete, so the summary leaves it out.
            Setback::ClearedAway => report.summary = format!("{} is in {status}. {consequence}", self.stack_label()),
            Setback::NestedStack => {
                let root = self.stack.nested_in();
                let root = root.map_or("its root stack".to_owned(), |root| format!("its root stack, {root},"));
                report.summary =
                    format!("{} It is a nested stack, and {root} does not show this failure.", report.summary);
            }
            Setback::DeletedItself | Setback::Unfinished => {}
        }
        report.severity = Severity::of_setback(setback, status);
        report.setback = Some(setback);
        report.steps = advice::for_setback(self.stack, self.diagnosis, setback);
        report
    }
}
