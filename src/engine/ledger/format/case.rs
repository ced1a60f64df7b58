//! The stored form of a case, which is all that the ledger keeps about one subject.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::outbox::{StoredAlert, StoredLine, StoredPage, StoredQueued};
use super::{each, lease, stored_enum};
use crate::alerts::{Outbox, Pages};
use crate::assess::{Attempt, Held, Hold, IncidentId, Memory, NotYet, Seen, TrackedIncident};
use crate::engine::ledger::Case;
use crate::model::{StackId, State, Status, Team, Time};
use crate::report::Labels;
use crate::text::Masked;

stored_enum!(StoredHold for Hold {
    IncompleteHistory = "incomplete-history",
    NoSafeAction = "no-safe-action",
    NotTransient = "not-transient",
    ManagedElsewhere = "managed-elsewhere",
    NotifyOnly = "notify-only",
    Paused = "paused",
    NoServiceRole = "no-service-role",
    SomeoneElseActing = "someone-else-acting",
    AttemptsExhausted = "attempts-exhausted",
    Stale = "stale",
    RecordLost = "record-lost",
    ServiceUnsteady = "service-unsteady",
    CallRefused = "call-refused",
});

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "these are stored fields, which cannot be regrouped")]
pub struct StoredCase {
    seen: Option<StoredState>,
    seen_at: Option<Time>,
    announced: Option<Time>,
    read_whole: bool,
    incident: Option<StoredTrackedIncident>,
    #[serde(rename = "troubled")]
    unreadable_since: Option<Time>,
    attempts: Vec<StoredAttempt>,
    held: Option<StoredHeld>,
    not_yet: Option<StoredNotYet>,
    outage: Option<Time>,
    due: Option<Time>,
    examined: Option<Time>,
    lease: Option<Time>,
    lease_owner: Option<String>,
    missed_event: bool,
    notices: Vec<StoredAlert>,
    #[serde(rename = "mention")]
    last_report: Option<StoredLine>,
    #[serde(rename = "mentioned")]
    last_report_at: Option<Time>,
    #[serde(rename = "owed")]
    queued: Option<StoredQueued>,
    reminder: Option<StoredQueued>,
    team: Option<String>,
    root: Option<StackId>,
    may_have_succeeded: bool,
    was_lost: bool,
    muted: bool,
    /// This is missing if the item was last written by a version from before incident tracking.
    open: Option<StoredOpen>,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredOpen {
    incidents: Vec<StoredIncident>,
    alarms: Vec<StoredPage>,
    expected: Vec<StoredPage>,
    ok_failing_since: Option<Time>,
}

#[derive(Serialize, Deserialize)]
struct StoredIncident {
    id: String,
    /// An earlier version wrote `false` for an incident whose events it had not read. `StoredCase::incident` now
    /// records that.
    known: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredTrackedIncident {
    id: String,
    opening_event: Option<String>,
    first_seen: Time,
}

#[derive(Serialize, Deserialize)]
struct StoredState {
    /// CloudFormation's own name for the status.
    status: String,
    began: Option<Time>,
    operation: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredAttempt {
    answers: String,
    at: Time,
}

#[derive(Serialize, Deserialize)]
struct StoredHeld {
    hold: StoredHold,
    event: Option<String>,
    state: StoredState,
    at: Time,
    refusal: Option<String>,
    watched_until: Option<Time>,
}

#[derive(Serialize, Deserialize)]
struct StoredNotYet {
    event: String,
    probes: BTreeSet<String>,
}

impl From<StoredCase> for Case {
    fn from(stored: StoredCase) -> Self {
        let seen = stored.seen.map(|state| Seen {
            state: state.into(),
            at: stored.seen_at.or(stored.examined).unwrap_or_default(),
            announced: stored.announced,
            was_fully_read: stored.read_whole,
        });
        let attempts = stored.attempts.into_iter().map(|StoredAttempt { answers, at }| Attempt { answers, at });
        let predates_incidents = stored.open.is_none();
        let StoredOpen { incidents, alarms, expected, ok_failing_since } = stored.open.unwrap_or_default();
        // An earlier version did not track the current incident, but its id is that of the last one that was opened.
        let predates_tracking = stored.incident.is_none();
        let last_opened = incidents.last().zip(stored.examined).map(|(open, examined)| TrackedIncident {
            id: IncidentId(open.id.clone()),
            opening_event: None,
            first_seen: examined,
        });
        let memory = Memory {
            seen,
            incident: stored.incident.map(Into::into).or(last_opened),
            unreadable_since: stored.unreadable_since,
            attempts: attempts.collect(),
            held: stored.held.map(Into::into),
            not_yet: stored.not_yet.map(|StoredNotYet { event, probes }| NotYet { event, probes }),
            outage: stored.outage,
            team: stored.team.as_deref().and_then(Team::named),
            root: stored.root,
            may_have_succeeded: stored.may_have_succeeded,
            was_lost: stored.was_lost,
        };
        let mut due = stored.due;
        if predates_incidents && memory.was_broken() {
            // A version from before incident tracking wrote this item. The next look notes its incident as open.
            due = due.or(memory.seen.as_ref().map(|seen| seen.at));
        }
        let last_incident = incidents.last().map_or("unknown", |open| &open.id).to_owned();
        let usual_labels = Labels::of_failed_rollback(IncidentId(last_incident), memory.team.clone());
        let pages = |stored: Vec<StoredPage>| stored.into_iter().map(|page| page.into_page(&usual_labels)).collect();
        let mut outbox = Outbox {
            sent: each(stored.notices),
            latest: stored.last_report.map(Into::into).zip(stored.last_report_at),
            queued: stored.queued.map(Into::into),
            reminder: stored.reminder.map(Into::into),
            open_incidents: incidents.into_iter().map(|open| IncidentId(open.id)).collect(),
            pages: Pages { open: pages(alarms), expected: pages(expected), ok_failing_since },
            awaits_unmute: stored.muted,
        };
        if predates_tracking && let Some((line, _)) = &mut outbox.latest {
            // That version's digest lines did not say that a fix is watched for. One that is still queued now will.
            line.is_watched |= memory.held.as_ref().is_some_and(|held| held.watched_until > stored.examined);
        }
        let lease = lease(stored.lease, stored.lease_owner);
        Self { memory, outbox, due, examined: stored.examined, lease, missed_event: stored.missed_event }
    }
}

impl From<Case> for StoredCase {
    fn from(case: Case) -> Self {
        let Memory {
            seen,
            incident,
            unreadable_since,
            attempts,
            held,
            not_yet,
            outage,
            team,
            root,
            may_have_succeeded,
            was_lost,
        } = case.memory;
        let Outbox { sent, latest, queued, reminder, open_incidents, pages, awaits_unmute } = case.outbox;
        let (last_report, last_report_at) = latest.unzip();
        let (lease, lease_owner) = case.lease.map(|lease| (lease.until, lease.owner)).unzip();
        Self {
            seen_at: seen.as_ref().map(|seen| seen.at),
            announced: seen.as_ref().and_then(|seen| seen.announced),
            read_whole: seen.as_ref().is_some_and(|seen| seen.was_fully_read),
            seen: seen.map(|seen| seen.state.into()),
            incident: incident.map(Into::into),
            unreadable_since,
            attempts: attempts.into_iter().map(|Attempt { answers, at }| StoredAttempt { answers, at }).collect(),
            held: held.map(Into::into),
            not_yet: not_yet.map(|NotYet { event, probes }| StoredNotYet { event, probes }),
            outage,
            due: case.due,
            examined: case.examined,
            lease,
            lease_owner,
            missed_event: case.missed_event,
            notices: each(sent),
            last_report: last_report.map(Into::into),
            last_report_at,
            queued: queued.map(Into::into),
            reminder: reminder.map(Into::into),
            team: team.map(|team| team.to_string()),
            root,
            may_have_succeeded,
            was_lost,
            muted: awaits_unmute,
            open: Some(StoredOpen {
                incidents: open_incidents
                    .into_iter()
                    .map(|IncidentId(id)| StoredIncident { id, known: true })
                    .collect(),
                alarms: each(pages.open),
                expected: each(pages.expected),
                ok_failing_since: pages.ok_failing_since,
            }),
        }
    }
}

impl From<StoredTrackedIncident> for TrackedIncident {
    fn from(StoredTrackedIncident { id, opening_event, first_seen }: StoredTrackedIncident) -> Self {
        Self { id: IncidentId(id), opening_event, first_seen }
    }
}

impl From<TrackedIncident> for StoredTrackedIncident {
    fn from(TrackedIncident { id, opening_event, first_seen }: TrackedIncident) -> Self {
        Self { id: id.0, opening_event, first_seen }
    }
}

impl From<StoredState> for State {
    fn from(StoredState { status, began, operation }: StoredState) -> Self {
        Self { status: Status::parse(&status), began, operation }
    }
}

impl From<State> for StoredState {
    fn from(State { status, began, operation }: State) -> Self {
        Self { status: status.name().to_owned(), began, operation }
    }
}

impl From<StoredHeld> for Held {
    fn from(StoredHeld { hold, event, state, at, refusal, watched_until }: StoredHeld) -> Self {
        let refusal = refusal.as_deref().map(Masked::new);
        Self { hold: hold.into(), event, state: state.into(), at, refusal, watched_until }
    }
}

impl From<Held> for StoredHeld {
    fn from(Held { hold, event, state, at, refusal, watched_until }: Held) -> Self {
        let refusal = refusal.map(|words| words.to_string());
        Self { hold: hold.into(), event, state: state.into(), at, refusal, watched_until }
    }
}
