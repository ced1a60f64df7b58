//! What people are to be told, and how the ledger knows that they were.

use serde::Serialize;
use serde_json::json;

use super::{Assessment, Decision, Hold, Inputs, OLD, Situation};
use crate::diagnosis::{Diagnosis, Failure};
use crate::model::{OperationId, StackId, Status, Team, stable_hash};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    NeedsHuman,
    Stuck,
    Drift,
    StackSet,
    Recovering,
    Recovered,
    Resolved,
    Digest,
    /// This and `Healthy` are only ever printed, by the command line.
    Running,
    Healthy,
}

/// The same in every report about one incident.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    pub id: String,
    /// False if the event that began it could not be read. It may then be any of the stack's incidents.
    pub is_known: bool,
}

impl Incident {
    pub fn of(stack: &StackId, diagnosis: &Diagnosis) -> Self {
        let opened = diagnosis.opened.as_ref().map_or("", |opened| &opened.id);
        Self { id: stable_hash(&format!("{} {opened}", stack.arn())), is_known: diagnosis.opened.is_some() }
    }

    pub fn of_operation(operation: &OperationId) -> Self {
        Self { id: stable_hash(&format!("{} {}", operation.set().arn(), operation.id())), is_known: true }
    }
}

/// Which people a report is for, and whether they want it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audience {
    pub team: Option<Team>,
    /// They read of it only in a digest.
    pub is_quiet: bool,
    pub is_muted: bool,
}

/// A report that people should have. They may have it already.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Notice {
    pub kind: Kind,
    /// Tells it from the stack's other reports of this kind.
    pub key: String,
    pub incident: Incident,
    pub audience: Audience,
    /// The stack is out, so this report closes its incident.
    pub is_last: bool,
    /// For a warning that can be a repeat: what a repeat has in common with it.
    pub fingerprint: Option<String>,
    /// It lacks something that may yet be read. Whoever gets it is sent the whole report afterwards.
    pub is_partial: bool,
    pub is_critical: bool,
    /// Over a day old, so it belongs in a digest.
    pub is_old: bool,
}

impl Notice {
    /// Whole, fresh and not critical.
    pub fn new(kind: Kind, key: String, incident: Incident, audience: Audience) -> Self {
        let is_last = kind == Kind::Resolved;
        Self {
            kind,
            key,
            incident,
            audience,
            is_last,
            fingerprint: None,
            is_partial: false,
            is_critical: false,
            is_old: false,
        }
    }

    /// Whether its readers will wait to hear how it ends.
    pub fn opens_incident(&self) -> bool {
        self.is_critical || matches!(self.kind, Kind::Recovering | Kind::Stuck)
    }

    pub fn pages(&self) -> bool {
        self.is_critical && !self.is_old
    }

    pub(super) fn of(assessment: &Assessment, inputs: &Inputs) -> Option<Self> {
        let &Inputs { stack, diagnosis, now, .. } = inputs;
        let (kind, since) = match assessment.situation {
            Situation::Healthy | Situation::Running { our_attempt: None, .. } => return None,
            Situation::Failed(Decision::Hold(_)) => (Kind::NeedsHuman, diagnosis.since(stack)),
            Situation::Failed(_) | Situation::Running { .. } => (Kind::Recovering, None),
            Situation::Stuck { since } => (Kind::Stuck, Some(since)),
            Situation::Recovered => (Kind::Recovered, None),
        };
        let needs_a_person_now = kind == Kind::NeedsHuman && stack.status().is_critical();
        let is_critical = (needs_a_person_now || assessment.is_outage()) && !assessment.is_quiet;
        let is_partial = kind != Kind::Recovering && diagnosis.may_be_partial();
        let can_repeat = kind == Kind::NeedsHuman && !is_critical && !is_partial && !assessment.is_quiet;
        Some(Self {
            kind,
            key: key(kind, assessment, inputs),
            incident: Incident::of(stack.id(), diagnosis),
            audience: Audience {
                team: assessment.memory.team.clone(),
                is_quiet: assessment.is_quiet,
                is_muted: inputs.is_muted(),
            },
            is_last: assessment.is_resolved,
            fingerprint: diagnosis.leading().filter(|_| can_repeat).map(|leading| fingerprint(stack.status(), leading)),
            is_partial,
            is_critical,
            is_old: since.is_some_and(|since| now - since > OLD),
        })
    }
}

/// A physical id and a nested stack's name are left out, as each new create has others.
fn fingerprint(status: Status, failure: &Failure) -> String {
    let problem = failure.judgement.problem.map(|problem| &problem.id);
    let resource = &failure.resource;
    stable_hash(
        &json!([status, resource.path, resource.logical_id, failure.cause(), problem, failure.facts()]).to_string(),
    )
}

/// A hold is told once for each failed state, and the rest once for each incident.
fn key(kind: Kind, assessment: &Assessment, inputs: &Inputs) -> String {
    let memory = &assessment.memory;
    if let Some(held) = assessment.held() {
        let state = held.event.clone().unwrap_or_else(|| held.at.to_rfc3339());
        // People were promised a continue, so they must hear that it was refused.
        let breaks_a_promise = held.hold == Hold::CallRefused && held.watched_until.is_some();
        return if breaks_a_promise { format!("{state} refused") } else { state };
    }
    let began = || inputs.stack.state().began.map(|began| began.to_rfc3339()).unwrap_or_default();
    let incident = inputs.diagnosis.opened.as_ref().map_or_else(began, |opened| opened.id.clone());
    let watched = memory.held.as_ref().filter(|held| held.watched_until.is_some());
    match (kind, watched, memory.outage) {
        // Whoever is making the fix must hear that we have taken the stack back.
        (Kind::Recovering, Some(held), _) => format!("{incident} after {}", held.at.to_rfc3339()),
        (Kind::Recovering, None, Some(_)) => format!("{incident} outage"),
        _ => incident,
    }
}
