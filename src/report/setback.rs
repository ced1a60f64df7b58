//! Writes the report on a failed deployment that the stack's status does not show.

use super::{Report, Severity, Writer};
use crate::advice;
use crate::assess::Kind;
use crate::diagnosis::Setback;

impl Writer<'_> {
    pub fn setback(&self, setback: Setback) -> Report {
        let (state, consequence) = match setback {
            Setback::Refused => {
                ("was not deployed", "CloudFormation refused the deployment before it changed anything.")
            }
            Setback::DeletedItself => ("was not created", "Its create failed, and it then deleted itself."),
            Setback::Unfinished => ("failed", "The log does not show how the operation ended."),
        };
        let mut report = self.base(Kind::NeedsHuman, Severity::Warning, state, consequence);
        if setback == Setback::Refused {
            // The status is that of an earlier operation.
            report.summary = format!("{} is as it was. {consequence}", self.named());
        }
        report.setback = Some(setback);
        report.steps = advice::for_setback(self.stack, self.diagnosis, setback);
        report
    }
}
