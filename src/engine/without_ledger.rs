//! What is still done for a stack's event when its case cannot be read or written.
//!
//! Nothing is continued, and only a critical alert or its OK is sent. A sweep sends nothing, as it would repeat itself
//! every two minutes. Whatever is not done ends in an error, so that Lambda retries the event and then raises an alarm.

use std::time::Duration;

use anyhow::{Error, Result};

use super::deliver::take_slots;
use super::ledger::Case;
use super::subjects::{Details, Observation, Subject, SubjectState};
use super::{Outcome, Run, log, publish};
use crate::alerts::{Outbox, Outgoing, Plan};
use crate::assess::{Alert, Caller};
use crate::ports::Ports;
use crate::report::{Delivery, TopicSet};

/// With no rate limit, only a random delay keeps a storm under the ten emails a second that SNS allows.
const MAX_DELAY: Duration = Duration::from_secs(15);

pub async fn after_failed_load(run: &Run<'_>, ports: &impl Ports, subject: &Subject, error: Error) -> Result<Outcome> {
    if !subject.is_from_an_event() || !matches!(subject, Subject::Stack(_)) {
        return Err(error);
    }
    match subject.observe(run, ports, &Case::default(), true).await {
        Observation::Found(state) => send(run, ports, *state, error).await,
        Observation::NothingToReport => Ok(Outcome::Done),
        _ => Err(error),
    }
}

/// Sends what cannot wait for the ledger, which failed with `error`.
pub async fn send(run: &Run<'_>, ports: &impl Ports, state: SubjectState, error: Error) -> Result<Outcome> {
    let Some(stack) = state.resolved_stack() else { return send_alert(run, ports, state, error).await };
    let (audience, destinations) = (state.audience(run, ports.now()), run.destinations(ports));
    let plan = Plan::new(&state.condition, &audience, &Outbox::default(), &destinations, ports.now());
    publish::oks(run, ports, stack, &plan.unrecorded_pages).await;
    Err(error)
}

async fn send_alert(run: &Run<'_>, ports: &impl Ports, state: SubjectState, error: Error) -> Result<Outcome> {
    let Details::Failed(mut failed) = state.details else { return Err(error) };
    failed.assessment = failed.examination.assess(Caller::FunctionWithoutLedger, run.policy, None);
    let mut state = failed.into_state();
    let Some(alert) = state.condition.alert.clone().filter(Alert::is_critical) else { return Err(error) };

    let (stack, team, now) = (state.stack().clone(), state.memory.team.clone(), ports.now());
    let audience = state.audience(run, now);
    // With no case there is no digest to queue an old failure in, so it is sent like a new one.
    let outgoing = Outgoing::new(alert.clone(), audience, &Outbox::default(), &run.destinations(ports), now);
    let mut topics = &outgoing.to_send() | &outgoing.to_digest();
    let people: TopicSet = topics.iter().copied().filter(|topic| topic.is_read_by_people()).collect();
    match take_slots(ports, &people, team.as_ref(), &stack, &alert).await {
        Ok(granted) if granted.is_empty() && !outgoing.will_page() => return Err(error),
        Ok(granted) => topics = &(&topics - &people) | &granted,
        // The whole ledger is down, and not just this case.
        Err(_) => tokio::time::sleep(MAX_DELAY.min(run.read_budget()).mul_f64(fastrand::f64())).await,
    }
    log::warning(&error);
    state.log_decision();
    let mut report = state.report(run, ports, &outgoing, true).await;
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
