use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::args::Format;
use super::examine::{Examined, READING};
use super::{Found, input, output, overview, saved};
use crate::advice::Step;
use crate::assess::{Kind, Policy};
use crate::catalogue::Risk;
use crate::engine::Examination;
use crate::model::{Event, Gap, Recording, Stack, Status};
use crate::settings::environment;

pub async fn from_files(paths: &[PathBuf], format: Format) -> Result<Found> {
    let policy = environment().policy()?;
    let recording = saved::read(input::read(paths)?)?;
    show(&from_events(&recording, &policy).await?, format)
}

async fn from_events(recording: &Recording, policy: &Policy) -> Result<Examined> {
    if let Some((stack, errors)) = recording.refused_deployment() {
        let id = stack.id.clone();
        return Ok(Examined::refused(Stack::Logged(stack), &id, errors, policy));
    }
    let root = recording.root()?;
    let had_failure = recording.stacks[&root].iter().any(Event::is_failure);
    let stack = recording.stack(&root).context("the root stack has no events")?;
    ensure!(stack.status != Status::Unrecognized, "{root} is in a status that this release does not know.");
    // A failure is judged as of when it happened, and a stack that is still running as of now.
    let time = if stack.status.is_running() { chrono::Utc::now() } else { recording.last_time() };
    let examination = Examination::saved(recording, Stack::Saved(stack), READING, time).await;
    let mut examined = Examined::as_it_is(examination, policy);

    let Examined { examination: Examination { stack, diagnosis, .. }, report, .. } = &mut examined;
    let caveat = match stack.status() {
        Status::UpdateRollbackFailed => Some(
            "Saved events do not show the stack's service role or tags. This assumes a role and no cfn-medic tag, and decides as of the last event.",
        ),
        Status::CreateFailed | Status::UpdateFailed => {
            Some("Saved events do not show the stack's parameters or capabilities. An update-stack command needs both.")
        }
        Status::DeleteFailed | Status::RollbackFailed | Status::RollbackComplete => {
            Some("Saved events do not show whether the stack has termination protection.")
        }
        status if status.is_running() => Some("This assumes that nothing has happened since the events were saved."),
        _ if had_failure && report.kind == Kind::Healthy => {
            Some("The events hold an earlier failure, which cfn-medic simulate will show.")
        }
        _ => None,
    };
    report.notes.extend(caveat.map(str::to_owned));
    if looks_nested(root.name()) {
        report.notes.push(format!("{root} is named like a nested stack. If it is one, give its root's events too: the commands below belong on the root."));
    }
    let save = |gap: &Gap| {
        let (Gap::Unreadable { stack, .. } | Gap::CutShort(stack) | Gap::Lagging(stack)) = gap else { return None };
        let step = Step::new(Risk::ReadOnly, format!("Save all the events of {stack}, and give that file too."));
        Some(step.run(
            ["aws", "cloudformation", "describe-stack-events", "--stack-name", stack.arn(), "--output", "json"],
            stack.region(),
        ))
    };
    report.steps.splice(..0, diagnosis.gaps.iter().filter_map(save).take(5));
    Ok(examined)
}

/// CloudFormation ends a nested stack's name with a dozen random capitals and digits.
fn looks_nested(name: &str) -> bool {
    let is_random = |suffix: &str| {
        (11..=13).contains(&suffix.len()) && suffix.contains(char::is_uppercase) && !suffix.contains(char::is_lowercase)
    };
    name.rsplit_once('-').is_some_and(|(_, suffix)| is_random(suffix))
}

pub fn show(examined: &Examined, format: Format) -> Result<Found> {
    output::print_as(format, &examined.report, &overview::page(examined))?;
    Ok(examined.found())
}
