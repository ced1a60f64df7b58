//! Has one reader for each family of log layouts. A reader is given the rest of the log, and returns `None` at once if
//! the first line is not in its layout.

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

use super::row::ParsedRows;
use super::{sentences, words};

/// A reason is at most a few thousand characters, which a narrow column can spread over many lines.
const MAX_REASON_LINES: usize = 200;
/// A line that begins with one of these is not the continuation of a reason.
#[rustfmt::skip]
const OTHER_STARTS: [&str; 14] = [
    "Source Location:", "Resource Name:", "View the full error", "Get Support --", "Stack Trace --", "URL: ", "npm ",
    "[█", "[·", "[Container]", "```", "❌", "✖", "✨",
];

type LayoutReader = fn(&[String]) -> Option<ParsedRows>;

/// The readers in the order in which they are tried, most specific first. A table's row has the loosest shape, but it
/// is tried before the sentences because its reason can quote a sentence.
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

/// Parses the start of `lines` with the first reader that recognizes it. `lines` must not be empty.
pub fn read(lines: &[String]) -> Option<ParsedRows> {
    if lines[0].is_empty() {
        return None;
    }
    READERS.iter().find_map(|reader| reader(lines))
}

/// Parses one of the sentences in `sentences.toml`. If the line ends in a colon, its reason continues below.
fn sentence(lines: &[String]) -> Option<ParsedRows> {
    let mut row = sentences::read(&lines[0])?;
    let more = if lines[0].ends_with(':') { continuation_lines(&lines[1..]) } else { &[] };
    join_with_spaces(&row.reason, more).trim_start_matches("- ").clone_into(&mut row.reason);
    Some(ParsedRows::one(row, 1 + more.len()))
}

/// Returns the leading lines that continue a reason. They end at a blank line, a stack trace or the start of some other
/// output.
fn continuation_lines(lines: &[String]) -> &[String] {
    let continues = |line: &&String| {
        let text = words::undecorated(line);
        let is_trace = text.starts_with("\\_ ")
            || (text.starts_with("at ") || text.starts_with("new "))
                && (text.contains(".js:") || text.contains(".ts:"));
        let is_other = OTHER_STARTS.iter().any(|start| text.starts_with(start)) || serverless::begins_error(text);
        let is_row = words::first_status(text)
            .is_some_and(|status| text.starts_with(status) || text.contains('|') || table::on_one_line(text).is_some());
        !(text.is_empty()
            || is_trace
            || is_other
            || is_row
            || cdk::summary_heading(text).is_some()
            || sentences::is_tool_sentence(text))
    };
    &lines[..lines.iter().take(MAX_REASON_LINES).take_while(continues).count()]
}

/// Joins lines that were wrapped between words, with a space at each break.
fn join_with_spaces(first: &str, more: &[String]) -> String {
    let pieces: Vec<&str> = [first].into_iter().chain(more.iter().map(|line| words::undecorated(line))).collect();
    pieces.join(" ").trim().to_owned()
}
