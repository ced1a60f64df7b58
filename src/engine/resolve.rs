//! Closes an incident whose end no other report tells.

use anyhow::Result;

use super::ledger::{Case, Stored};
use super::run::{Round, TO_REPORT};
use super::{Outcome, Run, notify, page};
use crate::assess::{Audience, Kind, Memory, Notice, muted_until};
use crate::diagnosis::Diagnosis;
use crate::model::{DescribedStack, MentionedStack, Stack, StackId, Status, Time};
use crate::ports::{CallError, Called, Clock, ErrorKind, Events, Store, Topics, within};
use crate::report::{Voice, Writer};

/// The `resolved` that some topic lacks, for a stack that is out. `next` is about to be told, and may say it.
pub fn owed(run: &Run<'_>, sns: &impl Topics, case: &Case, stack: &StackId, next: Option<&Notice>) -> Option<Notice> {
    let incident = case.to_resolve(next)?;
    let audience = Audience { team: case.memory().team.clone(), is_quiet: run.policy.is_quiet(stack), is_muted: false };
    let notice = Notice::new(Kind::Resolved, incident.id.clone(), incident, audience);
    (case.open_incidents() > 0 || !notify::owed(run, sns, case, &notice).is_empty()).then_some(notice)
}

/// One odd description must not close a page, so the stack's events have to agree with it.
pub async fn confirm(
    run: &Run<'_>,
    events: &impl Events,
    id: &StackId,
    described: Option<DescribedStack>,
) -> Called<Stack> {
    let latest = within(run.budget(TO_REPORT), events.events(id, None)).await;
    let latest = latest.map(|page| page.items.iter().find_map(|event| event.own));
    match (described, latest) {
        (Some(stack), Ok(Some(status))) if !status.refuses_deployment() => Ok(Stack::Described(stack)),
        (None, Err(error)) if error.is_about_a_missing_stack() => Ok(Stack::Mentioned(MentionedStack {
            id: id.clone(),
            status: Status::DeleteComplete,
            reason: None,
            time: None,
        })),
        (_, Err(error)) => Err(error),
        (_, Ok(_)) => Err(CallError::new(ErrorKind::Unanswered, "its events do not show that its incident is over")),
    }
}

/// Clears the stack's pages, and sends `notice` if there is one. The case is left with `memory`.
pub async fn send(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    mut case: Stored<Case>,
    stack: &Stack,
    notice: Option<Notice>,
    memory: Memory,
    look_again: Option<Time>,
    pauses: &[crate::assess::Pause],
) -> Result<Round> {
    let now = ports.now();
    if !case.try_change(ports, |case| case.claim(memory, run.lease(), now)).await? {
        return Ok(Round::StartOver);
    }
    let look_again = if case.open_incidents() > 1 { Some(now) } else { look_again };
    let cleared = page::clear(run, ports, &mut case, stack).await;
    let outcome = if let Some(mut notice) = notice {
        notice.audience.is_muted = muted_until(pauses, stack.id(), now).is_some();
        let writer = Writer { stack, diagnosis: &Diagnosis::default(), policy: run.policy, voice: Voice::Did, now };
        notify::deliver(run, ports, case, stack.id(), &notice, look_again, async |_| writer.resolved(&notice.incident))
            .await?
    } else {
        case.amend(ports, |case| case.release(run.lease(), None, look_again, ports.now())).await?;
        Outcome::of(look_again)
    };
    cleared.map(|()| Round::Over(outcome))
}
