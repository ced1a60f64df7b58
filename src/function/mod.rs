//! The Lambda function: turns each payload into a call to `reconcile` or the sweep.

mod log;
mod trigger;

use std::process::ExitCode;

use anyhow::{Context, Result};
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde_json::Value;
use trigger::Trigger;

use crate::assess::Policy;
use crate::aws::{self, Aws};
use crate::engine::{Run, reconcile, reconcile_drift, sweep};
use crate::journal::Entry;
use crate::ports::Journal;
use crate::settings::{Settings, environment};
use crate::text::Masked;

#[tokio::main(flavor = "current_thread")]
pub async fn main() -> ExitCode {
    let Err(error) = serve().await else { return ExitCode::SUCCESS };
    log::write(&Entry::error(&error));
    ExitCode::FAILURE
}

async fn serve() -> Result<()> {
    let Settings { policy, topics, table, home, regions } = environment().settings()?;
    std::env::var("AWS_LAMBDA_RUNTIME_API")
        .context("this program runs inside AWS Lambda, which sets AWS_LAMBDA_RUNTIME_API")?;
    let aws = aws::for_function(home, table, topics).await;
    let handler = service_fn(|event| async {
        handle(&aws, &policy, &regions, event).await.map_err(|error| {
            aws.record(&Entry::error(&error));
            // The runtime would print only the outermost message.
            Diagnostic { error_type: "MedicError".into(), error_message: Masked::error(&error).to_string() }
        })
    });
    lambda_runtime::run(handler).await.map_err(anyhow::Error::from_boxed)
}

async fn handle(account: &Aws, policy: &Policy, regions: &[String], event: LambdaEvent<Value>) -> Result<()> {
    let run = Run::new(account, policy, event.context.deadline().into());
    match Trigger::parse(event.payload)? {
        Trigger::Status(sighting) => reconcile(&run, &sighting).await,
        Trigger::Drift { stack, in_sync } => reconcile_drift(&run, &stack, in_sync).await,
        Trigger::Sweep => sweep(&run, regions).await,
        Trigger::Nothing => Ok(()),
    }
}
