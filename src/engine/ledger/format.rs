//! The stored format. Every name in an item is written in this module and nowhere else, so a rename elsewhere cannot
//! change it.
//!
//! You may add a field that has a default, or a variant to an enum. Any other change needs a new `FORMAT` and a
//! migration.

use std::collections::BTreeSet;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::digests::FailingDigest;
use super::{Case, Digests, Lease, Pauses};
use crate::alerts::{OpenPage, Outbox, Pages, Queued, RateLimit, Repeats, SentAlert};
use crate::assess::{Attempt, Held, Hold, IncidentId, Kind, Memory, NotYet, Pause, Seen, Severity, TrackedIncident};
use crate::model::{AnyStatus, StackId, State, Status, Team, Time};
use crate::report::{Address, DigestLine, DigestReason, Labels, Topic, TopicSet};
use crate::text::Masked;

pub const FORMAT: u32 = 1;

/// Declares the stored form of an enum, and the conversions to and from it. Leaving out a variant is a compile error.
macro_rules! stored_enum {
    ($stored:ident for $live:ident { $($variant:ident = $name:literal,)* }) => {
        #[derive(Clone, Copy, Serialize, Deserialize)]
        enum $stored {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl From<$live> for $stored {
            fn from(value: $live) -> Self {
                match value { $($live::$variant => Self::$variant,)* }
            }
        }

        impl From<$stored> for $live {
            fn from(value: $stored) -> Self {
                match value { $($stored::$variant => Self::$variant,)* }
            }
        }
    };
}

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
stored_enum!(StoredTopic for Topic { Text = "text", Chat = "chat", Json = "json", Page = "page", });
stored_enum!(StoredSeverity for Severity { Info = "info", Warning = "warning", Critical = "critical", });
stored_enum!(StoredReason for DigestReason { Storm = "storm", Old = "old", Quiet = "quiet", Reminder = "reminder", });

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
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
struct StoredPage {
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

#[derive(Serialize, Deserialize)]
struct StoredAlert {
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
struct StoredLine {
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
struct StoredQueued {
    why: StoredReason,
    topics: Vec<StoredTopic>,
    since: Time,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredRateLimit {
    /// The slots in use on the text topic.
    sent: Vec<(String, Time)>,
    /// The slots in use on the chat topic. If this is missing, `sent` applies to both topics.
    sent_to_chat: Option<Vec<(String, Time)>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredDigests {
    lease: Option<Time>,
    lease_owner: Option<String>,
    reminded: Option<Time>,
    failing: Vec<StoredFailingDigest>,
}

#[derive(Serialize, Deserialize)]
struct StoredFailingDigest {
    topic: StoredTopic,
    team: Option<String>,
    since: Time,
    retry_at: Time,
}

#[derive(Serialize, Deserialize)]
pub struct StoredPauses {
    pauses: Vec<StoredPause>,
}

#[derive(Serialize, Deserialize)]
struct StoredPause {
    pattern: String,
    #[serde(default)]
    roots: Vec<String>,
    until: Time,
    reason: Option<String>,
    mute: bool,
}

#[derive(Serialize, Deserialize)]
pub struct StoredRepeats {
    /// The fingerprint of the failure.
    sameness: String,
    /// The key of the alert that people got.
    told: String,
    told_at: Time,
    topics: Vec<StoredTopic>,
    count: usize,
    /// The key of the last repeat that was counted.
    counted: String,
}

fn stack_or_stack_set<'de, D: Deserializer<'de>>(deserializer: D) -> Result<StackId, D::Error> {
    let arn = String::deserialize(deserializer)?;
    StackId::of_stack_set(&arn).map_or_else(|| arn.try_into().map_err(Error::custom), Ok)
}

fn each<A: Into<B>, B, Items: FromIterator<B>>(items: impl IntoIterator<Item = A>) -> Items {
    items.into_iter().map(Into::into).collect()
}

/// Builds a lease from its stored fields. A lease with no owner cannot be released by anyone, so it lasts until it
/// expires.
fn lease(until: Option<Time>, owner: Option<String>) -> Option<Lease> {
    Some(Lease { owner: owner.unwrap_or_default(), until: until? })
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
        let unread_incident = incidents.iter().find(|open| !open.known).zip(stored.examined).map(|(open, examined)| {
            TrackedIncident { id: IncidentId(open.id.clone()), opening_event: None, first_seen: examined }
        });
        let memory = Memory {
            seen,
            incident: stored.incident.map(Into::into).or(unread_incident),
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
        let outbox = Outbox {
            sent: each(stored.notices),
            latest: stored.last_report.map(Into::into).zip(stored.last_report_at),
            queued: stored.queued.map(Into::into),
            reminder: stored.reminder.map(Into::into),
            open_incidents: incidents.into_iter().map(|open| IncidentId(open.id)).collect(),
            pages: Pages { open: pages(alarms), expected: pages(expected), ok_failing_since },
            awaits_unmute: stored.muted,
        };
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

impl From<StoredRateLimit> for RateLimit {
    fn from(StoredRateLimit { sent, sent_to_chat }: StoredRateLimit) -> Self {
        Self { chat: sent_to_chat.unwrap_or_else(|| sent.clone()), text: sent }
    }
}

impl From<RateLimit> for StoredRateLimit {
    fn from(RateLimit { text, chat }: RateLimit) -> Self {
        Self { sent: text, sent_to_chat: Some(chat) }
    }
}

impl From<StoredDigests> for Digests {
    fn from(stored: StoredDigests) -> Self {
        let failing = stored.failing.into_iter().map(|StoredFailingDigest { topic, team, since, retry_at }| {
            let address = Address { topic: topic.into(), team: team.as_deref().and_then(Team::named) };
            (address, FailingDigest { since, retry_at })
        });
        Self { lease: lease(stored.lease, stored.lease_owner), reminded: stored.reminded, failing: failing.collect() }
    }
}

impl From<Digests> for StoredDigests {
    fn from(Digests { lease, reminded, failing }: Digests) -> Self {
        let (lease, lease_owner) = lease.map(|lease| (lease.until, lease.owner)).unzip();
        let failing = failing.into_iter().map(|(Address { topic, team }, FailingDigest { since, retry_at })| {
            StoredFailingDigest { topic: topic.into(), team: team.map(|team| team.to_string()), since, retry_at }
        });
        Self { lease, lease_owner, reminded, failing: failing.collect() }
    }
}

impl StoredPage {
    /// An earlier version stored no labels. Its pages get the `usual` labels, which they nearly always had.
    fn into_page(self, usual: &Labels) -> OpenPage {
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

impl From<StoredPauses> for Pauses {
    fn from(stored: StoredPauses) -> Self {
        let pause = |StoredPause { pattern, roots, until, reason, mute }| Pause {
            pattern,
            roots: roots.into_iter().collect(),
            until,
            reason: reason.as_deref().map(Masked::new),
            mutes: mute,
        };
        Self(stored.pauses.into_iter().map(pause).collect())
    }
}

impl From<Pauses> for StoredPauses {
    fn from(Pauses(pauses): Pauses) -> Self {
        let pause = |Pause { pattern, roots, until, reason, mutes }| StoredPause {
            pattern,
            roots: roots.into_iter().collect(),
            until,
            reason: reason.map(|text| text.to_string()),
            mute: mutes,
        };
        Self { pauses: pauses.into_iter().map(pause).collect() }
    }
}

impl From<StoredRepeats> for Repeats {
    fn from(StoredRepeats { sameness, told, told_at, topics, count, counted }: StoredRepeats) -> Self {
        Self {
            fingerprint: sameness,
            sent_key: told,
            sent_at: told_at,
            topics: each(topics),
            count,
            counted_key: counted,
        }
    }
}

impl From<Repeats> for StoredRepeats {
    fn from(Repeats { fingerprint, sent_key, sent_at, topics, count, counted_key }: Repeats) -> Self {
        Self {
            sameness: fingerprint,
            told: sent_key,
            told_at: sent_at,
            topics: each(topics),
            count,
            counted: counted_key,
        }
    }
}
