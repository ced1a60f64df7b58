//! The message attributes that subscribers filter on.

use super::Report;
use crate::assess::{Alert, IncidentId, Kind, Severity};
use crate::model::{StackId, Team};

/// The attributes of a message, apart from those that come from its stack's ARN.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    pub kind: Kind,
    pub severity: Severity,
    pub incident: IncidentId,
    pub team: Option<Team>,
    /// The name of the cause, as it was sent. The ledger keeps it, so it need not be one that this version knows.
    pub cause: Option<String>,
}

impl Labels {
    pub fn of(alert: &Alert, team: Option<Team>) -> Self {
        let cause = alert.cause.map(|cause| cause.to_string());
        Self { kind: alert.kind, severity: alert.severity, incident: alert.incident.clone(), team, cause }
    }

    /// Returns the usual labels of a page about a failed rollback. They are used when its real labels were not
    /// recorded.
    pub fn of_failed_rollback(incident: IncidentId, team: Option<Team>) -> Self {
        Self { kind: Kind::NeedsHuman, severity: Severity::Critical, incident, team, cause: None }
    }

    pub(super) fn attributes(&self, stack: &StackId) -> Vec<(&'static str, String)> {
        let mut attributes = vec![
            ("kind", self.kind.to_string()),
            ("severity", self.severity.to_string()),
            ("stack", stack.name().to_owned()),
            ("region", stack.region().to_owned()),
            ("account", stack.account().to_owned()),
            ("incident", self.incident.0.clone()),
        ];
        if let Some(team) = &self.team {
            attributes.push(("team", team.to_string()));
        }
        if let Some(cause) = &self.cause {
            attributes.push(("cause", cause.clone()));
        }
        attributes
    }
}

impl Report {
    pub fn labels(&self) -> Labels {
        Labels {
            kind: self.kind,
            severity: self.severity,
            incident: IncidentId(self.incident.clone()),
            team: self.stack.team.clone(),
            cause: self.cause.map(|cause| cause.to_string()),
        }
    }
}
