//! Reads many stacks, where one that cannot be read must not hide the others.

use std::cmp::Reverse;

use anyhow::{Error, Result};
use futures_util::{StreamExt, stream};

use super::progress::progress;
use crate::cli::args::AwsOptions;
use crate::cli::examine::Examined;
use crate::cli::{Found, explain_error, output};
use crate::model::StackId;
use crate::report::Report;
use crate::text::Masked;

/// Enough to keep the rate limiters busy.
const STACKS_AT_ONCE: usize = 3;

#[derive(Default)]
pub struct Several {
    /// Worst first.
    pub problems: Vec<Examined>,
    pub errors: Vec<Error>,
}

impl Several {
    /// `problem_of` gives `None` for a stack that has none.
    pub async fn read(&mut self, stacks: &[StackId], problem_of: impl AsyncFn(&StackId) -> Result<Option<Examined>>) {
        let bar = progress("Reading stacks", stacks.len());
        let read = async |id: &StackId| {
            bar.set_message(id.to_string());
            let result = problem_of(id).await;
            bar.inc(1);
            result.map_err(|error| error.context(format!("{id} was not diagnosed")))
        };
        for result in stream::iter(stacks).map(read).buffer_unordered(STACKS_AT_ONCE).collect::<Vec<_>>().await {
            result.map_or_else(|error| self.errors.push(error), |problem| self.problems.extend(problem));
        }
        bar.finish_and_clear();
        self.problems.sort_by_cached_key(|Examined { report, .. }| {
            (Reverse(urgency(report)), Reverse(report.since), report.stack.id.clone())
        });
    }

    pub fn reports(&self) -> Vec<&Report> {
        self.problems.iter().map(|problem| &problem.report).collect()
    }

    pub fn all_is_well(&self) -> bool {
        self.problems.is_empty() && self.errors.is_empty()
    }

    /// Call it once the problems are printed. Part of an answer must not pass for the whole.
    pub fn finish(mut self, options: &AwsOptions) -> Result<Found> {
        let Some(last) = self.errors.pop() else { return Ok(Found::problem_if(!self.problems.is_empty())) };
        let explain = |error: &Error| explain_error(error, options.profile.as_deref());
        // Bad credentials fail every call in the same words.
        for text in self.errors.iter().map(explain).filter(|text| *text != explain(&last)) {
            output::say(&format!("error: {}", Masked::new(&text)));
        }
        Err(last)
    }
}

fn urgency(report: &Report) -> [bool; 4] {
    let Some(status) = report.stack.status.of_stack() else { return [false; 4] };
    [status.is_failed_rollback(), status.is_running(), status.is_failed(), !status.is_clean_rollback()]
}
