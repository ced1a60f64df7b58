//! Reads what `describe-stack-events` or `describe-events` printed, as JSON or YAML.

use std::collections::BTreeMap;

use anyhow::{Context, Error, Result, anyhow, ensure};
use chrono::Datelike;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::input::{HOW_TO_SAVE, Input};
use crate::model::{Event, RawEvent, Recording, StackId};
use crate::ports::{CallError, CallResult, ErrorKind, Events, ResultPage};
use crate::text::Masked;
use crate::text::yaml;

/// The most lines that may come before the events, such as a few words, a code fence and a shell prompt in pasted text.
/// An input with more is read as a log.
const MAX_LINES_BEFORE: usize = 10;
const WRAPPERS: [&str; 2] = ["StackEvents:", "OperationEvents:"];

/// One saved event and its stack. It holds `None` for a `describe-events` entry about an operation as a whole.
#[derive(Deserialize)]
#[serde(try_from = "RawEvent")]
struct SavedEvent(Option<(StackId, Event)>);

#[derive(Deserialize)]
#[serde(expecting = "an object with StackEvents, or a list of them")]
struct Wrapped {
    #[serde(rename = "StackEvents", alias = "OperationEvents")]
    events: Option<Vec<SavedEvent>>,
}

impl TryFrom<RawEvent> for SavedEvent {
    type Error = Error;

    fn try_from(mut raw: RawEvent) -> Result<Self> {
        let stack = raw.stack_id.take().context("an event has no StackId")?;
        let time = raw.timestamp.context("an event has no Timestamp")?;
        let has_status = raw.resource_status.is_some() || raw.hook_status.is_some() || raw.validation_status.is_some();
        ensure!(has_status || raw.event_type.is_some(), "an event has no ResourceStatus");
        // This rejects the output of describe-stack-resources, which has similar fields but holds no history.
        ensure!(raw.event_id.is_some(), "an event has no EventId");
        ensure!((2000..3000).contains(&time.year()), "an event has the impossible Timestamp {time}");
        Ok(Self(has_status.then(|| (stack.clone(), Event::new(&stack, time, raw)))))
    }
}

/// True if the input is saved events and not a log. Events whose `StackId` a `--query` removed are read as a log.
pub fn holds_events(input: &Input) -> bool {
    let mut lines = input.text.lines().filter(|line| !line.trim().is_empty()).take(MAX_LINES_BEFORE + 1);
    let has_field =
        |name: &str| input.text.contains(&format!("\"{name}\"")) || input.text.contains(&format!(" {name}: "));
    // create-stack and update-stack print the StackId alone, and a waiter's output can follow it.
    lines.any(begins_document)
        && has_field("StackId")
        && ["Timestamp", "EventId", "LogicalResourceId", "StackStatus"].into_iter().any(has_field)
}

pub fn read(inputs: Vec<Input>) -> Result<Recording> {
    let mut recording = Recording::default();
    for Input { name, text } in inputs {
        // A parser's error can quote the whole of a large value.
        let events = parse(&text).map_err(|error| {
            anyhow!("cannot use {name}: {:.300}. Save the events with: {HOW_TO_SAVE}", Masked::error(&error))
        })?;
        recording.add(events);
    }
    Ok(recording)
}

/// Parses one file, which may hold the output of several commands and the shell prompts between them.
pub fn parse(text: &str) -> Result<BTreeMap<StackId, Vec<Event>>> {
    let mut by_stack: BTreeMap<StackId, Vec<Event>> = BTreeMap::new();
    let mut rest = text;
    while let Some(start) = first_line_that(rest, begins_document) {
        let (events, length) = if rest[start..].trim_start().starts_with(['{', '[']) {
            parse_json(&rest[start..]).context("it is not the JSON of stack events")?
        } else {
            parse_yaml(&rest[start..]).context("it is not the YAML of stack events")?
        };
        for (stack, event) in events.into_iter().filter_map(|saved| saved.0) {
            by_stack.entry(stack).or_default().push(event);
        }
        rest = &rest[start + length..];
    }
    ensure!(!by_stack.is_empty(), "it holds no events");
    Ok(by_stack)
}

/// Returns the offset of the first line that `fits` accepts. `fits` is given all the text from the line's start, which
/// avoids searching a long line for its end.
fn first_line_that(text: &str, fits: impl Fn(&str) -> bool) -> Option<usize> {
    let mut starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1));
    starts.find(|&start| fits(&text[start..]))
}

fn begins_document(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t']);
    let line = line[..line.floor_char_boundary(100)].lines().next().unwrap_or_default().trim();
    let opens = |rest: &str, next: &[char]| rest.trim_start().chars().next().is_none_or(|c| next.contains(&c));
    let key = line.strip_prefix("- ").and_then(|item| item.split_once(':')).map(|(key, _)| key);
    line.strip_prefix('{').is_some_and(|rest| opens(rest, &['"']))
        || line.strip_prefix('[').is_some_and(|rest| opens(rest, &['{']))
        || WRAPPERS.contains(&line)
        || key.is_some_and(|key| {
            ["StackEvents", "OperationEvents", "StackId", "EventId", "ClientRequestToken"].contains(&key)
        })
}

/// Returns the events of the first JSON document in `text`, and that document's length in bytes.
fn parse_json(text: &str) -> Result<(Vec<SavedEvent>, usize)> {
    fn first<T: DeserializeOwned>(text: &str) -> Result<(T, usize)> {
        let mut documents = serde_json::Deserializer::from_str(text).into_iter();
        Ok((documents.next().context("it is empty")??, documents.byte_offset()))
    }
    if text.trim_start().starts_with('[') {
        return first(text);
    }
    match first(text)? {
        (Wrapped { events: Some(events) }, length) => Ok((events, length)),
        (Wrapped { events: None }, _) => first(text).map(|(event, length)| (vec![event], length)),
    }
}

fn parse_yaml(text: &str) -> Result<(Vec<SavedEvent>, usize)> {
    let first_line = text.split_inclusive('\n').next().unwrap_or_default();
    let is_outside = |line: &str| !line.starts_with([' ', '-', '#', '\r', '\n']) || line.starts_with("---");
    let body = &text[first_line.len()..];
    let document = &text[..first_line.len() + first_line_that(body, is_outside).unwrap_or(body.len())];
    let unwrap = |wrapped: Wrapped| wrapped.events.unwrap_or_default();
    let events = match first_line.trim().strip_prefix("- ") {
        None => unwrap(yaml::parse(document)?),
        Some(key) if WRAPPERS.contains(&key) => {
            yaml::parse::<Vec<Wrapped>>(document)?.into_iter().flat_map(unwrap).collect()
        }
        Some(_) => yaml::parse(document)?,
    };
    Ok((events, document.len()))
}

impl Events for Recording {
    async fn events(&self, stack: &StackId, _: Option<String>) -> CallResult<ResultPage<Event>> {
        let absent = || CallError::new(ErrorKind::Refused, "it is not in the saved events");
        Ok(ResultPage { items: self.stacks.get(stack).ok_or_else(absent)?.iter().rev().cloned().collect(), next: None })
    }
}
