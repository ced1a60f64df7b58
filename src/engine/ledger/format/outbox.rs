//! The stored form of the alerts, digest lines and pages inside a case.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::{StoredTopic, each, stored_enum};
use crate::alerts::{OpenPage, Queued, SentAlert};
use crate::assess::{IncidentId, Kind, Severity};
use crate::model::{AnyStatus, StackId, Team, Time};
use crate::report::{DigestLine, DigestReason, Labels, Topic, TopicSet};

stored_enum!(StoredKind for Kind {
    NeedsHuman = "needs-human",
    Stuck = "stuck",
    Drift = "drift",
    StackSet = "stack-set",
    Recovering = "recovering",
    Recovered = "recovered",
    Resolved = "resolved",
    Digest = "digest",
    Running = "running",
    Healthy = "healthy",
});

stored_enum!(StoredSeverity for Severity { Info = "info", Warning = "warning", Critical = "critical", });

stored_enum!(StoredReason for DigestReason { Storm = "storm", Old = "old", Quiet = "quiet", Reminder = "reminder", });

#[derive(Serialize, Deserialize)]
pub(super) struct StoredPage {
    team: Option<String>,
    /// False if the ALARM may never have arrived.
    sure: bool,
    labels: Option<StoredLabels>,
}

#[derive(Serialize, Deserialize)]
struct StoredLabels {
    kind: StoredKind,
    severity: StoredSeverity,
    incident: String,
    team: Option<String>,
    cause: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredAlert {
    kind: StoredKind,
    key: String,
    topics: Vec<StoredTopic>,
    /// The topics that got only a partial alert.
    #[serde(default)]
    bare: Vec<StoredTopic>,
    failing_since: Option<Time>,
    /// Whether the page topic has been handled, which is stored here and not in `topics`. It is missing if a version
    /// from before pages sent the alert, and such an alert is never paged.
    paged: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredLine {
    /// The ARN of the stack or StackSet.
    #[serde(deserialize_with = "stack_or_stack_set")]
    stack: StackId,
    status: String,
    severity: StoredSeverity,
    title: String,
    #[serde(default)]
    watched: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredQueued {
    why: StoredReason,
    topics: Vec<StoredTopic>,
    since: Time,
}

fn stack_or_stack_set<'de, D: Deserializer<'de>>(deserializer: D) -> Result<StackId, D::Error> {
    let arn = String::deserialize(deserializer)?;
    StackId::of_stack_set(&arn).map_or_else(|| arn.try_into().map_err(Error::custom), Ok)
}

impl From<StoredAlert> for SentAlert {
    fn from(StoredAlert { kind, key, topics, bare, failing_since, paged }: StoredAlert) -> Self {
        let mut handled: TopicSet = each(topics);
        if paged != Some(false) {
            handled.insert(Topic::Page);
        }
        Self { kind: kind.into(), key, handled, partial: each(bare), failing_since }
    }
}

impl From<SentAlert> for StoredAlert {
    fn from(SentAlert { kind, key, mut handled, partial, failing_since }: SentAlert) -> Self {
        let paged = Some(handled.remove(&Topic::Page));
        Self { kind: kind.into(), key, topics: each(handled), bare: each(partial), failing_since, paged }
    }
}

impl From<StoredLine> for DigestLine {
    fn from(StoredLine { stack, status, severity, title, watched }: StoredLine) -> Self {
        Self { stack, status: AnyStatus::parse(&status), severity: severity.into(), title, is_watched: watched }
    }
}

impl From<DigestLine> for StoredLine {
    fn from(DigestLine { stack, status, severity, title, is_watched }: DigestLine) -> Self {
        Self { stack, status: status.to_string(), severity: severity.into(), title, watched: is_watched }
    }
}

impl From<StoredQueued> for Queued {
    fn from(StoredQueued { why, topics, since }: StoredQueued) -> Self {
        Self { reason: why.into(), topics: each(topics), since }
    }
}

impl From<Queued> for StoredQueued {
    fn from(Queued { reason: why, topics, since }: Queued) -> Self {
        Self { why: why.into(), topics: each(topics), since }
    }
}

impl StoredPage {
    /// An earlier version stored no labels. Its pages get the `usual` labels, which they nearly always had.
    pub(super) fn into_page(self, usual: &Labels) -> OpenPage {
        let labels = self.labels.map_or_else(|| usual.clone(), Into::into);
        OpenPage { pager: self.team.as_deref().and_then(Team::named), is_confirmed: self.sure, labels }
    }
}

impl From<OpenPage> for StoredPage {
    fn from(OpenPage { pager, is_confirmed, labels }: OpenPage) -> Self {
        Self { team: pager.map(|team| team.to_string()), sure: is_confirmed, labels: Some(labels.into()) }
    }
}

impl From<StoredLabels> for Labels {
    fn from(StoredLabels { kind, severity, incident, team, cause }: StoredLabels) -> Self {
        let team = team.as_deref().and_then(Team::named);
        Self { kind: kind.into(), severity: severity.into(), incident: IncidentId(incident), team, cause }
    }
}

impl From<Labels> for StoredLabels {
    fn from(Labels { kind, severity, incident, team, cause }: Labels) -> Self {
        let team = team.map(|team| team.to_string());
        Self { kind: kind.into(), severity: severity.into(), incident: incident.0, team, cause }
    }
}
