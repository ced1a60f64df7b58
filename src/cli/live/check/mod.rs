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
use concern::{Concern, Level};
pub use detect::{BLIND_SPOT, detect_drift};
use serde::Serialize;
use standing::check_stack;
pub use standing::{check_drift, family};

use super::session::Session;
use crate::cli::args::{AwsOptions, CheckOptions};
use crate::cli::examine::Examined;
use crate::cli::rule::{Code, Rule};
use crate::cli::{Found, output, overview};
use crate::model::{AnyStatus, DescribedStack, StackId, Status, Tool};
use crate::report::{Block, Report, SCHEMA, Subject};
use crate::text::counted;

#[derive(Serialize)]
struct Outcome<'a> {
    schema: u8,
    stack: Subject,
    passed: bool,
    findings: Vec<Concern>,
    notes: Vec<String>,
    /// The diagnosis, when the status would refuse a deployment.
    report: Option<&'a Report>,
}

pub async fn run(aws: &AwsOptions, options: &CheckOptions) -> Result<Found> {
    let session = Session::for_stack(aws, &options.stack).await?;
    let Some(stack) = session.look_up(&options.stack).await?.map(|target| target.root) else {
        let id = StackId::parse(&options.stack)
            .unwrap_or_else(|| StackId::partial(Some(&options.stack), Some(&session.region)));
        let absent = Concern::new(Code::NoStack, &id, None, "There is no such stack yet, so nothing was checked.");
        // Unless the caller says otherwise, a mistyped name must not pass.
        if !options.allow.iter().chain(&options.deny).any(|rule| absent.is_named_by(rule)) {
            return Err(session.no_such_stack(&options.stack));
        }
        return conclude(Subject::new(&id, AnyStatus::Unknown, None), vec![absent], Vec::new(), None, options);
    };
    let concerns = find_concerns(&session, &stack, options).await?;
    let subject = Subject::new(&stack.id, stack.state.status, Tool::of(&stack));
    let refuses = concerns.iter().any(|concern| concern.code == Code::RefusesDeployment);
    let examined = if refuses { Some(session.examine(stack, true).await?) } else { None };
    let notes = notes(&concerns, options);
    conclude(subject, concerns, notes, examined.as_ref(), options)
}

async fn find_concerns(session: &Session, stack: &DescribedStack, options: &CheckOptions) -> Result<Vec<Concern>> {
    let status = stack.state.status;
    let mut concerns = Vec::new();
    if let Some(name) = &options.change_set {
        concerns.extend(check_change_set(&session.aws, &stack.id, name).await?);
    }
    let can_detect = matches!(
        status,
        Status::CreateComplete | Status::UpdateComplete | Status::ImportComplete | Status::UpdateRollbackFailed
    ) || status.is_clean_rollback();
    if options.detect_drift && can_detect {
        concerns.extend(detect_drift(&session.aws, &stack.id).await?);
    } else if options.detect_drift && status != Status::ReviewInProgress {
        let text = format!("Drift detection cannot run in {status}.");
        concerns.push(Concern::new(Code::NotChecked, &stack.id, None, &text));
    }
    concerns.extend(check_stack(&session.aws, stack).await);
    Ok(concerns)
}

fn notes(concerns: &[Concern], options: &CheckOptions) -> Vec<String> {
    let mut notes = Vec::new();
    if options.change_set.is_none() {
        notes.push("No change set was given, so replacements and removals were not checked.".to_owned());
    }
    let last_detection = "Drift is as of the last detection, if there was one. --detect-drift runs a new one.";
    notes.push(if options.detect_drift { BLIND_SPOT } else { last_detection }.to_owned());
    // Left in a pipeline, it would let the next loss of that resource through.
    let is_idle = |rule: &&Rule| rule.logical_id.is_some() && !concerns.iter().any(|concern| concern.is_named_by(rule));
    notes.extend(options.allow.iter().filter(is_idle).map(|rule| format!("--allow {rule} matched nothing.")));
    notes
}

fn conclude(
    stack: Subject,
    mut findings: Vec<Concern>,
    notes: Vec<String>,
    examined: Option<&Examined>,
    options: &CheckOptions,
) -> Result<Found> {
    for finding in &mut findings {
        finding.apply(&options.allow, &options.deny);
    }
    findings.sort_by_key(|finding| (finding.allowed, finding.level));
    let count = |level: Level| findings.iter().filter(|finding| finding.level == level && !finding.allowed).count();
    let passed = count(Level::Problem) == 0 && !(options.strict && count(Level::Warning) > 0);
    let verdict = format!(
        "{} {} the check: {}, {}",
        stack.name,
        if passed { "passes" } else { "fails" },
        counted(count(Level::Problem), "problem"),
        counted(count(Level::Warning), "warning")
    );
    let mut blocks = vec![Block::Heading(verdict)];
    blocks.extend(concern_blocks(&findings));
    blocks.extend(notes.iter().cloned().map(Block::Paragraph));
    blocks.extend(examined.into_iter().flat_map(overview::page));
    let report = examined.map(|examined| &examined.report);
    output::print_as(options.format, &Outcome { schema: SCHEMA, stack, passed, findings, notes, report }, &blocks)?;
    Ok(Found::problem_if(!passed))
}

/// `concerns` are sorted by level, with the allowed ones last.
pub fn concern_blocks(concerns: &[Concern]) -> Vec<Block> {
    let heading = |concern: &Concern| match concern.level {
        _ if concern.allowed => "Allowed",
        Level::Problem => "Problems",
        Level::Warning => "Warnings",
        Level::Note => "Other replacements and removals",
    };
    let line = |Concern { stack, logical_id, text, code, .. }: &Concern| {
        let resource = logical_id.as_ref().map(|id| format!(" > {id}")).unwrap_or_default();
        Block::line(format!("{stack}{resource}: {text} ({code})"))
    };
    let groups = concerns.chunk_by(|a, b| heading(a) == heading(b));
    groups
        .flat_map(|group| [Block::Heading(heading(&group[0]).to_owned())].into_iter().chain(group.iter().map(line)))
        .collect()
}
