//! Writes the report that says that an incident is over, for when no other report says so.

use super::{Report, Writer};
use crate::assess::{IncidentId, Kind};
use crate::model::Status;

impl Writer<'_> {
    pub fn resolved(&self, incident: &IncidentId) -> Report {
        let (title, consequence) = match self.stack.status() {
            Status::DeleteComplete => ("is resolved: it was deleted", "Nothing more is needed."),
            status if status.is_clean_rollback() => (
                "is resolved: it can be deployed to",
                "The earlier incident is over. Its last deployment was rolled back.",
            ),
            _ => ("is resolved: it was deployed", "The incident is over, and nothing more is needed."),
        };
        Report { incident: incident.0.clone(), ..self.base(Kind::Resolved, title, consequence) }
    }
}
