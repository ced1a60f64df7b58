//! One JSON object per line. Attempts and outcomes also carry CloudWatch's embedded metric format.

use std::io::Write;

use serde_json::json;

use crate::aws::Aws;
use crate::catalogue::Cause;
use crate::journal::Entry;
use crate::ports::Journal;
use crate::report::Kind;

impl Journal for Aws {
    fn record(&self, entry: &Entry) {
        write(entry);
    }
}

pub fn write(entry: &Entry) {
    let mut line = json!(entry);
    if let Some((name, cause)) = metric(entry) {
        line[name] = 1.into();
        line["cause"] = json!(cause.unwrap_or(Cause::Unknown));
        line["_aws"] = json!({
            "Timestamp": chrono::Utc::now().timestamp_millis(),
            "CloudWatchMetrics": [{"Namespace": "cfn-medic", "Dimensions": [["cause"]], "Metrics": [{"Name": name, "Unit": "Count"}]}],
        });
    }
    // A log that cannot be written must not cost an alert.
    let _ = writeln!(std::io::stdout(), "{line}");
}

fn metric(entry: &Entry) -> Option<(&'static str, Option<Cause>)> {
    match *entry {
        Entry::Attempt { cause, .. } => Some(("Attempts", cause)),
        Entry::Outcome { kind: Kind::Recovered, cause, .. } => Some(("Recovered", cause)),
        Entry::Outcome { kind: Kind::NeedsHuman, cause, .. } => Some(("NeedsHuman", cause)),
        Entry::Outcome { kind: Kind::Stuck, cause, .. } => Some(("Stuck", cause)),
        _ => None,
    }
}
