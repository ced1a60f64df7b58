//! A custom resource is doomed if its handler has failed to start, crashed or timed out on each of Lambda's three tries
//! at this request.
//!
//! Lambda gives every try the same request id, but nothing ties that id to the resource, and many resources can share a
//! handler. So every request that could be this resource's has to have failed.

use std::collections::BTreeMap;
use std::ops::Range;

use chrono::TimeDelta;
use serde_json::Value;

use super::{CLOCK_SKEW, DoomSigns, rest_of_wait};
use crate::catalogue::Cause;
use crate::diagnosis::{Doom, Resource};
use crate::model::{Handler, Time};
use crate::services::log_summary::{has_response_url, summarize};
use crate::services::{LogDetail, LogEvent};

const TRIES: usize = 3;
/// Lambda waits for about one minute and then about two between its tries, so the third cannot have ended sooner.
const EARLIEST_THIRD_TRY: TimeDelta = TimeDelta::minutes(2);
/// The first try at CloudFormation's request starts within this time, even after a slow cold start.
const FIRST_TRY_WITHIN: TimeDelta = TimeDelta::minutes(2);
/// The log is read from this much earlier, so that the retry of an earlier request is not taken for a first try.
const LOOK_BACK: TimeDelta = TimeDelta::minutes(4);
/// Lambda or its runtime writes one of these when a try fails. They are needed because a `REPORT` line has no status
/// for an exception that the handler did not catch.
const FAILURE_MARKS: [&str; 6] = [
    " Task timed out after ",
    " Error: Runtime exited ",
    "\tERROR\tInvoke Error",
    "\tERROR\tUncaught Exception",
    "\tERROR\tUnhandled Promise Rejection",
    "\tLAMBDA_WARNING: Unhandled exception",
];

/// CloudFormation's request to the handler of a custom resource.
pub struct Request<'a> {
    pub resource: &'a Resource,
    handler: &'a Handler,
    began: Time,
    now: Time,
}

/// One run of the handler, as its log shows it.
struct Try<'a> {
    started: Time,
    /// These include what the runtime logged while it was starting.
    events: Vec<&'a LogEvent>,
    has_ended: bool,
    has_failed: bool,
}

/// A line that Lambda itself writes around a try.
enum PlatformLine {
    Start { request: String },
    Report { request: String, is_failure: bool },
}

impl<'a> Request<'a> {
    pub fn of(resource: &'a Resource, now: Time) -> Option<Self> {
        let (handler, began) = (resource.handler.as_deref()?, resource.began.known()?);
        // Another account's function has its log there, and a log of the same name here is some other function's.
        let is_readable = handler.function().is_some() && handler.account() == Some(resource.stack.account());
        (is_readable && now - began >= EARLIEST_THIRD_TRY).then_some(Self { resource, handler, began, now })
    }

    /// Returns the part of the handler's log that `signs` needs.
    pub fn period(&self) -> Range<Time> {
        self.began - LOOK_BACK..self.now + CLOCK_SKEW
    }

    pub fn signs(&self, log: &[LogEvent], detail: LogDetail) -> Option<DoomSigns> {
        let mut requests: Vec<Vec<Try>> = tries_by_request(log).into_values().collect();
        requests.retain(|tries| self.could_be_this_request(tries));
        let has_failed_for_good =
            |tries: &Vec<Try>| tries.len() >= TRIES && tries.iter().all(|one| one.has_ended && one.has_failed);
        if !requests.iter().all(has_failed_for_good) {
            return None;
        }
        let tries = requests.first()?;
        let doom = Doom {
            cause: Cause::CustomResourceTimeout,
            headline: format!("the handler of {} failed on every try", self.resource.short_id()),
            outlook: format!("Lambda will not try again. {}", rest_of_wait(self.began, self.handler.timeout, self.now)),
            can_end_wait: lines(tries).any(has_response_url),
        };
        Some(DoomSigns { doom, evidence: summarize(tries.last()?.events.iter().copied(), detail) })
    }

    /// True if the first try started just after CloudFormation's request, and the handler did not log that it was
    /// working on another resource.
    fn could_be_this_request(&self, tries: &[Try]) -> bool {
        let first_try_period = self.began - CLOCK_SKEW..self.began + FIRST_TRY_WITHIN;
        let names_another = |field: &str, ours: &str| {
            let mut logged = lines(tries).filter_map(|line| quoted_value(line, field)).peekable();
            logged.peek().is_some() && logged.all(|value| value != ours)
        };
        tries.first().is_some_and(|first| first_try_period.contains(&first.started))
            && !names_another("LogicalResourceId", &self.resource.logical_id)
            && !names_another("StackId", self.resource.stack.arn())
    }
}

fn lines<'a>(tries: &'a [Try]) -> impl Iterator<Item = &'a str> {
    tries.iter().flat_map(|one| &one.events).map(|event| event.text.expose())
}

/// Returns the value of a field in a request that was logged as JSON, as a Python dict or as a JavaScript object.
fn quoted_value<'a>(line: &'a str, field: &str) -> Option<&'a str> {
    let is_quote = |c: char| "\"'\\".contains(c);
    let after_colon = line.split_once(field)?.1.trim_start_matches(is_quote).strip_prefix(':')?;
    after_colon.trim_start().strip_prefix(is_quote)?.trim_start_matches(is_quote).split(is_quote).next()
}

/// Groups a log into tries, oldest first, by Lambda's request id. A stream runs one try at a time, so every line up to
/// a `REPORT` belongs to that try.
fn tries_by_request(log: &[LogEvent]) -> BTreeMap<String, Vec<Try<'_>>> {
    let mut streams: BTreeMap<&str, Vec<&LogEvent>> = BTreeMap::new();
    for event in log {
        streams.entry(&event.stream).or_default().push(event);
    }
    let mut requests: BTreeMap<String, Vec<Try>> = BTreeMap::new();
    for events in streams.into_values() {
        let (mut since_report, mut running) = (Vec::new(), None);
        for event in events {
            since_report.push(event);
            match PlatformLine::parse(event.text.expose()) {
                Some(PlatformLine::Start { request }) => {
                    let started = Try { started: event.time, events: Vec::new(), has_ended: false, has_failed: false };
                    requests.entry(request.clone()).or_default().push(started);
                    running = Some(request);
                }
                Some(PlatformLine::Report { request, is_failure }) => {
                    let events = std::mem::take(&mut since_report);
                    if running.take().as_ref() == Some(&request)
                        && let Some(ended) = requests.get_mut(&request).and_then(|tries| tries.last_mut())
                    {
                        let has_failed = is_failure || events.iter().any(|event| is_crash(event.text.expose()));
                        *ended = Try { started: ended.started, events, has_ended: true, has_failed };
                    }
                }
                None => {}
            }
        }
        if let Some(unfinished) = running.and_then(|request| requests.get_mut(&request)?.last_mut()) {
            unfinished.events = since_report;
        }
    }
    for tries in requests.values_mut() {
        tries.sort_by_key(|one| one.started);
    }
    requests
}

/// True if the runtime wrote this line because the handler crashed or timed out.
fn is_crash(line: &str) -> bool {
    // Python's logging module puts a tab after `[ERROR]`, and its runtime puts a space.
    let is_python_crash = line.starts_with("[ERROR] ") && line.contains("Traceback (most recent call last)");
    is_python_crash || is_error_reply(line) || FAILURE_MARKS.iter().any(|mark| line.contains(mark))
}

/// True if the line is the JSON in which a runtime hands an error to Lambda. An error that the handler caught and
/// logged has the same fields, but comes after a logger's prefix, which has tabs, or with a `message`.
fn is_error_reply(line: &str) -> bool {
    let Some(start) = line.find('{').filter(|_| line.contains("\"errorType\"")) else { return false };
    let (prefix, json) = line.split_at(start);
    let reply: Value = serde_json::from_str(json).unwrap_or_default();
    !prefix.contains('\t') && reply["errorType"].is_string() && reply["message"].is_null()
}

impl PlatformLine {
    /// Parses a line in either of Lambda's log formats, which are text and JSON.
    fn parse(line: &str) -> Option<Self> {
        let request_after = |opening: &str| Some(line.strip_prefix(opening)?.split_whitespace().next()?.to_owned());
        if let Some(request) = request_after("START RequestId: ") {
            return Some(Self::Start { request });
        }
        if let Some(request) = request_after("REPORT RequestId: ") {
            let is_failure = ["Status: error", "Status: timeout"].iter().any(|status| line.contains(status));
            return Some(Self::Report { request, is_failure });
        }
        if !line.contains("\"platform.") {
            return None;
        }
        let json: Value = serde_json::from_str(line).ok()?;
        let request = json["record"]["requestId"].as_str()?.to_owned();
        match json["type"].as_str()? {
            "platform.start" => Some(Self::Start { request }),
            "platform.report" => {
                let is_failure = matches!(json["record"]["status"].as_str(), Some("error" | "failure" | "timeout"));
                Some(Self::Report { request, is_failure })
            }
            _ => None,
        }
    }
}
