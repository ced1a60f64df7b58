//! Results go to standard output and everything else to standard error. Colour is dropped in a pipe or under `NO_COLOR`.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::args::Format;
use crate::report::{Block, Form};

pub fn print(text: &str) -> Result<()> {
    match writeln!(anstream::stdout(), "{text}") {
        // A reader such as `head` has seen enough, and the exit status should still tell the result.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}

pub fn say(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn log_verbosely() {
    // The SDK's own lines can quote requests and replies, which nothing has masked.
    let only_ours = Targets::new().with_target("cfn_medic", Level::DEBUG);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(lines).with(only_ours).init();
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string_pretty(value)?)
}

pub fn print_page(blocks: &[Block]) -> Result<()> {
    print(&Form::Terminal.render(blocks))
}

pub fn print_as(format: Format, value: &impl Serialize, blocks: &[Block]) -> Result<()> {
    match format {
        Format { json: true, .. } => print_json(value),
        Format { markdown: true, .. } => print(&Form::Markdown.render(blocks)),
        _ => print_page(blocks),
    }
}
