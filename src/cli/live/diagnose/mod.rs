//! `diagnose`, for stacks in an account.

mod change_set;
mod select;
mod wait;

use anyhow::{Result, ensure};
use tokio::time::Instant;

use super::session::Session;
use super::several::Several;
use crate::assess::{Kind, OLD};
use crate::cli::args::{AwsOptions, DiagnoseOptions};
use crate::cli::examine::{Examined, READING};
use crate::cli::{Found, diagnose, output, overview};
use crate::engine::Examination;
use crate::model::{DescribedStack, Stack, StackId, Status, Time, Tree};
use crate::ports::Clock;
use crate::report::Block;
use crate::settings::is_pattern;
use crate::text::{counted, when};

struct Inquiry {
    session: Session,
    /// From `--since`.
    cutoff: Option<Time>,
    /// From `--wait`.
    wait_until: Option<Instant>,
}

pub async fn run(aws: &AwsOptions, options: &DiagnoseOptions) -> Result<Found> {
    let names = &options.stacks;
    // An ARN brings its own region, which a name beside it must not take.
    let first = names.iter().min_by_key(|name| StackId::parse(name).is_some());
    let session = Session::for_stack(aws, first.map_or("", String::as_str)).await?;
    let now = session.aws.now();
    let inquiry = Inquiry {
        session,
        cutoff: options.since.map(|since| now.checked_sub_signed(since).unwrap_or_default()),
        wait_until: options.wait.then(|| Instant::now() + wait::PATIENCE),
    };
    match &names[..] {
        [name] if !is_pattern(name) => diagnose::show(&inquiry.one(name).await?, options.format),
        _ => inquiry.several(aws, options).await,
    }
}

impl Inquiry {
    async fn one(&self, name: &str) -> Result<Examined> {
        let stack = self.find(name).await?;
        let was_found_among_the_deleted = stack.state.status == Status::DeleteComplete && stack.id.name() == name;
        let examined = self.examine(stack).await?;
        ensure!(!was_found_among_the_deleted || examined.found() == Found::Problem, self.session.no_such_stack(name));
        Ok(examined)
    }

    async fn several(&self, aws: &AwsOptions, options: &DiagnoseOptions) -> Result<Found> {
        let mut several = Several::default();
        let stacks = self.select(&options.stacks, &mut several.errors).await;
        let problem_of = async |id: &StackId| {
            let examined = self.examine(self.session.reread(id).await?).await?;
            if examined.found() == Found::Problem {
                return Ok(Some(examined));
            }
            if examined.report.kind == Kind::Running {
                output::say(&format!("{id} is still in progress. --wait waits for it."));
            }
            examined.report.notes.iter().for_each(|note| output::say(&format!("{id}: {note}")));
            Ok(None)
        };
        several.read(&stacks, problem_of).await;
        let mut page: Vec<Block> = several.problems.iter().flat_map(overview::page).collect();
        if several.all_is_well() {
            page.push(Block::Paragraph(format!("No failure was found in {}.", counted(stacks.len(), "stack"))));
        }
        output::print_as(options.format, &several.reports(), &page)?;
        several.finish(aws)
    }

    /// How far back a deleted stack is looked for.
    fn earliest(&self) -> Time {
        self.cutoff.unwrap_or(self.session.aws.now() - OLD)
    }

    async fn examine(&self, stack: DescribedStack) -> Result<Examined> {
        let Session { aws, policy, .. } = &self.session;
        let stack = self.once_at_rest(stack).await?;
        if stack.state.status.refuses_deployment() {
            return self.session.examine(stack, true).await;
        }
        if stack.state.status == Status::DeleteComplete {
            let mut examination = Examination::saved(aws, Stack::Described(stack), READING, aws.now()).await;
            self.session.look_into(&mut examination).await;
            return Ok(self.within_cutoff(Examined::as_it_is(examination, policy)));
        }
        let unread = match self.refused_deployment(&stack).await {
            Ok(Some(examined)) => return Ok(self.within_cutoff(examined)),
            Ok(None) => None,
            Err(error) => {
                Some(format!("Its change sets could not be read, so one that failed would not show: {error}"))
            }
        };
        let mut examined = self.within_cutoff(self.session.examine(stack, true).await?);
        examined.report.notes.extend(unread);
        Ok(examined)
    }

    /// For a stack that would accept a deployment. `--since` takes the place of the day after which a failure is old.
    fn within_cutoff(&self, examined: Examined) -> Examined {
        let policy = &self.session.policy;
        let (Some(cutoff), Some(failed)) = (self.cutoff, examined.report.since) else { return examined };
        let Examination { stack, time, .. } = &examined.examination;
        match examined.found() {
            Found::Nothing if failed >= cutoff && stack.status().is_clean_rollback() => {
                Examined::as_it_is(Examination { time: failed, ..examined.examination }, policy)
            }
            Found::Problem if failed < cutoff && !stack.status().refuses_deployment() => {
                let mut healthy = Examined::as_healthy(Examination::of(stack.clone(), Tree::default(), *time), policy);
                healthy.report.notes.push(format!("--since leaves out its failure of {}.", when(failed)));
                healthy
            }
            Found::Nothing | Found::Problem => examined,
        }
    }
}
