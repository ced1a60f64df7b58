//! cfn-medic diagnoses failed CloudFormation stacks, continues their rollback when that is safe, and
//! tells a person otherwise. The library exists for its two binaries, and has no other interface.
//!
//! ```text
//! function, cli        the two ways in
//! reconcile, sweep     gather -> diagnose -> decide -> act -> tell, written against `ports`
//! gather, evidence, ledger                               reading and recording, through `ports`
//! history, diagnosis, cause, decision, advice, report, preflight    the pure core, which is handed the time
//! aws, simulation      `ports` on the SDK, and in memory
//! ```

mod advice;
mod assess;
mod aws;
mod catalogue;
mod cli;
mod diagnosis;
mod engine;
mod function;
mod model;
mod ports;
mod report;
mod services;
mod settings;
mod simulation;
mod text;

use std::process::ExitCode;

/// Runs `cfn-medic-lambda`.
#[must_use]
pub fn run_function() -> ExitCode {
    function::main()
}

/// Runs `cfn-medic`.
#[must_use]
pub fn run_cli() -> ExitCode {
    cli::main()
}
