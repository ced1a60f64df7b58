//! The end of a sweep: for each team, one digest of everything that is queued for people.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::queues::{Entry, Queues};
use super::reminders::StillBroken;
use super::survey::{Survey, View};
use crate::assess::muted_until;
use crate::engine::Run;
use crate::engine::ledger::{Case, Digests, Stored, Subject};
use crate::engine::post::publish;
use crate::model::Time;
use crate::ports::{Called, Clock, Store, Topics};
use crate::report::{Address, DigestLine, Topic, digest};

/// Chat throttles, and email suspends, above ten messages a second.
const BETWEEN_PARTS: Duration = Duration::from_millis(1100);
const TO_MARK: Duration = Duration::from_secs(4);
const WRITES_AT_ONCE: usize = 16;

/// What the ledger shows is left for the end of a sweep.
pub struct Chores {
    /// `None` if the item is damaged.
    pub digests: Option<Stored<Digests>>,
    broken: StillBroken,
    pub queues: Queues,
    now: Time,
}

impl Chores {
    pub fn new(topics: Vec<Topic>, now: Time) -> Self {
        Self {
            digests: Some(Stored::empty(Digests::KEY)),
            broken: StillBroken::default(),
            queues: Queues::new(topics, now),
            now,
        }
    }

    pub fn consider(&mut self, subject: &Subject, case: &Case, expires: Time, view: View) {
        let id = subject.id();
        let is_muted = muted_until(view.pauses, id, self.now).is_some();
        if let (Subject::Failures(_), Some(stack)) = (subject, view.listing.get(id)) {
            self.broken.keep(&subject.key(), stack, case, expires, self.now);
            if !is_muted && !view.policy.is_quiet(id) {
                self.broken.remind_of(&subject.key(), stack, case, self.now);
            }
        }
        if !is_muted {
            self.queues.consider(subject, case);
        }
    }
}

/// `unfinished` means that the sweep left stacks for next time.
pub async fn attend(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    chores: Chores,
    view: View<'_>,
    unfinished: bool,
) -> Result<()> {
    let Chores { digests, broken, queues, now } = chores;
    // Any write moves an item's expiry on.
    let renewed = change_each(ports, &broken.expiring, |_, _| {}).await;
    let due = queues.due(unfinished);
    let first_due = due.values().flatten().next();
    // One broken item must not leave stacks untold. With no lease, the worst is a digest that is sent twice.
    let send_without_lease = async || {
        let Some(entry) = first_due else { return Ok(()) };
        // If cases cannot be written either, the same digest would go out every two minutes.
        Stored::<Case>::change(ports, &entry.subject.key(), |_| {}).await?;
        send(run, ports, &due).await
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
        send_with_reminder(run, ports, &mut digests, &broken.blocked, view).await
    } else {
        send(run, ports, &due).await
    };
    digests.amend(ports, |digests| digests.release(run.lease())).await.and(sent).and(renewed)
}

/// The reminder is queued first, so that a topic that fails still gets it later.
async fn send_with_reminder(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    digests: &mut Stored<Digests>,
    blocked: &[String],
    view: View<'_>,
) -> Result<()> {
    let now = ports.now();
    let people: Vec<Topic> = ports.topics().into_iter().filter(|topic| topic.is_read_by_people()).collect();
    let queued = change_each(ports, blocked, |_, case| case.queue_reminder(&people, now)).await;
    digests.amend(ports, |digests| digests.record_reminder(now)).await?;
    send(run, ports, &Survey::read(ports, view).await?.chores.queues.due(false)).await.and(queued)
}

/// What a team's topic does not take goes into the default one's digest. One topic's failure does not stop another's.
async fn send(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    due: &BTreeMap<Address, Vec<&Entry>>,
) -> Result<()> {
    let mut sent: Vec<(Topic, &Entry)> = Vec::new();
    let mut by_default: BTreeMap<Topic, Vec<&Entry>> = BTreeMap::new();
    let (of_teams, of_nobody): (Vec<_>, Vec<_>) = due.iter().partition(|(address, _)| address.team.is_some());
    by_default.extend(of_nobody.into_iter().map(|(address, entries)| (address.topic, entries.clone())));
    let results = join_all(of_teams.iter().map(|(address, entries)| send_one(run, ports, address, entries))).await;
    for ((address, entries), (named, published)) in of_teams.into_iter().zip(results) {
        sent.extend(named.into_iter().map(|position| (address.topic, entries[position])));
        if published.is_err() {
            by_default.entry(address.topic).or_default().extend(entries);
        }
    }
    let mut result = Ok(());
    for (topic, entries) in by_default {
        let (named, published) = send_one(run, ports, &Address { topic, team: None }, &entries).await;
        sent.extend(named.into_iter().map(|position| (topic, entries[position])));
        result = result.and(published);
    }
    let mut reached: BTreeMap<String, (&DigestLine, Vec<Topic>)> = BTreeMap::new();
    for (topic, Entry { subject, line, .. }) in sent {
        reached.entry(subject.key()).or_insert((line, Vec::new())).1.push(topic);
    }
    let record = |key: &String, case: &mut Case| {
        let (line, topics) = &reached[key];
        case.record_digest(line, topics);
    };
    change_each(ports, reached.keys(), record).await.and(result.context("a digest could not be published"))
}

/// Gives the positions of the entries that went out.
async fn send_one(run: &Run<'_>, sns: &impl Topics, address: &Address, entries: &[&Entry]) -> (Vec<usize>, Called<()>) {
    let members: Vec<_> = entries.iter().map(|entry| (entry.why, &entry.line)).collect();
    let mut sent = Vec::new();
    for (nth, (message, named)) in digest(address, &members).into_iter().enumerate() {
        if nth > 0 {
            if run.budget(TO_MARK) < BETWEEN_PARTS {
                break;
            }
            tokio::time::sleep(BETWEEN_PARTS).await;
        }
        if let Err(error) = publish(run, sns, address.topic, address.team.as_ref(), message).await {
            return (sent, Err(error));
        }
        sent.extend(named);
    }
    (sent, Ok(()))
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
