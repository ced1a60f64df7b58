//! Lays a report out as blocks, for a terminal, where the steps belong at the bottom. Alerts rearrange the same blocks.

use std::collections::HashSet;

use super::{Extra, Finding, Report, ReportedResource, SkippedResource};
use crate::advice::Step;
use crate::assess::Kind;
use crate::catalogue::Cause;
use crate::diagnosis::Setback;
use crate::model::{AnyStatus, Drift, SourceLocation, Status};
use crate::text::{counted, format_time, joined, listed, shorten};

pub enum Block {
    Paragraph(String),
    Heading(String),
    /// One entry in a list. `quoted` is text from outside, such as AWS's error, and `remark` is cfn-medic's comment on
    /// it.
    Item {
        title: String,
        quoted: Vec<String>,
        remark: Option<String>,
    },
    /// Lines that must be shown with their spacing unchanged.
    Figure(Vec<String>),
    Step(usize, Step),
    Link {
        label: &'static str,
        url: String,
    },
}

impl Block {
    pub fn line(title: String) -> Self {
        Self::Item { title, quoted: Vec::new(), remark: None }
    }

    /// Shows a location as a compiler does, with its snippet if it has one.
    pub fn source(SourceLocation { file, line, column, snippet }: &SourceLocation) -> Self {
        let lines = [format!("--> {file}:{line}:{column}")].into_iter().chain(snippet.iter().cloned());
        Self::Figure(lines.map(|line| format!("  {line}")).collect())
    }

    pub fn aws_docs_link(url: &str) -> Self {
        Self::Link { label: "AWS documentation", url: url.to_owned() }
    }

    pub fn steps(steps: &[Step]) -> impl Iterator<Item = Self> {
        Self::steps_under("What to do", steps)
    }

    pub fn steps_under(heading: &'static str, steps: &[Step]) -> impl Iterator<Item = Self> {
        let heading = if steps.is_empty() { None } else { Some(Self::Heading(heading.into())) };
        heading.into_iter().chain(Self::numbered(steps))
    }

    pub fn numbered(steps: &[Step]) -> impl Iterator<Item = Self> {
        steps.iter().zip(1..).map(|(step, number)| Self::Step(number, step.clone()))
    }
}

/// How much of each list and each quoted line to show.
#[derive(Clone, Copy)]
pub struct Detail {
    pub items: usize,
    pub lines: usize,
    pub line_bytes: usize,
}

impl Detail {
    pub const FULL: Self = Self { items: 8, lines: usize::MAX, line_bytes: usize::MAX };
}

struct Layout {
    blocks: Vec<Block>,
    detail: Detail,
    is_from_log: bool,
    /// The explanations that have been shown already, so that each is shown only once.
    explained: HashSet<&'static str>,
}

impl Report {
    pub fn layout(&self, detail: Detail) -> Vec<Block> {
        let mut blocks = self.findings(detail);
        if !self.decision.explanation.is_empty() {
            blocks.push(Block::Paragraph(self.decision.explanation.clone()));
        }
        blocks.extend(Block::steps(&self.steps));
        blocks.extend(self.offer_of_recover(&self.steps));
        blocks.extend(self.links());
        blocks
    }

    pub(super) fn links(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        if let Some(url) = self.log_link() {
            blocks.push(Block::Link { label: "The handler's log", url });
        }
        let leading = self.blockers.first().or(self.first_failure.as_ref());
        if let Some(url) = leading.and_then(|leading| leading.problem_link) {
            blocks.push(Block::aws_docs_link(url));
        }
        let label = match (self.kind, self.stack.status) {
            (_, AnyStatus::Operation(_)) => "Operations in the console",
            (Kind::Drift, _) => "Drift in the console",
            _ => "Events in the console",
        };
        if let Some(url) = self.link.clone() {
            blocks.push(Block::Link { label, url });
        }
        blocks
    }

    /// Returns the link to the handler's log of the first custom resource that the report shows.
    fn log_link(&self) -> Option<String> {
        let failed = self.blockers.iter().chain(&self.first_failure).map(|finding| &finding.resource);
        self.waiting_on().iter().chain(failed).find_map(|resource| resource.log_link.clone())
    }

    pub fn waiting_on(&self) -> &[ReportedResource] {
        if let Some(Extra::Waiting { waiting_on, .. }) = &self.extra { waiting_on } else { &[] }
    }

    /// Returns the blocks that say what is wrong, without the steps to take.
    pub fn findings(&self, detail: Detail) -> Vec<Block> {
        let mut layout = Layout {
            blocks: vec![Block::Paragraph(self.summary.clone())],
            detail,
            is_from_log: self.is_from_log,
            explained: HashSet::new(),
        };
        let status = self.stack.status.of_stack();
        match &self.extra {
            Some(Extra::Skipped { skipped, skipped_count }) => {
                if self.blockers.is_empty() {
                    layout.skipped(skipped, *skipped_count);
                }
            }
            Some(Extra::Waiting { waiting_on, waiting_count }) => {
                layout.list("Waiting on", waiting_on, *waiting_count, Layout::waiting);
            }
            Some(Extra::Drifted { drifted, drifted_count }) => layout.drifted(drifted, *drifted_count),
            Some(Extra::Instances { .. }) | None => {}
        }
        let is_delete = matches!(status, Some(Status::DeleteFailed | Status::DeleteInProgress));
        layout.list(
            if is_delete { "Blocking the delete" } else { "Blocking the rollback" },
            &self.blockers,
            self.blocker_count,
            Layout::failure,
        );
        if !is_delete || self.blockers.is_empty() {
            layout.failures(self);
        }
        if let Some(Extra::Skipped { skipped, skipped_count }) = &self.extra
            && !self.blockers.is_empty()
        {
            layout.skipped(skipped, *skipped_count);
        }
        layout.list("What had blocked the rollback", &self.cleared, self.cleared.len(), |_, item| {
            [Block::line(format!("{}: {}", item.resource.label(), item.cause))]
        });
        layout.list("Left behind by the rollback's cleanup", &self.abandoned, self.abandoned.len(), Layout::failure);
        layout.list("Retained, and now in no stack", &self.retained, self.retained.len(), |_, item| {
            [Block::line(item.label())]
        });
        layout.list("Also note", &self.notes, self.notes.len(), |layout, note| {
            [Block::Item { title: String::new(), quoted: layout.quote([note]), remark: None }]
        });
        layout.blocks
    }
}

impl Layout {
    fn list<T, Shown: IntoIterator<Item = Block>>(
        &mut self,
        heading: &str,
        items: &[T],
        total: usize,
        show: impl Fn(&mut Self, &T) -> Shown,
    ) {
        let shown = items.len().min(self.detail.items);
        if !items.is_empty() {
            self.blocks.push(Block::Heading(heading.to_owned()));
        }
        for item in &items[..shown] {
            let blocks = show(self, item);
            self.blocks.extend(blocks);
        }
        if total > shown {
            self.blocks.push(Block::line(format!("And {} more, {total} in all.", total - shown)));
        }
    }

    fn failures(&mut self, report: &Report) {
        let Some(first_failure) = &report.first_failure else { return };
        let all: Vec<&Finding> = [first_failure].into_iter().chain(&report.other_failures).collect();
        let mut list_all =
            |heading| self.list(heading, &all, report.failure_count, |layout, item| layout.failure(item));
        let operation = match (report.setback, report.stack.status) {
            (Some(Setback::Refused), _) => return list_all("Why it was refused"),
            (Some(Setback::DeletedItself), _) => "create",
            (Some(Setback::ClearedAway), _) => "deployment",
            (Some(Setback::DeleteCancelled), _) => "delete",
            (_, AnyStatus::Operation(_)) => return list_all("What failed, and where"),
            (_, AnyStatus::Stack(Status::UpdateComplete)) => return list_all("Left behind"),
            (_, AnyStatus::Stack(status)) => status.operation(),
            (_, AnyStatus::Unknown) => "deployment",
        };
        self.blocks.push(Block::Heading(format!("Why the {operation} failed")));
        let is_shown = |blocker: &Finding| {
            blocker.resource.label() == first_failure.resource.label() && blocker.message == first_failure.message
        };
        let blocks = if report.blockers.iter().take(self.detail.items).any(is_shown) {
            vec![Block::line(format!("{}: {}, as above", first_failure.resource.label(), first_failure.cause))]
        } else {
            self.failure(first_failure)
        };
        self.blocks.extend(blocks);
        if report.failure_count > 1 {
            let others = listed(
                report
                    .other_failures
                    .iter()
                    .map(|other| format!("{} ({})", shorten(&other.resource.logical_id, 60), other.cause)),
            );
            self.blocks.push(Block::line(format!(
                "{} failed later: {others}.",
                counted(report.failure_count - 1, "more resource")
            )));
        }
    }

    fn failure(&mut self, finding: &Finding) -> Vec<Block> {
        let error_text = match (&*finding.message, &*finding.reason) {
            ("", "") if self.is_from_log => "(No reason could be read from the log.)",
            ("", "") => "(CloudFormation gave no reason.)",
            ("", reason) => reason,
            (message, _) => message,
        };
        // Only AWS Support has a use for the request id, and only these causes lead there.
        let may_need_support = matches!(finding.cause, Cause::ServiceError | Cause::Unknown);
        let request = finding
            .request_id
            .as_ref()
            .filter(|id| may_need_support && !error_text.contains(id.as_ref()))
            .map(|id| format!("Request id: {id}"));
        let changed =
            (!finding.changed.is_empty()).then(|| format!("The update changed: {}", listed(&finding.changed)));
        let property = finding.property.as_ref().map(|path| format!("The property: {path}"));
        let lines = [error_text]
            .into_iter()
            .chain(finding.resource.evidence.iter().map(AsRef::as_ref))
            .chain(property.as_deref())
            .chain(changed.as_deref())
            .chain(request.as_deref());
        let item = Block::Item {
            title: format!("{}: {}", finding.resource.label(), finding.cause),
            quoted: self.quote(lines),
            remark: finding.explanation.filter(|explanation| self.explained.insert(explanation)).map(str::to_owned),
        };
        with_source(item, &finding.resource)
    }

    fn skipped(&mut self, skipped: &[SkippedResource], total: usize) {
        self.list("Skipped by a rollback, and not updated since", skipped, total, |layout, item| {
            [Block::Item {
                title: item.resource.label(),
                quoted: layout
                    .quote((!item.changed.is_empty()).then(|| format!("Not rolled back: {}", listed(&item.changed)))),
                remark: None,
            }]
        });
    }

    fn waiting(&mut self, resource: &ReportedResource) -> Vec<Block> {
        let since = resource.time.map(|time| format!(" since {}", format_time(time))).unwrap_or_default();
        let item = Block::Item {
            title: format!("{}: {}{since}", resource.label(), resource.status),
            quoted: self.quote(&resource.evidence),
            remark: None,
        };
        with_source(item, resource)
    }

    fn drifted(&mut self, drifted: &[Drift], total: usize) {
        // A drifted resource takes little space, so there is room for many more of them than of failures.
        self.detail.items *= self.detail.items;
        self.list("Changed outside CloudFormation", drifted, total, |layout, drift| {
            [Block::Item {
                title: format!(
                    "{} ({}): {}",
                    drift.logical_id,
                    drift.resource_type,
                    if drift.deleted { "deleted" } else { "modified" }
                ),
                quoted: layout.quote(drift.paths.chunks(4).map(|paths| joined(paths, ", "))),
                remark: None,
            }]
        });
    }

    fn quote(&self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
        let mut lines = lines.into_iter();
        let mut quoted: Vec<String> =
            lines.by_ref().take(self.detail.lines).map(|line| shorten(line.as_ref(), self.detail.line_bytes)).collect();
        if lines.next().is_some() {
            quoted.push("...".to_owned());
        }
        quoted
    }
}

fn with_source(item: Block, resource: &ReportedResource) -> Vec<Block> {
    [item].into_iter().chain(resource.source.as_ref().map(Block::source)).collect()
}
