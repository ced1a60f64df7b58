//! The Lambda function: turns each payload into a call to `reconcile` or the sweep.

mod log;
mod payload;

use std::process::ExitCode;

use anyhow::{Context, Result};
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use payload::Payload;
use serde_json::Value;
use tracing::{Instrument, error, info_span};

use crate::assess::Policy;
use crate::aws::{self, Aws};
use crate::engine::{Run, reconcile, sweep};
use crate::ports::Clock;
use crate::settings::{Settings, environment};
use crate::text::Masked;

#[tokio::main(flavor = "current_thread")]
pub async fn main() -> ExitCode {
    log::start();
    let Err(error) = serve().await else { return ExitCode::SUCCESS };
    error!("{}", Masked::error(&error));
    ExitCode::FAILURE
}

async fn serve() -> Result<()> {
    let Settings { policy, topics, table, home, regions } = environment().settings()?;
    std::env::var("AWS_LAMBDA_RUNTIME_API")
        .context("this program runs inside AWS Lambda, which sets AWS_LAMBDA_RUNTIME_API")?;
    let aws = aws::for_function(home, table, topics).await;
    let handler = service_fn(|event: LambdaEvent<Value>| {
        let span = info_span!("run", request = event.context.request_id);
        async { Box::pin(handle(&aws, &policy, &regions, event)).await.map_err(|error| diagnostic(&error)) }
            .instrument(span)
    });
    lambda_runtime::run(handler).await.map_err(anyhow::Error::from_boxed)
}

/// Handles one invocation. It succeeds even if a stack needs another look, because the ledger has marked that stack for
/// the sweep.
async fn handle(aws: &Aws, policy: &Policy, regions: &[String], event: LambdaEvent<Value>) -> Result<()> {
    let run = Run::new(policy, &event.context.request_id, aws.now(), event.context.deadline().into());
    match Payload::parse(event.payload)? {
        Payload::Look(subject) => reconcile(&run, aws, &subject).await.map(drop),
        Payload::Sweep => sweep(&run, aws, regions).await,
        Payload::Nothing => Ok(()),
    }
}

/// Logs the error's whole chain, masked, and returns it. The runtime would print only the outermost message, unmasked.
fn diagnostic(error: &anyhow::Error) -> Diagnostic {
    let text = Masked::error(error);
    error!("{text}");
    Diagnostic { error_type: "MedicError".into(), error_message: text.to_string() }
}
