//! The `pause` and `unpause` commands, which are the only commands that write to the ledger.

mod matches;

use anyhow::{Result, ensure};
use glob::Pattern;
use matches::Matches;

use super::session::Session;
use crate::assess::Pause;
use crate::cli::args::{AwsOptions, OwnStackOption, PauseOptions};
use crate::cli::{Found, output};
use crate::engine::{Damaged, Pauses, Stored};
use crate::logs::looks_nested;
use crate::model::Time;
use crate::ports::Clock;
use crate::text::{Masked, format_duration, format_time, listed};

/// The number of pauses is limited, because the function reads all of them at each look at a stack.
const MAX_PAUSES: usize = 200;
/// The most root stacks that one pause may record. The ledger keeps all the pauses in one item, whose size is limited.
const MAX_ROOTS: usize = 50;
const MAX_REASON: usize = 300;
const EVERY_STACK: &str = "*";

async fn connect(aws: &AwsOptions, deployment: &OwnStackOption) -> Result<Session> {
    let (mut session, table) = Session::with_output(aws, deployment, "LedgerTable").await?;
    session.aws = session.aws.with_ledger(table);
    Ok(session)
}

/// Adds a pause or, with no `--for`, lists the pauses. Returns `Found::Problem` if the name looks like a nested stack's
/// and its root stack cannot be found.
pub async fn pause(aws: &AwsOptions, options: &PauseOptions) -> Result<Found> {
    let Some(length) = options.length else {
        let session = connect(aws, &options.deployment).await?;
        return list(&*Pauses::load(&session.aws).await?, session.aws.now());
    };
    ensure!(
        length <= Pauses::LONGEST,
        "--for is {}, and a pause lasts at most {}.",
        format_duration(length),
        format_duration(Pauses::LONGEST)
    );
    let reason = options.reason.as_deref().map(Masked::new).filter(|reason| !reason.is_empty());
    ensure!(reason.as_ref().is_none_or(|reason| reason.len() <= MAX_REASON), "--reason is over {MAX_REASON} bytes.");
    let session = connect(aws, &options.deployment).await?;
    let mut pauses = Pauses::load(&session.aws).await?;
    let matches = match &options.pattern {
        Some(pattern) => matches::of(&session, pattern).await,
        None => Matches::default(),
    };
    let now = session.aws.now();
    ensure!(
        pauses.in_force(now).count() < MAX_PAUSES,
        "there are {MAX_PAUSES} pauses already: lift some, or use a pattern."
    );
    ensure!(
        matches.roots.len() <= MAX_ROOTS,
        "the pattern matches stacks that are nested in over {MAX_ROOTS} other roots: use one that matches those roots."
    );
    let pattern = options.pattern.as_ref().map_or(EVERY_STACK, Pattern::as_str).to_owned();
    let pause = Pause { pattern, roots: matches.roots, until: now + length, reason, mutes: options.mute };
    pauses.amend(&session.aws, |pauses| pauses.add(&pause, now)).await?;
    output::print(&format!("Paused {}", describe(&pause)))?;
    for longer in pauses.in_force(now).filter(|other| other.pattern == pause.pattern && other.until > pause.until) {
        output::say(&format!("A longer pause is also in force, and unpause would lift both: {}", describe(longer)));
    }
    let found = warn_of_gaps(&pause, matches.count, &session.region);
    output::say("A rollback that fails during the pause is left to a person, even after the pause ends.");
    Ok(found)
}

/// Warns where the pause may do less than was intended. `matched` is how many stacks match the pattern, or `None` if
/// the stacks could not be listed.
fn warn_of_gaps(Pause { pattern, roots, mutes, .. }: &Pause, matched: Option<usize>, region: &str) -> Found {
    if *mutes && !roots.is_empty() {
        output::say(&format!("Alerts about {} are not muted. To mute them, pause that root stack.", listed(roots)));
    }
    if matched.unwrap_or_default() == 0 && looks_nested(pattern) {
        output::say(&format!(
            "{pattern} is named like a nested stack, and its root could not be found in {region}. This pause holds \
             only a rollback whose events show that stack. To hold every one, pause the root."
        ));
        return Found::Problem;
    }
    if matched == Some(0) {
        output::say(&format!(
            "{pattern} matches no stack in {region}, so check its spelling. The pause is kept, and covers any such \
             stack in another region, or one that is made later."
        ));
    }
    Found::Nothing
}

/// Lifts pauses. Returns `Found::Problem` if another pause still covers the named stack or its root stack.
pub async fn unpause(aws: &AwsOptions, pattern: Option<&Pattern>, deployment: &OwnStackOption) -> Result<Found> {
    let session = connect(aws, deployment).await?;
    let mut pauses = match Pauses::load(&session.aws).await {
        Ok(pauses) => pauses,
        // It is not known which pauses the item held, so only a request to lift them all may replace it.
        Err(error) if pattern.is_none() => return replace_damaged(&session, error.downcast()?).await,
        Err(error) => return Err(error),
    };
    let now = session.aws.now();
    let is_named =
        |pause: &Pause| pattern.is_none_or(|glob| glob.as_str() == pause.pattern || glob.matches(&pause.pattern));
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
    let Some(pattern) = pattern else { return Ok(Found::Nothing) };
    let roots = matches::of(&session, pattern).await.roots;
    let names: Vec<&str> = roots.iter().map(String::as_str).chain([pattern.as_str()]).collect();
    let other = pauses.0.iter().find(|pause| pause.covers(&names, now));
    if let Some(other) = other {
        output::print(&format!("It is still under the pause of {}", describe(other)))?;
    }
    Ok(Found::problem_if(other.is_some()))
}

async fn replace_damaged(session: &Session, damaged: Damaged) -> Result<Found> {
    let mut pauses: Stored<Pauses> = damaged.into_empty();
    ensure!(pauses.try_change(&session.aws, |_| {}).await?, "someone else has just changed the pauses: try again.");
    output::print("The record of the pauses was damaged. It has been replaced, and nothing is paused now.")?;
    Ok(Found::Nothing)
}

fn list(pauses: &Pauses, now: Time) -> Result<Found> {
    let lines: Vec<String> = pauses.in_force(now).map(describe).collect();
    output::print(&if lines.is_empty() { "Nothing is paused.".to_owned() } else { lines.join("\n") })?;
    Ok(Found::Nothing)
}

fn describe(Pause { pattern, roots, until, reason, mutes }: &Pause) -> String {
    let muted = if *mutes { ", muted" } else { "" };
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let roots = if roots.is_empty() { String::new() } else { format!(" (nested in {})", Masked::new(&listed(roots))) };
    format!("{}{roots} until {}{muted}{reason}", Masked::new(pattern), format_time(*until))
}
