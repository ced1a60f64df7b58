use std::cmp::Reverse;

use anyhow::{Result, anyhow};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::progress::progress;
use super::session::Session;
use crate::assess::{Kind, is_evidently_fine};
use crate::cli::args::AwsOptions;
use crate::cli::examine::Examined;
use crate::cli::{Found, output};
use crate::engine::list_roots;
use crate::model::{ListedStack, Time};
use crate::ports::Clock;
use crate::report::{Report, Severity};
use crate::settings::environment;
use crate::text::{Masked, counted, listed, span};

/// Enough to keep the rate limiters busy.
const STACKS_AT_ONCE: usize = 3;

pub async fn run(options: &AwsOptions, json: bool) -> Result<Found> {
    let mut regions = if options.region.is_empty() { environment().regions()? } else { options.region.clone() };
    let session = Session::open(options, regions.first().map(String::as_str)).await?;
    regions.push(session.region.clone());
    regions.sort();
    regions.dedup();
    let now = session.aws.now();

    let bar = progress("Reading stacks", 0);
    let (mut suspects, mut errors) = (Vec::new(), Vec::new());
    for (region, listing) in
        regions.iter().zip(join_all(regions.iter().map(|region| list_roots(&session.aws, region))).await)
    {
        match listing {
            Ok(stacks) => suspects.extend(stacks.into_iter().filter(|stack| !is_evidently_fine(&stack.state, now))),
            Err(error) => errors.push(anyhow!(error).context(format!("{region} was not scanned"))),
        }
    }
    bar.set_length(suspects.len() as u64);
    let examine = async |listed: &ListedStack| {
        bar.set_message(listed.id.to_string());
        let examined = session.examine_anew(&listed.id, json).await;
        bar.inc(1);
        examined
            .map(|examined| needs_attention(&examined).then_some(examined.report))
            .map_err(|error| error.context(format!("{} was not read", listed.id)))
    };
    let mut reports = Vec::new();
    for result in stream::iter(&suspects).map(examine).buffer_unordered(STACKS_AT_ONCE).collect::<Vec<_>>().await {
        result.map_or_else(|error| errors.push(error), |report| reports.extend(report));
    }
    bar.finish_and_clear();
    reports.sort_by_cached_key(|report| (Reverse(urgency(report)), Reverse(report.since), report.stack.id.clone()));

    match (json, reports.is_empty()) {
        (true, _) => output::print_json(&reports)?,
        (false, false) => output::print(&table(&reports, now))?,
        (false, true) if errors.is_empty() => {
            output::print(&format!("No stack needs attention in {}.", listed(regions)))?;
        }
        (false, true) => {}
    }
    // What was found is printed, but a partial scan must not pass for a whole one.
    let Some(last) = errors.pop() else { return Ok(Found::problem_if(!reports.is_empty())) };
    let explain = |error: &anyhow::Error| crate::cli::explain_error(error, options.profile.as_deref());
    // Bad credentials fail every region in the same words.
    for text in errors.iter().map(explain).filter(|text| *text != explain(&last)) {
        output::say(&format!("error: {}", Masked::new(&text)));
    }
    Err(last)
}

fn needs_attention(examined: &Examined) -> bool {
    let report = &examined.report;
    examined.found() == Found::Problem && (report.kind, report.severity) != (Kind::Recovered, Severity::Info)
}

fn urgency(report: &Report) -> [bool; 4] {
    let Some(status) = report.stack.status.of_stack() else { return [false; 4] };
    [status.is_failed_rollback(), status.is_running(), status.is_failed(), !status.is_clean_rollback()]
}

fn table(reports: &[Report], now: Time) -> String {
    let row = |report: &Report| {
        let age = report.since.map_or_else(|| "?".to_owned(), |since| span(now - since));
        let cause = report.cause.map_or_else(|| "-".to_owned(), |cause| cause.to_string());
        [
            report.stack.name.clone(),
            report.stack.region.clone(),
            report.stack.status.to_string(),
            age,
            cause,
            report.title.clone(),
        ]
    };
    format!(
        "{}\n\n{}. For one in full: cfn-medic diagnose STACK --region REGION",
        output::table(["STACK", "REGION", "STATUS", "AGE", "CAUSE", "WHAT HAPPENED"], reports.iter().map(row)),
        counted(reports.len(), "stack")
    )
}
