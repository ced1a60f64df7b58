//! `pause` and `unpause`: the only commands that write to the ledger.

use anyhow::{Result, ensure};
use glob::Pattern;

use super::session::Session;
use crate::assess::Pause;
use crate::aws::Aws;
use crate::cli::args::{AwsOptions, Deployment, PauseOptions};
use crate::cli::{Found, output};
use crate::engine::{Pauses, Stored};
use crate::model::Time;
use crate::ports::Clock;
use crate::text::{Masked, span, when};

/// Each look at a stack reads them all.
const MAX_PAUSES: usize = 200;
const MAX_REASON: usize = 300;

async fn ledger(aws: &AwsOptions, deployment: &Deployment) -> Result<(Aws, Stored<Pauses>)> {
    let (session, table) = Session::with_output(aws, deployment, "LedgerTable").await?;
    let ledger = session.aws.with_ledger(table);
    let pauses = Stored::load(&ledger, Pauses::KEY).await?;
    Ok((ledger, pauses))
}

pub async fn pause(aws: &AwsOptions, options: &PauseOptions) -> Result<Found> {
    let Some(length) = options.length else {
        let (ledger, pauses) = ledger(aws, &options.deployment).await?;
        return list(&pauses, ledger.now());
    };
    ensure!(
        length <= Pauses::LONGEST,
        "--for is {}, and a pause lasts at most {}.",
        span(length),
        span(Pauses::LONGEST)
    );
    let reason = options.reason.as_deref().map(Masked::new).filter(|reason| !reason.is_empty());
    ensure!(reason.as_ref().is_none_or(|reason| reason.len() <= MAX_REASON), "--reason is over {MAX_REASON} bytes.");
    let (ledger, mut pauses) = ledger(aws, &options.deployment).await?;
    let now = ledger.now();
    ensure!(
        in_force(&pauses, now).count() < MAX_PAUSES,
        "there are {MAX_PAUSES} pauses already: lift some, or use a pattern."
    );
    let pattern = options.pattern.as_ref().map_or("*", Pattern::as_str).to_owned();
    let pause = Pause { pattern, until: now + length, reason, mutes: options.mute };
    pauses.amend(&ledger, |pauses| pauses.add(&pause, now)).await?;
    output::print(&format!("Paused {}", describe(&pause)))?;
    output::say("A failure that it would have continued meanwhile goes to a person, and is not taken up afterwards.");
    Ok(Found::Nothing)
}

/// A problem is found if a wider pause still covers the stack that was named.
pub async fn unpause(aws: &AwsOptions, pattern: Option<&Pattern>, deployment: &Deployment) -> Result<Found> {
    let (ledger, mut pauses) = ledger(aws, deployment).await?;
    let now = ledger.now();
    let is_named =
        |pause: &Pause| pattern.is_none_or(|glob| glob.as_str() == pause.pattern || glob.matches(&pause.pattern));
    let lifted: Vec<String> = in_force(&pauses, now)
        .filter(|pause| is_named(pause))
        .map(|pause| format!("Lifted {}", describe(pause)))
        .collect();
    if lifted.is_empty() {
        output::print("There is no such pause.")?;
    } else {
        pauses.amend(&ledger, |pauses| pauses.lift(is_named, now)).await?;
        output::print(&lifted.join("\n"))?;
    }
    let wider = pattern.and_then(|name| pauses.0.iter().find(|pause| pause.covers(name.as_str(), now)));
    if let Some(wider) = wider {
        output::print(&format!("It is still under the pause of {}", describe(wider)))?;
    }
    Ok(Found::problem_if(wider.is_some()))
}

fn list(pauses: &Pauses, now: Time) -> Result<Found> {
    let lines: Vec<String> = in_force(pauses, now).map(describe).collect();
    output::print(&if lines.is_empty() { "Nothing is paused.".to_owned() } else { lines.join("\n") })?;
    Ok(Found::Nothing)
}

fn in_force(pauses: &Pauses, now: Time) -> impl Iterator<Item = &Pause> {
    pauses.0.iter().filter(move |pause| now < pause.until)
}

fn describe(Pause { pattern, until, reason, mutes }: &Pause) -> String {
    let muted = if *mutes { ", muted" } else { "" };
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{} until {}{muted}{reason}", Masked::new(pattern), when(*until))
}
