//! One reader for each family of layout. Each is given the lines from its place on, and says at once if they are not its.

mod amplify;
mod cdk;
mod copilot;
mod eksctl;
mod fields;
mod queried;
mod sam;
mod serverless;
mod table;
mod terraform;

use super::row::Read;
use super::{sentences, words};

/// A reason is at most a few thousand characters, which a narrow column can spread over many lines.
const MAX_REASON_LINES: usize = 200;
/// No line of a reason begins with one of these.
#[rustfmt::skip]
const OTHER_STARTS: [&str; 14] = [
    "Source Location:", "Resource Name:", "View the full error", "Get Support --", "Stack Trace --", "URL: ", "npm ",
    "[█", "[·", "[Container]", "```", "❌", "✖", "✨",
];

type LayoutReader = fn(&[String]) -> Option<Read>;

/// The particular ones first. A table's row has the loosest shape, but a reason in it can quote a sentence.
const READERS: [LayoutReader; 12] = [
    cdk::event,
    cdk::summary,
    sam::read,
    eksctl::read,
    serverless::read,
    amplify::read,
    copilot::read,
    terraform::read,
    fields::read,
    queried::read,
    table::read,
    sentence,
];

/// `lines` is not empty.
pub fn read(lines: &[String]) -> Option<Read> {
    READERS.iter().filter(|_| !lines[0].is_empty()).find_map(|reader| reader(lines))
}

/// A reason that ends in a colon goes on below.
fn sentence(lines: &[String]) -> Option<Read> {
    let mut row = sentences::read(&lines[0])?;
    let more = if lines[0].ends_with(':') { paragraph(&lines[1..]) } else { &[] };
    spaced(&row.reason, more).trim_start_matches("- ").clone_into(&mut row.reason);
    Some(Read::one(row, 1 + more.len()))
}

/// The lines that go on with a reason: up to a blank, a stack trace or the start of something else.
fn paragraph(lines: &[String]) -> &[String] {
    let goes_on = |line: &&String| {
        let text = words::undecorated(line);
        let is_trace = text.starts_with("\\_ ")
            || (text.starts_with("at ") || text.starts_with("new "))
                && (text.contains(".js:") || text.contains(".ts:"));
        let is_other = OTHER_STARTS.iter().any(|start| text.starts_with(start)) || serverless::opens(text);
        let is_row = words::first_status(text)
            .is_some_and(|status| text.starts_with(status) || text.contains('|') || table::on_one_line(text).is_some());
        !(text.is_empty()
            || is_trace
            || is_other
            || is_row
            || cdk::names_a_resource(text).is_some()
            || sentences::is_a_tools_own(text))
    };
    &lines[..lines.iter().take(MAX_REASON_LINES).take_while(goes_on).count()]
}

/// For lines that were broken between words.
fn spaced(first: &str, more: &[String]) -> String {
    let pieces: Vec<&str> = [first].into_iter().chain(more.iter().map(|line| words::undecorated(line))).collect();
    pieces.join(" ").trim().to_owned()
}
