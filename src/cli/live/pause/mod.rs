//! `pause` and `unpause`: the only commands that write to the ledger.

mod matches;

use anyhow::{Result, ensure};
use glob::Pattern;
use matches::Matches;

use super::session::Session;
use crate::assess::Pause;
use crate::cli::args::{AwsOptions, Deployment, PauseOptions};
use crate::cli::{Found, output};
use crate::engine::{Pauses, Stored};
use crate::logs::looks_nested;
use crate::model::Time;
use crate::ports::Clock;
use crate::text::{Masked, listed, span, when};

/// Each look at a stack reads them all.
const MAX_PAUSES: usize = 200;
const MAX_REASON: usize = 300;
const EVERY_STACK: &str = "*";

async fn connect(aws: &AwsOptions, deployment: &Deployment) -> Result<(Session, Stored<Pauses>)> {
    let (mut session, table) = Session::with_output(aws, deployment, "LedgerTable").await?;
    session.aws = session.aws.with_ledger(table);
    let pauses = Stored::load(&session.aws, Pauses::KEY).await?;
    Ok((session, pauses))
}

/// A problem is found if the name seems to be a nested stack's, and its root cannot be found.
pub async fn pause(aws: &AwsOptions, options: &PauseOptions) -> Result<Found> {
    let Some(length) = options.length else {
        let (session, pauses) = connect(aws, &options.deployment).await?;
        return list(&pauses, session.aws.now());
    };
    ensure!(
        length <= Pauses::LONGEST,
        "--for is {}, and a pause lasts at most {}.",
        span(length),
        span(Pauses::LONGEST)
    );
    let reason = options.reason.as_deref().map(Masked::new).filter(|reason| !reason.is_empty());
    ensure!(reason.as_ref().is_none_or(|reason| reason.len() <= MAX_REASON), "--reason is over {MAX_REASON} bytes.");
    let (session, mut pauses) = connect(aws, &options.deployment).await?;
    let (patterns, found) = match &options.pattern {
        Some(pattern) => patterns_to_pause(&session, pattern).await,
        None => (vec![EVERY_STACK.to_owned()], Found::Nothing),
    };
    let now = session.aws.now();
    ensure!(
        pauses.in_force(now).count() + patterns.len() <= MAX_PAUSES,
        "there can be at most {MAX_PAUSES} pauses: lift some, or use a pattern."
    );
    let new = |pattern| Pause { pattern, until: now + length, reason: reason.clone(), mutes: options.mute };
    let added: Vec<Pause> = patterns.into_iter().map(new).collect();
    pauses.amend(&session.aws, |pauses| added.iter().for_each(|pause| pauses.add(pause, now))).await?;
    for pause in &added {
        output::print(&format!("Paused {}", describe(pause)))?;
        for longer in pauses.in_force(now).filter(|other| other.pattern == pause.pattern && other.until > pause.until) {
            output::say(&format!("A longer pause stands too, and unpause would lift both: {}", describe(longer)));
        }
    }
    output::say("A failure that it would have continued meanwhile goes to a person, and is not taken up afterwards.");
    Ok(found)
}

/// Only a root's rollback is ever continued, so a nested stack's name stands for its root, as in the other commands.
async fn patterns_to_pause(session: &Session, pattern: &Pattern) -> (Vec<String>, Found) {
    let as_given = vec![pattern.to_string()];
    match matches::of(session, pattern).await {
        Matches::NestedIn(roots) => {
            output::say(&format!("{pattern} matches only nested stacks, so the pause is on {}.", listed(&roots)));
            (roots.into_iter().collect(), Found::Nothing)
        }
        Matches::Nothing | Matches::CannotTell if looks_nested(pattern.as_str()) => {
            output::say(&format!(
                "{pattern} is named like a nested stack, and its root could not be found in {}. This pause holds \
                 only a rollback whose events show that stack. To hold every one, pause the root.",
                session.region
            ));
            (as_given, Found::Problem)
        }
        Matches::Nothing => {
            output::say(&format!(
                "{pattern} matches no stack in {}, so check its spelling. The pause is kept, and covers any such \
                 stack in another region, or one that is made later.",
                session.region
            ));
            (as_given, Found::Nothing)
        }
        Matches::RootStacks | Matches::CannotTell => (as_given, Found::Nothing),
    }
}

/// A problem is found if a wider pause still covers the stack that was named.
pub async fn unpause(aws: &AwsOptions, pattern: Option<&Pattern>, deployment: &Deployment) -> Result<Found> {
    let (session, mut pauses) = connect(aws, deployment).await?;
    let mut names: Vec<String> = pattern.iter().map(ToString::to_string).collect();
    if let Some(pattern) = pattern
        && let Matches::NestedIn(roots) = matches::of(&session, pattern).await
    {
        names.extend(roots);
    }
    let now = session.aws.now();
    let is_named =
        |pause: &Pause| names.contains(&pause.pattern) || pattern.is_none_or(|glob| glob.matches(&pause.pattern));
    let lifted: Vec<String> = pauses
        .in_force(now)
        .filter(|pause| is_named(pause))
        .map(|pause| format!("Lifted {}", describe(pause)))
        .collect();
    if lifted.is_empty() {
        output::print("There is no such pause.")?;
    } else {
        pauses.amend(&session.aws, |pauses| pauses.lift(is_named, now)).await?;
        output::print(&lifted.join("\n"))?;
    }
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let wider = pauses.0.iter().find(|pause| pause.covers(&names, now));
    if let Some(wider) = wider {
        output::print(&format!("It is still under the pause of {}", describe(wider)))?;
    }
    Ok(Found::problem_if(wider.is_some()))
}

fn list(pauses: &Pauses, now: Time) -> Result<Found> {
    let lines: Vec<String> = pauses.in_force(now).map(describe).collect();
    output::print(&if lines.is_empty() { "Nothing is paused.".to_owned() } else { lines.join("\n") })?;
    Ok(Found::Nothing)
}

fn describe(Pause { pattern, until, reason, mutes }: &Pause) -> String {
    let muted = if *mutes { ", muted" } else { "" };
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{} until {}{muted}{reason}", Masked::new(pattern), when(*until))
}
