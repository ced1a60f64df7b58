//! The part of a recovery that needs a person's judgement and rights.

mod follow;
mod plan;

use std::io::IsTerminal;

use anyhow::{Context, Result, anyhow, bail, ensure};
use dialoguer::Input;
use plan::{Move, Plan};

use super::check::{BLIND_SPOT, check_drift, concern_blocks, detect_drift, family};
use super::session::Session;
use crate::aws::Operator;
use crate::cli::args::AwsOptions;
use crate::cli::examine::Examined;
use crate::cli::{Found, output, overview};
use crate::model::{StackId, Status};
use crate::report::{Block, Detail, Form};

pub async fn run(options: &AwsOptions, name: &str, skip: &[String], yes: bool) -> Result<Found> {
    let (session, stack) = Session::with_root(options, name).await?;
    let id = stack.id.clone();
    let status = stack.state.status;
    if !status.refuses_deployment() {
        return output::print(&format!("{id} is in {status}, so there is nothing to recover."))
            .map(|()| Found::Nothing);
    }
    let Examined { examination: before, report } = session.examine(stack, true).await?;
    let stack = before.stack.described().context("the stack could not be described.")?;
    let mut plan = Plan::new(stack, &before.diagnosis)?;
    skip.iter().try_for_each(|name| plan.choose(name))?;
    output::print_page(&report.findings(Detail::FULL))?;
    let asks = !yes && std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    if asks && skip.is_empty() {
        ask_which(&mut plan)?;
    }
    output::print("")?;
    output::print_page(&plan.blocks())?;
    if asks && !std::io::stdout().is_terminal() {
        // Nobody should be asked about a plan that went into a pipe.
        output::say(&Form::Terminal.render(&plan.blocks()));
    }
    ensure!(yes || asks, "nothing was changed: there is no terminal to ask on, so add --yes to go ahead.");
    if asks && !confirm("Go ahead?")? {
        return output::print("Nothing was changed.").map(|()| Found::Problem);
    }

    // The answer may have taken minutes, and it was an answer about that state only.
    let now = session.examine_anew(&id, false).await?.examination;
    let unchanged = now.stack.state() == before.stack.state() && now.diagnosis.reached == before.diagnosis.reached;
    ensure!(
        unchanged,
        "nothing was changed: {id} has moved on since the plan was made, and is now in {}. Run recover again.",
        now.stack.status()
    );
    let last = now.tree.histories.get(&id).and_then(|history| history.events.last().cloned());
    let last = last
        .context("nothing was changed: the stack's events cannot be read, so the operation could not be followed.")?;
    match plan.action {
        Move::Continue => Operator(&session.aws).continue_rollback(&id, &plan.chosen).await?,
        Move::Delete => Operator(&session.aws).delete(&id, &plan.chosen).await?,
    }

    output::print("\nStarted. Ctrl-C stops the watching, not the operation.")?;
    let goes_on = format!(
        "The operation goes on in CloudFormation: cfn-medic diagnose {id} --region {} shows where it stands.",
        id.region()
    );
    let status = tokio::select! {
        status = follow::follow(&session.aws, &id, last) => status.map_err(|error| anyhow!("stopped watching, as {error}. {goes_on}"))?,
        _ = tokio::signal::ctrl_c() => bail!("stopped watching. {goes_on}"),
    };
    // Tokio keeps the signal from here on, so each later wait has to listen for it.
    tokio::select! {
        found = conclude(&session, &id, &plan, status, asks) => found,
        _ = tokio::signal::ctrl_c() => bail!("interrupted. {id} is in {status}."),
    }
}

fn ask_which(plan: &mut Plan) -> Result<()> {
    if plan.eligible.is_empty() {
        return Ok(());
    }
    let names: Vec<String> = plan.eligible.iter().cloned().collect();
    output::say(&format!(
        "\nIf you have fixed the cause, there is no need to {} anything. Otherwise CloudFormation would accept:",
        plan.verb()
    ));
    names.iter().zip(1..).for_each(|(name, number)| output::say(&format!("  {number}. {name}")));
    let pick = |answer: &str| -> Option<Vec<&String>> {
        answer
            .split([' ', ','])
            .filter(|word| !word.is_empty())
            .map(|word| names.get(word.parse::<usize>().ok()?.checked_sub(1)?))
            .collect()
    };
    let answer: String = Input::new()
        .with_prompt(format!("Numbers to {}, or Enter for none", plan.verb()))
        .allow_empty(true)
        .validate_with(|answer: &String| {
            pick(answer).map(drop).ok_or("Type numbers from the list, separated by spaces.")
        })
        .interact_text()
        .context("nothing was changed")?;
    plan.chosen.extend(pick(&answer).into_iter().flatten().cloned());
    Ok(())
}

/// Takes a typed answer and Enter, so that a stray key cannot start a delete.
fn confirm(question: &str) -> Result<bool> {
    output::say("");
    let answer = Input::<String>::new().with_prompt(format!("{question} [y/N]")).allow_empty(true).interact_text();
    Ok(matches!(answer.context("the question was not answered")?.trim().to_lowercase().as_str(), "y" | "yes"))
}

async fn conclude(session: &Session, id: &StackId, plan: &Plan<'_>, status: Status, asks: bool) -> Result<Found> {
    output::print("")?;
    let chosen = plan.chosen_names();
    if !matches!(status, Status::UpdateRollbackComplete | Status::DeleteComplete) {
        output::print("It failed again.\n")?;
        output::print_page(&overview::page(&session.examine_anew(id, true).await?))?;
        return Ok(Found::Problem);
    }
    if status == Status::DeleteComplete {
        let left =
            if chosen.is_empty() { String::new() } else { format!(" Left behind, and still costing money: {chosen}.") };
        return output::print(&format!("{id} is in {status}.{left}")).map(|()| Found::Nothing);
    }
    output::print(&format!("{id} is in {status}, and can be deployed to again. The update that failed is not live."))?;
    // Earlier attempts may have skipped resources too. The recovery stands even if that cannot be read.
    let after = session.examine_anew(id, false).await.map(|after| after.examination.diagnosis).unwrap_or_default();
    let mut skipped = plan.chosen.clone();
    skipped.extend(after.skipped.iter().map(crate::diagnosis::Resource::skip_name));
    let abandoned = after.abandoned.iter().map(|failure| failure.resource.skip_name()).collect();
    for (heading, names) in [
        ("Skipped. Bring these back in line with the template before the next update", skipped),
        ("Left behind by the cleanup", abandoned),
    ] {
        let lines = names.iter().map(|name| Block::line(name.clone()));
        if !names.is_empty() {
            output::print_page(&[Block::Heading(heading.into())].into_iter().chain(lines).collect::<Vec<_>>())?;
        }
    }
    output::print(&format!("\n{BLIND_SPOT}"))?;
    if asks && confirm("Run drift detection now?")? {
        show_drift(session, id).await?;
    } else {
        output::print(&format!("To run it: cfn-medic check {id} --detect-drift --region {}", id.region()))?;
    }
    Ok(Found::Nothing)
}

async fn show_drift(session: &Session, root: &StackId) -> Result<()> {
    let mut concerns = detect_drift(&session.aws, root).await?;
    for stack in family(&session.aws, root).await? {
        concerns.extend(check_drift(&session.aws, &stack).await?);
    }
    if concerns.is_empty() {
        output::print("No drift was found.")
    } else {
        output::print_page(&concern_blocks(&concerns))
    }
}
