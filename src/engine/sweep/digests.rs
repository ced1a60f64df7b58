//! The end of a sweep: it sends each team one digest of everything that is queued for people.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::listing::Listing;
use super::reminders::StillBroken;
use super::survey::{Survey, SweepContext};
use crate::alerts::{Audience, DigestEntry, DigestQueues, SubjectId};
use crate::engine::ledger::{Case, Digests, Stored, case_key};
use crate::engine::{Run, publish};
use crate::model::Time;
use crate::ports::{CallResult, Clock, Store, Topics};
use crate::report::{Address, DigestLine, Topic, TopicSet, digest};

/// Chat throttles, and SNS suspends an email subscription, above ten messages a second.
const BETWEEN_PARTS: Duration = Duration::from_millis(1100);
const RESERVE_TO_RECORD: Duration = Duration::from_secs(4);
const WRITES_AT_ONCE: usize = 16;

type DueDigests<'a> = BTreeMap<Address, Vec<&'a DigestEntry>>;

struct Sent {
    /// The digests that neither their own topic nor the default one took.
    failed: Vec<Address>,
    result: Result<()>,
}

/// What a scan of the ledger shows is left to do at the end of a sweep.
pub struct DigestWork {
    /// `None` if the item that the sweeps share cannot be read.
    pub digests: Option<Stored<Digests>>,
    pub queues: DigestQueues,
    broken: StillBroken,
    now: Time,
}

impl DigestWork {
    pub fn new(topics: TopicSet, now: Time) -> Self {
        let queues = DigestQueues::new(topics, now);
        Self { digests: Some(Stored::empty(Digests::KEY)), queues, broken: StillBroken::default(), now }
    }

    pub fn consider(
        &mut self,
        subject: &SubjectId,
        case: &Case,
        expires: Time,
        audience: &Audience,
        listing: &Listing,
    ) {
        if let SubjectId::Stack(id) = subject
            && let Some(stack) = listing.get(id)
        {
            let key = case_key(subject);
            self.broken.consider_renewing(&key, stack, case, expires, self.now);
            if audience.wants_reminders() {
                self.broken.consider_reminding(&key, stack, case, self.now);
            }
        }
        self.queues.add(subject, &case.outbox, audience);
    }
}

/// `has_backlog` means that the sweep left stacks for the next one.
pub async fn send_due(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    work: DigestWork,
    context: SweepContext<'_>,
    has_backlog: bool,
) -> Result<()> {
    let DigestWork { digests, queues, broken, now } = work;
    // Any write moves an item's expiry on.
    let renewed = change_each(ports, &broken.to_renew, |_, _| {}).await;
    let mut due = queues.due(has_backlog);
    let Some(mut digests) = digests else { return send_without_lease(run, ports, &due).await.and(renewed) };
    due.retain(|address, _| !digests.is_backing_off(address, now));
    let is_reminder_due = broken.is_reminder_due(&digests, now);
    if digests.is_leased(now) || (due.is_empty() && !is_reminder_due) {
        return renewed;
    }
    match digests.try_change(ports, |digests| digests.claim(run.lease())).await {
        Ok(true) => {}
        Ok(false) => return renewed,
        Err(error) => return send_without_lease(run, ports, &due).await.and(Err(error)),
    }
    let Sent { failed, result } = if is_reminder_due {
        send_with_reminder(run, ports, &mut digests, &broken.to_remind_of, context).await?
    } else {
        send(run, ports, &due).await
    };
    let release = |digests: &mut Digests| {
        digests.record_failures(&failed, now);
        digests.release(run.lease());
    };
    digests.amend(ports, release).await.and(result).and(renewed)
}

/// One broken item must not keep people from hearing of a stack. With no lease, a digest can at worst be sent twice.
async fn send_without_lease(run: &Run<'_>, ports: &(impl Store + Topics + Clock), due: &DueDigests<'_>) -> Result<()> {
    let Some(entry) = due.values().flatten().next() else { return Ok(()) };
    // If cases cannot be written either, the same digest would go out every two minutes. So one write is tried first.
    Stored::<Case>::change(ports, &case_key(&entry.subject), |_| {}).await?;
    send(run, ports, due).await.result
}

/// The reminder is queued first, so that a topic that fails now still gets it later.
async fn send_with_reminder(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    digests: &mut Stored<Digests>,
    blocked: &[String],
    context: SweepContext<'_>,
) -> Result<Sent> {
    let now = ports.now();
    let people: TopicSet = ports.topics().into_iter().filter(|topic| topic.is_read_by_people()).collect();
    let reminders_saved = change_each(ports, blocked, |_, case| case.outbox.queue_reminder(&people, now)).await;
    digests.amend(ports, |digests| digests.record_reminder(now)).await?;
    let queues = Survey::read(ports, context).await?.digest_work.queues;
    let Sent { failed, result } = send(run, ports, &queues.due(false)).await;
    Ok(Sent { failed, result: result.and(reminders_saved) })
}

/// What a team's topic does not take goes into the default topic's digest. One topic's failure does not stop another.
async fn send(run: &Run<'_>, ports: &(impl Store + Topics + Clock), due: &DueDigests<'_>) -> Sent {
    let (of_teams, of_no_team): (Vec<_>, Vec<_>) = due.iter().partition(|(address, _)| address.team.is_some());
    let mut for_default: BTreeMap<Topic, Vec<&DigestEntry>> =
        of_no_team.into_iter().map(|(address, entries)| (address.topic, entries.clone())).collect();
    let mut sent: Vec<(Topic, &DigestEntry)> = Vec::new();
    let mut refused_by_teams = Vec::new();
    let results = join_all(of_teams.iter().map(|(address, entries)| send_one(run, ports, address, entries))).await;
    for ((address, entries), (named, published)) in of_teams.into_iter().zip(results) {
        sent.extend(named.into_iter().map(|entry| (address.topic, entry)));
        if published.is_err() {
            refused_by_teams.push(address.clone());
            for_default.entry(address.topic).or_default().extend(entries);
        }
    }
    let (mut failed, mut result) = (Vec::new(), Ok(()));
    for (topic, entries) in for_default {
        let (named, published) = send_one(run, ports, &Address { topic, team: None }, &entries).await;
        sent.extend(named.into_iter().map(|entry| (topic, entry)));
        if published.is_err() {
            let address = Address { topic, team: None };
            failed.extend(refused_by_teams.iter().filter(|refused| refused.topic == topic).cloned().chain([address]));
        }
        result = result.and(published);
    }
    let result = record_sent(ports, sent).await.and(result.context("a digest could not be published"));
    Sent { failed, result }
}

/// Returns the entries that went out. A long digest has several parts, and some may go out before one fails.
async fn send_one<'a>(
    run: &Run<'_>,
    sns: &impl Topics,
    address: &Address,
    entries: &[&'a DigestEntry],
) -> (Vec<&'a DigestEntry>, CallResult<()>) {
    let members: Vec<_> = entries.iter().map(|entry| (entry.reason, &entry.line)).collect();
    let mut sent = Vec::new();
    for (nth, (message, positions)) in digest(address, &members).into_iter().enumerate() {
        if nth > 0 {
            if run.budget(RESERVE_TO_RECORD) < BETWEEN_PARTS {
                break;
            }
            tokio::time::sleep(BETWEEN_PARTS).await;
        }
        if let Err(error) = publish::message(run, sns, address.topic, address.team.as_ref(), message).await {
            return (sent, Err(error));
        }
        sent.extend(positions.into_iter().map(|position| entries[position]));
    }
    (sent, Ok(()))
}

async fn record_sent(ledger: &(impl Store + Clock), sent: Vec<(Topic, &DigestEntry)>) -> Result<()> {
    let mut reached: BTreeMap<String, (&DigestLine, TopicSet)> = BTreeMap::new();
    for (topic, DigestEntry { subject, line, .. }) in sent {
        reached.entry(case_key(subject)).or_insert((line, TopicSet::new())).1.insert(topic);
    }
    let record = |key: &String, case: &mut Case| {
        let (line, topics) = &reached[key];
        case.outbox.record_digest(line, topics);
    };
    change_each(ledger, reached.keys(), record).await
}

/// Tries to change every case, and returns the first error.
async fn change_each<'a>(
    ledger: &(impl Store + Clock),
    keys: impl IntoIterator<Item = &'a String>,
    change: impl Fn(&String, &mut Case),
) -> Result<()> {
    let change_one = async |key: &String| Stored::change(ledger, key, |case| change(key, case)).await;
    stream::iter(keys).map(change_one).buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
}
