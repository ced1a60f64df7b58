//! Runs `check`, which finds what would block the next deployment or make it lose data. It changes no resource.

mod changes;
mod concern;
mod data;
mod detect;
mod family;
mod nested;
mod standing;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use changes::check_change_set;
use concern::{Concern, Level};
pub use detect::{BLIND_SPOT, detect_drift};
pub use family::{Member, family, family_with_resources};
use serde::Serialize;
pub use standing::check_drift;
use standing::check_stack;

use super::session::{Session, Target};
use crate::cli::args::{AwsOptions, CheckOptions};
use crate::cli::examine::Examined;
use crate::cli::locate::Locator;
use crate::cli::rule::{Code, Rule};
use crate::cli::{Found, output, overview};
use crate::model::{AnyStatus, DescribedStack, StackId, Status, Tool};
use crate::report::{Block, Detail, Report, ReportedStack, SCHEMA};
use crate::text::{counted, listed};

#[derive(Serialize)]
struct CheckResult<'a> {
    schema: u8,
    stack: ReportedStack,
    passed: bool,
    findings: Vec<Concern>,
    notes: Vec<String>,
    /// The diagnosis, if the stack or one of its nested stacks would refuse a deployment.
    report: Option<&'a Report>,
}

pub async fn run(aws: &AwsOptions, options: &CheckOptions) -> Result<Found> {
    let session = Session::for_stack(aws, &options.stack).await?;
    let found = session.look_up(&options.stack).await?;
    let Some(target) = found.filter(|target| target.root.state.status != Status::DeleteComplete) else {
        return without_a_stack(&session, options);
    };
    let stack = &target.root;
    let mut concerns = find_concerns(&session, stack, options).await?;
    let subject = ReportedStack::new(&stack.id, stack.state.status, Tool::of(stack));
    let examined = if stack.state.status.refuses_deployment() {
        Some(session.examine(stack.clone(), true).await?)
    } else {
        check_nested_statuses(&session, &target, &mut concerns).await?
    };
    refuse_ambiguous(&options.allow, &concerns)?;
    let notes = notes(&concerns, options);
    conclude(subject, concerns, notes, examined, options)
}

/// Handles a stack that does not exist. The name may be mistyped, so the check passes only with `--allow no-stack`.
fn without_a_stack(session: &Session, options: &CheckOptions) -> Result<Found> {
    let id = StackId::parse(&options.stack).unwrap_or_else(|| StackId::without_arn(&options.stack, &session.region));
    let text = "There is no such stack yet, so nothing was checked.";
    let absent = Concern::new(Code::NoStack, &Member::root(&id), None, text);
    let is_named_by = |rules: &[Rule]| rules.iter().any(|rule| absent.is_named_by(rule));
    if !is_named_by(&options.deny) {
        if let Some(name) = &options.change_set {
            bail!(
                "change set {name} was not checked: there is no stack {} in {}. Even a first change set has a stack, \
                 so check the name, --region and --profile.",
                options.stack,
                session.region
            );
        }
        ensure!(is_named_by(&options.allow), session.no_such_stack(&options.stack));
    }
    conclude(ReportedStack::new(&id, AnyStatus::Unknown, None), vec![absent], Vec::new(), None, options)
}

/// Looks for a nested stack that would refuse an update although its root stack would accept one. If there is such a
/// stack, this adds a finding and returns the stack's diagnosis.
async fn check_nested_statuses(
    session: &Session,
    target: &Target,
    concerns: &mut Vec<Concern>,
) -> Result<Option<Examined>> {
    let mut add = |code, text: String| concerns.push(Concern::new(code, &Member::root(&target.root.id), None, &text));
    match session.blocked_nested_stack(target).await {
        Ok(Some(child)) => {
            let examined = session.examine_anew(&child, true).await?;
            let status = examined.examination.stack.status();
            add(
                Code::RefusesDeployment,
                format!("Its nested stack {child} is in {status}, and would refuse an update."),
            );
            return Ok(Some(examined));
        }
        Ok(None) => {}
        Err(error) => add(Code::NotChecked, format!("Its nested stacks' statuses could not be checked: {error}")),
    }
    Ok(None)
}

/// Fails if an `--allow` rule matches resources in several stacks. A nested template that is used twice gives two
/// resources the same logical id, and the user may mean only one of them.
fn refuse_ambiguous(allowed: &[Rule], concerns: &[Concern]) -> Result<()> {
    for rule in allowed.iter().filter(|rule| rule.logical_id.is_some()) {
        let named = concerns.iter().filter(|concern| concern.is_named_by(rule));
        let exact: BTreeSet<String> = named.map(|concern| concern.exact_rule().to_string()).collect();
        ensure!(
            exact.len() <= 1,
            "--allow {rule} fits several stacks. Name each one that you mean: {}.",
            listed(exact)
        );
    }
    Ok(())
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
        concerns.push(Concern::new(Code::NotChecked, &Member::root(&stack.id), None, &text));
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
    // An unused rule is pointed out because, if it stays in a pipeline, it will allow a later loss of that resource.
    let is_unused =
        |rule: &&Rule| rule.logical_id.is_some() && !concerns.iter().any(|concern| concern.is_named_by(rule));
    notes.extend(options.allow.iter().filter(is_unused).map(|rule| format!("--allow {rule} matched nothing.")));
    notes
}

fn conclude(
    stack: ReportedStack,
    mut findings: Vec<Concern>,
    notes: Vec<String>,
    mut examined: Option<Examined>,
    options: &CheckOptions,
) -> Result<Found> {
    for finding in &mut findings {
        finding.apply(&options.allow, &options.deny);
    }
    findings.sort_by_key(|finding| (finding.allowed, finding.level));
    let locator = Locator::new(&options.source);
    for (position, finding) in findings.iter_mut().enumerate() {
        let is_shown = finding.level == Level::Problem && !finding.allowed && position < Detail::FULL.items;
        finding.add_source(&stack.id, &locator, is_shown);
    }
    if let Some(examined) = &mut examined {
        locator.add_sources(examined);
    }
    let fails = |finding: &&Concern| {
        !finding.allowed && (finding.level == Level::Problem || (options.strict && finding.level == Level::Warning))
    };
    let count = |level: Level| findings.iter().filter(|finding| finding.level == level && !finding.allowed).count();
    let passed = !findings.iter().any(|finding| fails(&finding));
    let verdict = format!(
        "{} {} the check: {}, {}",
        stack.id,
        if passed { "passes" } else { "fails" },
        counted(count(Level::Problem), "problem"),
        counted(count(Level::Warning), "warning")
    );
    let mut blocks = vec![Block::Heading(verdict)];
    blocks.extend(concern_blocks(&findings));
    blocks.extend(notes.iter().cloned().map(Block::Paragraph));
    blocks.extend(examined.iter().flat_map(overview::layout));
    let report = examined.as_ref().map(|examined| &examined.report);
    let result = CheckResult { schema: SCHEMA, stack, passed, findings, notes, report };
    output::print_as(options.format, &result, &blocks)?;
    for finding in result.findings.iter().filter(fails) {
        locator.annotate(finding.source.as_ref(), &format!("{}: {}", finding.label(), finding.code), &finding.text);
    }
    if let (Some(report), false) = (report, passed) {
        locator.annotate_report(report);
    }
    Ok(Found::problem_if(!passed))
}

/// Lays out the findings under a heading for each level. `concerns` must be sorted by level, with the allowed ones
/// last.
pub fn concern_blocks(concerns: &[Concern]) -> Vec<Block> {
    let heading = |concern: &Concern| match concern.level {
        _ if concern.allowed => "Allowed",
        Level::Problem => "Problems",
        Level::Warning => "Warnings",
        Level::Note => "Other replacements and removals",
    };
    let lines = |concern: &Concern| {
        let line = Block::line(format!("{}: {} ({})", concern.label(), concern.text, concern.code));
        [line].into_iter().chain(concern.source.as_ref().map(Block::source))
    };
    let groups = concerns.chunk_by(|a, b| heading(a) == heading(b));
    groups
        .flat_map(|group| {
            [Block::Heading(heading(&group[0]).to_owned())].into_iter().chain(group.iter().flat_map(lines))
        })
        .collect()
}
