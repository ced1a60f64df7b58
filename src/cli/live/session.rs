//! The operator's connection to an AWS account.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};

use crate::assess::{Caller, Policy};
use crate::aws::{self, Aws};
use crate::cli::args::{AwsOptions, OwnStackOption};
use crate::cli::examine::{Examined, READ_LIMITS};
use crate::cli::output::say;
use crate::engine::{
    Examination, attach_container_logs, attach_doom, attach_evidence, attach_hidden_errors, attach_log_groups, describe,
};
use crate::model::{DescribedStack, Gap, Stack, StackId, Status};
use crate::ports::{CallResult, Stacks};
use crate::services::LogDetail;
use crate::settings::environment;

const REREADS: usize = 2;
/// This is longer than the function's budget, because a person can wait longer for evidence than an alert may.
const LOOK_UP_BUDGET: Duration = Duration::from_secs(9);
/// A watcher's look-ups wait in one queue, so they need longer.
const WATCHERS_LOOK_UP_BUDGET: Duration = Duration::from_secs(20);

pub struct Session {
    pub aws: Aws,
    pub region: String,
    /// This is read from the `MEDIC_*` variables, so that "what the function would do" can match a deployed function.
    pub policy: Policy,
    /// True if the session makes at most two calls a second, because it runs beside a deployment.
    pub is_watcher: bool,
}

/// The root stack that a name leads to.
pub struct Target {
    pub root: DescribedStack,
    /// Set if the name was that of a nested stack.
    pub named_child: Option<DescribedStack>,
}

impl Session {
    pub async fn open(options: &AwsOptions, region: Option<&str>) -> Result<Self> {
        let mut policy = environment().policy()?;
        if options.log_lines || is_read_by_one_person() {
            policy.log_detail = LogDetail::WholeLines;
        }
        let (aws, region) =
            aws::for_operator(options.profile.as_deref(), region).await.with_context(|| match &options.profile {
                Some(profile) => {
                    format!("profile {profile} does not exist or sets no region: check its name, or pass --region.")
                }
                None => "no region is set: pass --region, or set AWS_REGION.".to_owned(),
            })?;
        Ok(Self { aws, region, policy, is_watcher: false })
    }

    /// Opens a session for one stack or StackSet. If `name` is an ARN, its region is used.
    pub async fn for_stack(options: &AwsOptions, name: &str) -> Result<Self> {
        ensure!(options.region.len() <= 1, "only scan takes more than one region.");
        let id = StackId::parse(name).or_else(|| StackId::of_stack_set(name));
        Self::open(options, id.as_ref().map(StackId::region).or(options.region.first().map(String::as_str))).await
    }

    /// Opens a session for names, ARNs and patterns. An ARN has its own region, which must not be applied to a plain
    /// name beside it.
    pub async fn for_stacks(options: &AwsOptions, names: &[String]) -> Result<Self> {
        let first = names.iter().min_by_key(|name| StackId::parse(name).is_some());
        Self::for_stack(options, first.map_or("", String::as_str)).await
    }

    pub fn into_watcher(self) -> Self {
        Self { aws: self.aws.at_watchers_pace(), is_watcher: true, ..self }
    }

    fn look_up_budget(&self) -> Duration {
        if self.is_watcher { WATCHERS_LOOK_UP_BUDGET } else { LOOK_UP_BUDGET }
    }

    /// Finds the stack with this name or ARN, and its root stack. Returns `None` if there is no such stack.
    pub async fn look_up(&self, name: &str) -> Result<Option<Target>> {
        let id = StackId::parse(name);
        let region = id.as_ref().map_or(self.region.as_str(), StackId::region);
        let Some(stack) = self.aws.describe_named(region, name).await? else { return Ok(None) };
        ensure!(
            stack.state.status != Status::Unrecognized,
            "{} is in a status that this release does not know.",
            stack.id
        );
        let Some(root) = &stack.root else { return Ok(Some(Target { root: stack, named_child: None })) };
        say(&format!("{} is nested in the root stack {root}.", stack.id));
        let root = self.reread(root).await?;
        Ok(Some(Target { root, named_child: Some(stack) }))
    }

    pub fn no_such_stack(&self, name: &str) -> Error {
        anyhow!(
            "there is no stack {name} in {}: check the name, --region and --profile, or give a deleted stack's ARN.",
            self.region
        )
    }

    /// Connects, and reads one output of cfn-medic's own stack.
    pub async fn with_output(
        options: &AwsOptions,
        OwnStackOption { name }: &OwnStackOption,
        key: &str,
    ) -> Result<(Self, String)> {
        let session = Self::for_stack(options, name).await?;
        let region = &session.region;
        let value = session.aws.output(region, name, key).await?.with_context(|| {
            format!(
                "there is no stack {name} with the output {key} in {region}: name cfn-medic's own stack \
                 with --deployment and its --region, and upgrade it if it is old."
            )
        })?;
        Ok((session, value))
    }

    pub async fn reread(&self, id: &StackId) -> Result<DescribedStack> {
        describe(&self.aws, id).await?.with_context(|| format!("stack {id} no longer exists."))
    }

    /// Reads and assesses a stack. It reads again if the stack changed, or its events lagged, during the read.
    pub async fn examine(&self, stack: DescribedStack, with_evidence: bool) -> Result<Examined> {
        let id = stack.id.clone();
        let mut examination = Examination::live(&self.aws, Stack::Described(stack), READ_LIMITS).await;
        for _ in 0..REREADS {
            if !examination.diagnosis.gaps.iter().any(Gap::is_transient) {
                break;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
            examination = Examination::live(&self.aws, Stack::Described(self.reread(&id).await?), READ_LIMITS).await;
        }
        self.look_for_doom(&mut examination).await;
        let assessment = examination.probe_and_assess(&self.aws, Caller::CommandLine, &self.policy).await;
        if with_evidence {
            self.gather_evidence(&mut examination).await;
        }
        Ok(Examined::new(examination, assessment, &self.policy))
    }

    /// Looks under a root stack that is at rest for a nested stack that would refuse an update. That happens when
    /// someone has changed the nested stack directly.
    pub async fn blocked_nested_stack(&self, Target { root, named_child }: &Target) -> CallResult<Option<StackId>> {
        if let Some(child) = named_child.as_ref().filter(|child| child.state.status.refuses_deployment()) {
            return Ok(Some(child.id.clone()));
        }
        let statuses: Vec<Status> = Status::known().filter(|status| status.blocks_its_root()).collect();
        let listed = self.aws.list(root.id.region(), &statuses).await?;
        Ok(listed.into_iter().find(|stack| stack.root.as_ref() == Some(&root.id)).map(|stack| stack.id))
    }

    pub async fn look_for_doom(&self, Examination { diagnosis, time, .. }: &mut Examination) {
        let budget = self.look_up_budget();
        if self.policy.gathers_evidence && diagnosis.wait.is_some() {
            attach_log_groups(&self.aws, diagnosis, budget).await;
            attach_doom(&self.aws, diagnosis, *time, budget, self.policy.log_detail).await;
        }
    }

    pub async fn gather_evidence(&self, Examination { stack, diagnosis, time, .. }: &mut Examination) {
        let budget = self.look_up_budget();
        if self.policy.gathers_evidence {
            attach_log_groups(&self.aws, diagnosis, budget).await;
            attach_evidence(&self.aws, stack, diagnosis, *time, budget, self.policy.log_detail).await;
            attach_container_logs(&self.aws, diagnosis, budget, self.policy.log_detail).await;
            attach_hidden_errors(&self.aws, stack, diagnosis, budget).await;
        }
    }

    pub async fn examine_anew(&self, id: &StackId, with_evidence: bool) -> Result<Examined> {
        self.examine(self.reread(id).await?, with_evidence).await
    }
}

/// True if the output goes to a person's own terminal. Some CI services also run jobs on a terminal, and keep the
/// output for anyone to read, but most of them set `CI`.
pub fn is_read_by_one_person() -> bool {
    std::io::stdout().is_terminal() && std::io::stderr().is_terminal() && std::env::var_os("CI").is_none()
}
