//! Reads the files that `aws cloudformation describe-stack-events` saved.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use chrono::Datelike;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::{Event, RawEvent, Recording, StackId, Time};
use crate::ports::{CallError, Called, ErrorKind, Events, Page};
use crate::text::Masked;

const HOW_TO_SAVE: &str =
    "Save the events with: aws cloudformation describe-stack-events --stack-name NAME --output json > events.json";

/// For all files together: about 100,000 events as the AWS CLI writes them.
const MAX_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "a stack event")]
struct Saved {
    stack_id: StackId,
    timestamp: Time,
    #[serde(flatten)]
    raw: RawEvent,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with StackEvents, or a list of them")]
struct Wrapped {
    #[serde(rename = "StackEvents")]
    events: Vec<Saved>,
}

/// Reads saved events. `-` is standard input.
pub fn read(paths: &[PathBuf]) -> Result<Recording> {
    let mut recording = Recording::default();
    let mut allowance = MAX_BYTES;
    for path in paths {
        let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
        let bytes = bytes(path, allowance).with_context(|| format!("cannot read {name}"))?;
        ensure!(
            bytes.len() <= allowance,
            "{name} takes the input over the limit of {} MB. {HOW_TO_SAVE}, adding --max-items 5000",
            MAX_BYTES >> 20
        );
        allowance -= bytes.len();
        // A parser's error can quote the whole of a large value.
        let events = parse(&bytes)
            .map_err(|error| anyhow!("cannot use {name}: {:.300}. {HOW_TO_SAVE}", Masked::error(&error)))?;
        recording.add(events);
    }
    Ok(recording)
}

/// One byte more than `limit`, if there is that much.
fn bytes(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// One file, which may hold the output of several commands in a row.
pub fn parse(bytes: &[u8]) -> Result<BTreeMap<StackId, Vec<Event>>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let lists = if text.trim_start().starts_with('[') {
        documents(&text)?
    } else {
        documents(&text)?.into_iter().map(|wrapped: Wrapped| wrapped.events).collect()
    };
    let mut by_stack: BTreeMap<StackId, Vec<Event>> = BTreeMap::new();
    for Saved { stack_id, timestamp, raw } in lists.into_iter().flatten() {
        ensure!(raw.resource_status.is_some() || raw.hook_status.is_some(), "an event has no ResourceStatus");
        // describe-stack-resources gives much the same fields, but only each resource's last state.
        ensure!(raw.event_id.is_some(), "an event has no EventId");
        ensure!((2000..3000).contains(&timestamp.year()), "an event has the impossible Timestamp {timestamp}");
        let event = Event::new(&stack_id, timestamp, raw);
        by_stack.entry(stack_id).or_default().push(event);
    }
    ensure!(!by_stack.is_empty(), "it holds no events");
    Ok(by_stack)
}

fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>> {
    serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect::<Result<_, _>>()
        .context("it is not the JSON of stack events")
}

impl Events for Recording {
    async fn events(&self, stack: &StackId, _: Option<String>) -> Called<Page<Event>> {
        let absent = || CallError::new(ErrorKind::Refused, "it is not in the saved events");
        Ok(Page { items: self.stacks.get(stack).ok_or_else(absent)?.iter().rev().cloned().collect(), next: None })
    }
}
