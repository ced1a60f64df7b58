//! Asks the user the questions of `recover` on a terminal.

use anyhow::{Context, Result};
use dialoguer::Input;

use super::plan::{Choices, RecoveryPlan};
use crate::assess::Move;
use crate::cli::output;
use crate::text::listed;

/// Asks which move to make. Returns `None` if the user wants to change nothing.
pub fn which_move(choices: &Choices) -> Result<Option<Move>> {
    let moves = choices.moves();
    output::say("\nWhat can be done, best first:");
    let lines: Vec<String> = moves.iter().map(|&chosen| choices.describe(chosen)).collect();
    Ok(pick(&lines, "Number of the move, or Enter to change nothing", 1)?.first().map(|&position| moves[position]))
}

/// Asks which blockers to skip or retain, and adds them to the plan. If only one is eligible, it asks nothing.
pub fn which_names(choices: &Choices, plan: &mut RecoveryPlan) -> Result<()> {
    let eligible: Vec<String> = choices.eligible(plan.chosen).into_iter().collect();
    plan.names = choices.suggested(plan.chosen);
    if eligible.len() > 1 {
        output::say(&format!("\nCloudFormation would {} any of these:", plan.verb()));
        let prompt = format!("Numbers to {}, or Enter for {}", plan.verb(), listed(&plan.names));
        let picked = pick(&eligible, &prompt, eligible.len())?;
        if !picked.is_empty() {
            plan.names = picked.into_iter().map(|position| eligible[position].clone()).collect();
        }
    }
    Ok(())
}

/// Shows `lines` as a numbered menu, and returns the positions of those that the user picks, up to `most`.
fn pick(lines: &[String], prompt: &str, most: usize) -> Result<Vec<usize>> {
    lines.iter().zip(1..).for_each(|(line, number)| output::say(&format!("  {number}. {line}")));
    let position = |word: &str| word.parse::<usize>().ok()?.checked_sub(1).filter(|&position| position < lines.len());
    let positions = |answer: &str| {
        let picked: Vec<usize> =
            answer.split([' ', ',']).filter(|word| !word.is_empty()).map(position).collect::<Option<_>>()?;
        (picked.len() <= most).then_some(picked)
    };
    let complaint =
        if most == 1 { "Type one number from the list." } else { "Type numbers from the list, separated by spaces." };
    let answer: String = Input::new()
        .with_prompt(prompt)
        .allow_empty(true)
        .validate_with(|answer: &String| positions(answer).map(drop).ok_or(complaint))
        .interact_text()
        .context("nothing was changed")?;
    Ok(positions(&answer).unwrap_or_default())
}

/// Asks a yes-or-no question. The answer must be followed by Enter, so that a stray key cannot start a delete.
pub fn confirm(question: &str) -> Result<bool> {
    output::say("");
    let answer = Input::<String>::new().with_prompt(format!("{question} [y/N]")).allow_empty(true).interact_text();
    Ok(is_yes(&answer.context("the question was not answered")?))
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
