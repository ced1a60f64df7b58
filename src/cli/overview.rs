//! Lays out a report for a screen, adding a tree of the failing resources and a short timeline.

use super::examine::Examined;
use super::figure::TreeFigure;
use crate::engine::Examination;
use crate::model::{Event, Time};
use crate::report::{Block, Detail, Report};
use crate::text::Masked;

const MAX_LEAVES: usize = 20;
const MAX_TIMELINE: usize = 14;

pub fn layout(Examined { examination, report, .. }: &Examined) -> Vec<Block> {
    let mut blocks = report.layout(Detail::FULL);
    let figures = [("Failing path", tree(report)), ("Timeline (UTC)", timeline(examination))];
    let figures = figures
        .into_iter()
        .filter(|(_, lines)| lines.len() > 1)
        .flat_map(|(heading, lines)| [Block::Heading(heading.into()), Block::Figure(lines)]);
    // The figures go straight after the summary, so that the fix stays at the bottom of the screen.
    blocks.splice(1..1, figures);
    blocks.insert(0, heading(report));
    blocks
}

pub fn heading(report: &Report) -> Block {
    Block::Heading(format!("[{}] {}", report.severity, report.headline()))
}

fn tree(report: &Report) -> Vec<String> {
    let first = report.first_failure.iter().map(|first| (&first.resource, format!("failed first: {}", first.cause)));
    let blockers = report.blockers.iter().map(|blocker| (&blocker.resource, format!("blocks: {}", blocker.cause)));
    let waiting = report.waiting_on().iter().map(|resource| (resource, "in progress".to_owned()));
    let mut figure = TreeFigure::default();
    for (resource, role) in first.chain(blockers).chain(waiting).take(MAX_LEAVES) {
        figure.add(resource, role);
    }
    let lines = figure.rows().into_iter().map(|(branch, roles)| format!("{branch}  {roles}").trim_end().to_owned());
    [report.stack.id.name().to_owned()].into_iter().chain(lines).collect()
}

/// Lists the root stack's status changes and the real failures. If there are too many, the middle is left out.
fn timeline(examination: &Examination) -> Vec<String> {
    let mut moments: Vec<(Time, bool, &Masked, &Masked)> = Vec::new();
    for (id, history) in &examination.tree.histories {
        let marks = if id == examination.stack.id() { &history.marks[..] } else { &[] };
        let statuses = marks.iter().map(|&mark| history.event(mark));
        let failures = history.events.iter().filter(|event| event.is_leaf_failure());
        let is_outcome = |event: &Event| event.stack_status.is_some_and(|status| !status.opens_incident());
        for event in statuses.chain(failures) {
            if let Some(time) = event.time.known() {
                moments.push((time, is_outcome(event), &event.logical_id, &event.status));
            }
        }
    }
    moments.sort_by_key(|&(time, is_outcome, ..)| (time, is_outcome));
    let line = |&(time, _, logical_id, status): &(Time, bool, &Masked, &Masked)| {
        format!("{}  {logical_id} {status}", &time.naive_utc().to_string()[..19])
    };
    if moments.len() <= MAX_TIMELINE {
        return moments.iter().map(line).collect();
    }
    let (head, tail) = (&moments[..MAX_TIMELINE / 2], &moments[moments.len() - MAX_TIMELINE / 2..]);
    head.iter()
        .map(line)
        .chain([format!("... {} more", moments.len() - MAX_TIMELINE)])
        .chain(tail.iter().map(line))
        .collect()
}
