//! Raises a stack's page, and clears it wherever it was raised.

use anyhow::{Context, Result};
use futures_util::future::join_all;

use super::Run;
use super::ledger::{Alarm, Case, Stored, pagers};
use super::post::publish;
use crate::model::Stack;
use crate::ports::{CallError, Called, Clock, Store, Topics};
use crate::report::{Report, ReportedStack, Topic, all_clear};

/// Also gives the topics that took it, or may have.
pub async fn raise(run: &Run<'_>, sns: &impl Topics, report: &Report) -> (Vec<Alarm>, Called<()>) {
    let (mut alarms, mut result) = (Vec::new(), Ok(()));
    for team in pagers(report.stack.team.as_ref()) {
        result = publish(run, sns, Topic::Page, team, report.message(Topic::Page)).await;
        if result.as_ref().err().is_none_or(CallError::is_transient) {
            alarms.push(Alarm { team: team.cloned(), is_sure: result.is_ok() });
        }
        if result.is_ok() {
            break;
        }
    }
    (alarms, result)
}

/// For a stack that is out, under a lease. The case keeps whichever OK is still owed.
pub async fn clear(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    case: &mut Stored<Case>,
    stack: &Stack,
) -> Result<()> {
    if case.alarms().is_empty() {
        return Ok(());
    }
    let message = all_clear(&ReportedStack::new(stack.id(), stack.status(), None), ports.now());
    let send = async |alarm: &Alarm| {
        let error = publish(run, ports, Topic::Page, alarm.team.as_ref(), message.clone()).await.err()?;
        Some((alarm.clone(), error))
    };
    let failed: Vec<(Alarm, CallError)> =
        join_all(case.alarms().iter().map(send)).await.into_iter().flatten().collect();
    let left: Vec<Alarm> = failed.iter().map(|(alarm, _)| alarm.clone()).collect();
    case.amend(ports, |case| case.record_oks(run.lease(), &left, ports.now())).await?;
    // A topic that may never have had the ALARM may not even exist, which is no fault.
    let fault = failed.into_iter().find(|(alarm, _)| alarm.is_sure);
    fault.map_or(Ok(()), |(_, error)| Err(error)).context("a page could not be cleared")
}
