//! Writes a digest, which is one message in place of many alerts. It names every stack, and is split into parts if it
//! is too long for a channel.

use super::channels::{MAX_BODY, MAX_DESCRIPTION, chat, subject};
use super::{Address, Block, Form, Meaning, Message, Report, Topic};
use crate::assess::{Kind, Severity};
use crate::model::{AnyStatus, StackId};
use crate::text::counted;

/// Each part keeps this many bytes free for its opening line and headings.
const FRAME_BYTES: usize = 600;

/// Why a report is in a digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DigestReason {
    Storm,
    Old,
    Quiet,
    Reminder,
}

/// What a digest says about one stack. The ledger keeps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DigestLine {
    pub stack: StackId,
    pub status: AnyStatus,
    pub severity: Severity,
    pub title: String,
    /// True if cfn-medic will continue the rollback once it sees a fix. Even the shortest digest must say that.
    pub is_watched: bool,
}

impl DigestLine {
    pub fn of(report: &Report) -> Self {
        Self {
            stack: report.stack.id.clone(),
            status: report.stack.status,
            severity: report.severity,
            title: report.title.clone(),
            is_watched: report.decision.waiting_for.is_some(),
        }
    }

    fn block(&self, in_full: bool) -> Block {
        let Self { stack, status, severity, title, is_watched } = self;
        let promise = if *is_watched { ". cfn-medic will continue it once it sees the fix" } else { "" };
        Block::line(if in_full {
            format!("[{severity}] {stack} ({}, {status}) {title}{promise}", stack.region())
        } else {
            format!("{stack} ({}){promise}", stack.region())
        })
    }
}

/// Returns the digest's messages for one topic. Each comes with the positions in `members` of the stacks that it names.
pub fn digest(
    Address { topic, team }: &Address,
    members: &[(DigestReason, &DigestLine)],
) -> Vec<(Message, Vec<usize>)> {
    let topic = *topic;
    let (form, limit) = if topic == Topic::Chat { (Form::Slack, MAX_DESCRIPTION) } else { (Form::Plain, MAX_BODY) };
    let mut order: Vec<usize> = (0..members.len()).collect();
    order.sort_by_key(|&index| {
        let (why, line) = members[index];
        (why, std::cmp::Reverse(line.severity), line.stack.name())
    });
    let split = |in_full: bool| {
        let mut parts: Vec<Vec<usize>> = Vec::new();
        let mut length = limit;
        for &index in &order {
            let bytes = form.block(&members[index].1.block(in_full)).len();
            length += bytes;
            match parts.last_mut() {
                Some(part) if length <= limit => part.push(index),
                _ => {
                    parts.push(vec![index]);
                    length = FRAME_BYTES + bytes;
                }
            }
        }
        parts
    };
    // If the full lines would need several messages, list only the stacks' names.
    let in_full = split(true).len() == 1;
    let parts = split(in_full);
    let count = parts.len();
    let write = |(part, nth): (Vec<usize>, usize)| {
        let chosen: Vec<_> = part.iter().map(|&index| members[index]).collect();
        let numbering = if count > 1 { format!(" (part {nth} of {count})") } else { String::new() };
        let mut message = message(topic, &title(members, &numbering), &form.render(&layout(&chosen, in_full)), &chosen);
        if let Some((_, line)) = chosen.first() {
            message.attributes.push(("account", line.stack.account().to_owned()));
        }
        if let Some(team) = team {
            message.attributes.push(("team", team.to_string()));
        }
        (message, part)
    };
    parts.into_iter().zip(1..).map(write).collect()
}

fn title(members: &[(DigestReason, &DigestLine)], numbering: &str) -> String {
    let state = if members.iter().all(|(why, _)| *why == DigestReason::Reminder) {
        "still blocked"
    } else if members.iter().all(|(why, line)| *why == DigestReason::Quiet || line.severity == Severity::Info) {
        "to know about"
    } else {
        "to look at"
    };
    let critical = members.iter().filter(|(_, line)| line.severity == Severity::Critical).count();
    let worst = if critical > 0 { format!(", {critical} critical") } else { String::new() };
    format!("{} {state}{worst}{numbering}", counted(members.len(), "stack"))
}

fn layout(members: &[(DigestReason, &DigestLine)], in_full: bool) -> Vec<Block> {
    let account = members.first().map(|(_, line)| line.stack.account()).unwrap_or_default();
    let has_set = members.iter().any(|(_, line)| line.status.of_stack().is_none());
    let for_sets = if has_set { " (for a StackSet, --stack-set NAME)" } else { "" };
    let mut blocks = vec![Block::Paragraph(format!(
        "Account {account}. For a stack's diagnosis and next steps, run: cfn-medic diagnose NAME --region \
         REGION{for_sets}"
    ))];
    for group in members.chunk_by(|a, b| a.0 == b.0) {
        blocks.push(Block::Heading(
            match group[0].0 {
                DigestReason::Storm => "Too many at once to send one by one",
                DigestReason::Old => "Over a day old, and left untouched",
                DigestReason::Quiet => "Quiet stacks, which are reported only in digests",
                DigestReason::Reminder => "Still blocked (a weekly reminder)",
            }
            .into(),
        ));
        blocks.extend(group.iter().map(|(_, line)| line.block(in_full)));
    }
    blocks
}

fn message(topic: Topic, title: &str, text: &str, members: &[(DigestReason, &DigestLine)]) -> Message {
    let severity = members.iter().map(|(_, line)| line.severity).max().unwrap_or(Severity::Info);
    Message {
        subject: (topic == Topic::Text).then(|| subject(severity, title)),
        body: if topic == Topic::Chat { chat(severity, title, text, serde_json::json!({})) } else { text.to_owned() },
        attributes: vec![("kind", Kind::Digest.to_string()), ("severity", severity.to_string())],
        meaning: Meaning::Digest(members.iter().map(|&(_, line)| line.clone()).collect()),
    }
}
