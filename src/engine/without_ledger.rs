//! What is still done for a stack's event when its case cannot be read or written.
//!
//! Nothing is continued, and only a critical alert is sent. A sweep sends nothing, as it would repeat itself every two
//! minutes. Whatever is not done ends in an error, so that Lambda retries the event and then raises an alarm.

use std::time::Duration;

use anyhow::{Error, Result};

use super::deliver::take_slots;
use super::ledger::Case;
use super::subjects::{Details, Observation, Sighting, Subject};
use super::{Outcome, Run, log, publish};
use crate::alerts::{Audience, Outbox, Outgoing};
use crate::assess::Caller;
use crate::ports::Ports;
use crate::report::{Delivery, TopicSet};

/// With no rate limit, only a random delay keeps a storm under the ten emails a second that SNS allows.
const MAX_DELAY: Duration = Duration::from_secs(15);

pub async fn after_failed_load(run: &Run<'_>, ports: &impl Ports, subject: &Subject, error: Error) -> Result<Outcome> {
    let Subject::Stack(stack) = subject else { return Err(error) };
    if !subject.is_from_an_event() {
        return Err(error);
    }
    match stack.observe_without_ledger(run, ports, &Case::default()).await {
        Observation::Found(sighting) => alert(run, ports, *sighting, error).await,
        Observation::NothingWrong => Ok(Outcome::Done),
        _ => Err(error),
    }
}

/// `error` is the ledger's.
pub async fn alert(run: &Run<'_>, ports: &impl Ports, sighting: Sighting, error: Error) -> Result<Outcome> {
    let Details::Failed(mut failed) = sighting.details else { return Err(error) };
    failed.assessment = failed.examination.assess(Caller::FunctionWithoutLedger, run.policy, None);
    let mut sighting = failed.into_sighting();
    let Some(alert) = sighting.alert.clone().filter(crate::assess::Alert::is_critical) else { return Err(error) };

    let (stack, team, now) = (sighting.stack().clone(), sighting.memory.team.clone(), ports.now());
    let audience = Audience::of(&sighting.root, team.clone(), run.policy, &sighting.pauses, now);
    // With no case there is no digest to queue an old failure in, so it is sent like a new one.
    let outgoing = Outgoing::new(alert.clone(), audience, &Outbox::default(), &run.destinations(ports), now);
    let mut topics = &outgoing.to_send() | &outgoing.to_digest();
    let people: TopicSet = topics.iter().copied().filter(|topic| topic.is_read_by_people()).collect();
    match take_slots(ports, &people, team.as_ref(), &stack, &alert).await {
        Ok(granted) if granted.is_empty() && !outgoing.pages() => return Err(error),
        Ok(granted) => topics = &(&topics - &people) | &granted,
        // The whole ledger is down, and not just this case.
        Err(_) => tokio::time::sleep(MAX_DELAY.min(run.read_budget()).mul_f64(fastrand::f64())).await,
    }
    log::warning(&error);
    sighting.log_decision();
    let mut report = sighting.report(run, ports, &outgoing, true).await;
    report.set_delivery(Delivery::Unrecorded);
    let default_slots =
        async |refused: &TopicSet| take_slots(ports, refused, None, &stack, &alert).await.unwrap_or(refused.clone());
    let published = publish::report(run, ports, &report, &topics, default_slots).await;
    // An error makes Lambda retry, which repeats the alert. That is worthwhile only if no person has got it.
    if published.sent.iter().any(|topic| topic.is_read_by_people()) {
        Ok(Outcome::Done)
    } else {
        published.result.and(Err(error))
    }
}
