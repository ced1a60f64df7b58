//! What people are to be told, and how the ledger knows that they were.

use serde::Serialize;

use super::{Assessment, Decision, Facts, Hold, OLD, Situation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    NeedsHuman,
    Stuck,
    Drift,
    Recovering,
    Recovered,
    Digest,
    /// This and `Healthy` are only ever printed, by the command line.
    Running,
    Healthy,
}

/// A report that people should have. They may have it already.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub kind: Kind,
    /// Tells it from the stack's other reports of this kind.
    pub key: String,
    /// It lacks something that may yet be read. Whoever gets it is sent the whole report afterwards.
    pub is_bare: bool,
    pub is_critical: bool,
    /// Over a day old, so it belongs in a digest.
    pub is_old: bool,
}

impl Notice {
    pub(super) fn of(assessment: &Assessment, facts: &Facts) -> Option<Self> {
        let &Facts { stack, diagnosis, now, .. } = facts;
        let (kind, since) = match assessment.situation {
            Situation::Healthy | Situation::Running { our_attempt: None, .. } => return None,
            Situation::Failed(Decision::Hold(_)) => (Kind::NeedsHuman, diagnosis.since(stack)),
            Situation::Failed(_) | Situation::Running { .. } => (Kind::Recovering, None),
            Situation::Stuck { since } => (Kind::Stuck, Some(since)),
            Situation::Recovered => (Kind::Recovered, None),
        };
        let needs_a_person_now = kind == Kind::NeedsHuman && stack.status().is_failed_rollback();
        Some(Self {
            kind,
            key: key(kind, assessment, facts),
            is_bare: kind != Kind::Recovering && diagnosis.could_show_more(),
            is_critical: needs_a_person_now || assessment.is_outage(),
            is_old: since.is_some_and(|since| now - since > OLD),
        })
    }
}

/// A hold is told once for each failed state, and the rest once for each incident.
fn key(kind: Kind, assessment: &Assessment, facts: &Facts) -> String {
    let memory = &assessment.memory;
    if let Some(held) = assessment.held() {
        let state = held.event.clone().unwrap_or_else(|| held.at.to_rfc3339());
        // People were promised a continue, so they must hear that it was refused.
        let breaks_a_promise = held.hold == Hold::CallRefused && held.watched_until.is_some();
        return if breaks_a_promise { format!("{state} refused") } else { state };
    }
    let began = || facts.stack.state().began.map(|began| began.to_rfc3339()).unwrap_or_default();
    let incident = facts.diagnosis.opened.as_ref().map_or_else(began, |opened| opened.id.clone());
    let watched = memory.held.as_ref().filter(|held| held.watched_until.is_some());
    match (kind, watched, memory.outage) {
        // Whoever is making the fix must hear that we have taken the stack back.
        (Kind::Recovering, Some(held), _) => format!("{incident} after {}", held.at.to_rfc3339()),
        (Kind::Recovering, None, Some(_)) => format!("{incident} outage"),
        _ => incident,
    }
}
