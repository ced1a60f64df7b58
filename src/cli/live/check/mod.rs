//! What would lose data in, or block, the next deployment. It changes no resource.

mod changes;
mod concern;
mod detect;
mod standing;
mod template;
#[cfg(test)]
mod tests;

use anyhow::Result;
use changes::check_change_set;
use concern::{Code, Concern, Level};
pub use detect::{BLIND_SPOT, detect_drift};
use serde::Serialize;
use standing::check_stack;
pub use standing::{check_drift, family};

use super::session::Session;
use crate::cli::args::{AwsOptions, CheckOptions};
use crate::cli::{Found, output, overview};
use crate::model::Status;
use crate::model::Tool;
use crate::report::{Block, Report, SCHEMA, Subject};
use crate::text::counted;

#[derive(Serialize)]
struct Outcome<'a> {
    schema: u8,
    stack: Subject,
    passed: bool,
    findings: &'a [Concern],
    notes: &'a [&'a str],
    /// The diagnosis, when the status would refuse a deployment.
    report: Option<&'a Report>,
}

pub async fn run(aws: &AwsOptions, options: &CheckOptions) -> Result<Found> {
    let (session, stack) = Session::with_root(aws, &options.stack).await?;
    let mut concerns = Vec::new();
    if let Some(name) = &options.change_set {
        concerns.extend(check_change_set(&session.aws, &stack.id, name).await?);
    }
    let can_detect = matches!(
        stack.state.status,
        Status::CreateComplete | Status::UpdateComplete | Status::ImportComplete | Status::UpdateRollbackFailed
    ) || stack.state.status.is_clean_rollback();
    if options.detect_drift && can_detect {
        concerns.extend(detect_drift(&session.aws, &stack.id).await?);
    } else if options.detect_drift && stack.state.status != Status::ReviewInProgress {
        concerns.push(Concern::new(
            Code::NotChecked,
            &stack.id,
            None,
            &format!("Drift detection cannot run in {}.", stack.state.status),
        ));
    }
    concerns.extend(check_stack(&session.aws, &stack).await);
    concerns.sort_by_key(|concern| concern.level);
    let refuses = concerns.iter().any(|concern| concern.code == Code::RefusesDeployment);
    let examination = if refuses { Some(session.examine(stack.clone(), true).await?) } else { None };

    let count = |level: Level| concerns.iter().filter(|concern| concern.level == level).count();
    let passed = count(Level::Problem) == 0 && !(options.strict && count(Level::Warning) > 0);
    let notes = [
        options
            .change_set
            .is_none()
            .then_some("No change set was given, so replacements and removals were not checked."),
        Some(if options.detect_drift {
            BLIND_SPOT
        } else {
            "Drift is as of the last detection, if there was one. --detect-drift runs a new one."
        }),
    ];
    let notes: Vec<&str> = notes.into_iter().flatten().collect();
    let verdict = format!(
        "{} {} the check: {}, {}",
        stack.id,
        if passed { "passes" } else { "fails" },
        counted(count(Level::Problem), "problem"),
        counted(count(Level::Warning), "warning")
    );
    let mut blocks = vec![Block::Heading(verdict)];
    blocks.extend(concern_blocks(&concerns));
    blocks.extend(notes.iter().map(|&note| Block::Paragraph(note.to_owned())));
    blocks.extend(examination.iter().flat_map(overview::page));
    let outcome = Outcome {
        schema: SCHEMA,
        stack: Subject::new(&stack.id, stack.state.status, Tool::of(&stack)),
        passed,
        findings: &concerns,
        notes: &notes,
        report: examination.as_ref().map(|found| &found.report),
    };
    output::print_as(options.format, &outcome, &blocks)?;
    Ok(Found::problem_if(!passed))
}

/// `concerns` are sorted by level.
pub fn concern_blocks(concerns: &[Concern]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for group in concerns.chunk_by(|a, b| a.level == b.level) {
        blocks.push(Block::Heading(
            match group[0].level {
                Level::Problem => "Problems",
                Level::Warning => "Warnings",
                Level::Note => "Other replacements and removals",
            }
            .to_owned(),
        ));
        let line = |Concern { stack, logical_id, text, .. }: &Concern| {
            format!("{stack}{}: {text}", logical_id.as_ref().map(|id| format!(" > {id}")).unwrap_or_default())
        };
        blocks.extend(group.iter().map(line).map(Block::line));
    }
    blocks
}
