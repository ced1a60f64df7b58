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
mod aws;
mod cause;
mod cli;
mod decision;
mod diagnosis;
mod drift;
mod evidence;
mod function;
mod gather;
mod history;
mod journal;
mod ledger;
mod policy;
mod ports;
mod preflight;
mod reconcile;
mod report;
mod settings;
mod simulation;
mod sweep;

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
