//! The end of a sweep: one digest of everything that is queued for people.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use chrono::TimeDelta;
use futures_util::{StreamExt, stream};

use super::listing::Listing;
use super::reminders::StillBroken;
use super::survey::Survey;
use crate::engine::Run;
use crate::engine::ledger::{Case, Digests, Queued, Stored, Subject};
use crate::engine::notify::publish;
use crate::model::Time;
use crate::ports::{Clock, Store, Topics};
use crate::report::{DigestLine, DigestReason, Topic, digest};

/// How long old failures wait for the rest of a first sweep, so that they arrive as one digest.
const BACKLOG_WAIT: TimeDelta = TimeDelta::hours(1);
/// Chat throttles, and email suspends, above ten messages a second.
const BETWEEN_PARTS: Duration = Duration::from_millis(1100);
const TO_MARK: Duration = Duration::from_secs(4);
/// For each topic. More could not be marked as sent in the time left, and go with the next sweep.
const MAX_STACKS: usize = 2_000;
const WRITES_AT_ONCE: usize = 16;

/// What the ledger shows is left for the end of a sweep.
pub struct Chores {
    /// `None` if the item is damaged.
    pub digests: Option<Stored<Digests>>,
    broken: StillBroken,
    /// For each topic that is configured, what its digest must name.
    queues: BTreeMap<Topic, Vec<Entry>>,
    now: Time,
}

struct Entry {
    key: String,
    line: DigestLine,
    why: DigestReason,
    since: Time,
}

impl Chores {
    pub fn new(topics: Vec<Topic>, now: Time) -> Self {
        let queues = topics.into_iter().map(|topic| (topic, Vec::new())).collect();
        Self { digests: Some(Stored::empty(Digests::KEY)), broken: StillBroken::default(), queues, now }
    }

    pub fn consider(&mut self, subject: &Subject, case: &Case, expires: Time, listing: &Listing) {
        if let Subject::Failures(id) = subject
            && let Some(stack) = listing.get(id)
        {
            self.broken.consider(&subject.key(), stack, case, expires, self.now);
        }
        let Some((line, _)) = case.last_report() else { return };
        for (topic, entries) in self.queues.iter_mut().filter(|(_, entries)| entries.len() < MAX_STACKS) {
            if let Some(&Queued { why, since, .. }) = case.queues().find(|queued| queued.topics.contains(topic)) {
                entries.push(Entry { key: subject.key(), line: line.clone(), why, since });
            }
        }
    }
}

/// `unfinished` means that the sweep left stacks for next time.
pub async fn attend(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    chores: Chores,
    listing: &Listing,
    unfinished: bool,
) -> Result<()> {
    let Chores { digests, broken, queues, now } = chores;
    // Any write moves an item's expiry on.
    let renewed = change_each(ports, &broken.expiring, |_, _| {}).await;
    let can_wait = |entry: &Entry| unfinished && entry.why == DigestReason::Old && now - entry.since < BACKLOG_WAIT;
    let first_due = queues.values().flatten().find(|entry| !can_wait(entry));
    // One broken item must not leave stacks untold. With no lease, the worst is a digest that is sent twice.
    let send_without_lease = async || {
        let Some(entry) = first_due else { return Ok(()) };
        // If cases cannot be written either, the same digest would go out every two minutes.
        Stored::<Case>::change(ports, &entry.key, |_| {}).await?;
        send(run, ports, &queues).await
    };
    let Some(mut digests) = digests else { return send_without_lease().await.and(renewed) };
    let remind = broken.is_reminder_due(&digests, now);
    if digests.is_leased(now) || !(remind || first_due.is_some()) {
        return renewed;
    }
    match digests.try_change(ports, |digests| digests.claim(run.lease())).await {
        Ok(true) => {}
        Ok(false) => return renewed,
        Err(error) => return send_without_lease().await.and(Err(error)),
    }
    let sent = if remind {
        send_with_reminder(run, ports, &mut digests, &broken.blocked, listing).await
    } else {
        send(run, ports, &queues).await
    };
    digests.amend(ports, |digests| digests.release(run.lease())).await.and(sent).and(renewed)
}

/// The reminder is queued first, so that a topic that fails still gets it later.
async fn send_with_reminder(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    digests: &mut Stored<Digests>,
    blocked: &[String],
    listing: &Listing,
) -> Result<()> {
    let now = ports.now();
    let people: Vec<Topic> = ports.topics().into_iter().filter(|topic| topic.is_read_by_people()).collect();
    let queued = change_each(ports, blocked, |_, case| case.queue_reminder(&people, now)).await;
    digests.amend(ports, |digests| digests.record_reminder(now)).await?;
    send(run, ports, &Survey::read(ports, listing).await?.chores.queues).await.and(queued)
}

/// One topic's failure does not stop another's digest.
async fn send(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    queues: &BTreeMap<Topic, Vec<Entry>>,
) -> Result<()> {
    let mut reached: BTreeMap<&String, (&DigestLine, Vec<Topic>)> = BTreeMap::new();
    let mut result = Ok(());
    for (&topic, entries) in queues {
        let members: Vec<_> = entries.iter().map(|entry| (entry.why, &entry.line)).collect();
        for (nth, (message, named)) in digest(topic, &members).into_iter().enumerate() {
            if nth > 0 {
                if run.budget(TO_MARK) < BETWEEN_PARTS {
                    break;
                }
                tokio::time::sleep(BETWEEN_PARTS).await;
            }
            if let (_, Err(error)) = publish(run, ports, &[topic], |_| message.clone()).await {
                result = Err(error);
                break;
            }
            for Entry { key, line, .. } in named.into_iter().map(|position| &entries[position]) {
                reached.entry(key).or_insert((line, Vec::new())).1.push(topic);
            }
        }
    }
    let record = |key: &String, case: &mut Case| {
        let (line, topics) = &reached[key];
        case.record_digest(line, topics);
    };
    change_each(ports, reached.keys().copied(), record).await.and(result)
}

/// Tries every one, and gives the first error.
async fn change_each<'a>(
    ledger: &(impl Store + Clock),
    keys: impl IntoIterator<Item = &'a String>,
    change: impl Fn(&String, &mut Case),
) -> Result<()> {
    let change_one = async |key: &String| Stored::change(ledger, key, |case| change(key, case)).await;
    stream::iter(keys).map(change_one).buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
}
