//! The operator's connection to an account.

use anyhow::{Context, Result, ensure};

use super::args::AwsOptions;
use super::output::say;
use crate::assess::Policy;
use crate::aws::{self, Aws};
use crate::model::{Stack, StackId};
use crate::ports::Stacks;
use crate::settings::environment;

pub struct Session {
    pub aws: Aws,
    pub region: String,
    /// From the `MEDIC_*` variables, so that "what the function would do" can match a deployment.
    pub policy: Policy,
}

impl Session {
    pub async fn open(options: &AwsOptions, region: Option<&str>) -> Result<Self> {
        let policy = environment().policy()?;
        let (aws, region) =
            aws::for_operator(options.profile.as_deref(), region).await.with_context(|| match &options.profile {
                Some(profile) => {
                    format!("profile {profile} does not exist or sets no region: check its name, or pass --region.")
                }
                None => "no region is set: pass --region, or set AWS_REGION.".to_owned(),
            })?;
        Ok(Self { aws, region, policy })
    }

    /// Connects, and finds the root of the stack with this name or ARN. An ARN brings its own region.
    pub async fn with_root(options: &AwsOptions, name: &str) -> Result<(Self, Stack)> {
        ensure!(options.region.len() <= 1, "only scan takes more than one region.");
        let id = StackId::parse(name);
        let session =
            Self::open(options, id.as_ref().map(StackId::region).or(options.region.first().map(String::as_str)))
                .await?;
        let region = &session.region;
        let stack = session.aws.describe_named(region, name).await?;
        let stack = stack.with_context(|| format!("there is no stack {name} in {region}: check the name, --region and --profile, or give a deleted stack's ARN."))?;
        let Some(root) = &stack.root else { return Ok((session, stack)) };
        say(&format!("{} is a nested stack, so this is about its root, {root}.", stack.id));
        let root = session.reread(root).await?;
        Ok((session, root))
    }

    pub async fn reread(&self, id: &StackId) -> Result<Stack> {
        self.aws.describe(id).await?.with_context(|| format!("stack {id} no longer exists."))
    }
}
