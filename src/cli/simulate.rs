//! Runs `simulate`, which replays a recorded incident in virtual time and shows what the function would have done.

use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use anyhow::Result;

use super::{Found, input, output, saved};
use crate::model::Recording;
use crate::settings::environment;
use crate::simulation::{Line, replay};
use crate::text::format_time;

const EXAMPLES: [&str; 3] = [
    include_str!("../../examples/1-expired-token.json"),
    include_str!("../../examples/2-not-stabilized.json"),
    include_str!("../../examples/3-nested-needs-a-person.json"),
];

pub async fn run(paths: &[PathBuf]) -> Result<Found> {
    if !paths.is_empty() {
        return play(saved::read(input::read(paths)?)?).await.map(|()| Found::Nothing);
    }
    for example in EXAMPLES {
        let mut recording = Recording::default();
        recording.add(saved::parse(example)?);
        play(recording).await?;
    }
    Ok(Found::Nothing)
}

async fn play(mut recording: Recording) -> Result<()> {
    let root = recording.root()?;
    if !recording.keep_last_failure(&root) {
        return output::print(&format!(
            "Nothing went wrong with {root} in these events, so cfn-medic would have done nothing."
        ));
    }
    let lines = replay(recording, &root, &environment().policy()?).await?;
    let start = lines.first().map(|(time, _)| *time).unwrap_or_default();
    let (bold, ours, dim) = (Style::new().bold(), AnsiColor::Green.on_default().bold(), Style::new().dimmed());
    let mut text = vec![
        format!("{bold}=== {root}, from {} ==={bold:#}", format_time(start)),
        format!(
            "{dim}A simulation, in virtual time. \
             It assumes a service role, and has no ECS, logs or CloudTrail to ask.{dim:#}"
        ),
    ];
    for (time, line) in lines {
        let seconds = (time - start).num_seconds();
        let what = match line {
            Line::Status(status) => format!("{root} {status}"),
            Line::Failure { logical_id, status } => format!("  {logical_id} {status}"),
            Line::Continued => format!("{ours}cfn-medic continues the rollback{ours:#}"),
            Line::Remark(remark) => format!("{dim}{remark}{dim:#}"),
            Line::Sent(message) => {
                let body: Vec<String> =
                    message.body.lines().map(|line| format!("          │ {line}").trim_end().to_owned()).collect();
                format!(
                    "{ours}cfn-medic sends:{ours:#} {bold}{}{bold:#}\n{}",
                    message.subject.unwrap_or_default(),
                    body.join("\n")
                )
            }
        };
        text.push(format!("+{}:{:02}:{:02}  {what}", seconds / 3600, seconds / 60 % 60, seconds % 60));
    }
    output::print(&(text.join("\n") + "\n"))
}
