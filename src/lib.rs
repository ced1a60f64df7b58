//! cfn-medic diagnoses failed CloudFormation stacks, continues their rollback when that is safe, and
//! tells a person otherwise. The library exists for its two binaries, and has no other interface.
//!
//! `docs/development.md` describes how the modules are arranged.

// Some types are constructed only by the `aws` module and the commands that use it.
#![cfg_attr(not(feature = "aws"), allow(dead_code, unused_imports))]

mod advice;
mod alerts;
mod assess;
#[cfg(feature = "aws")]
mod aws;
mod catalogue;
mod cli;
mod data;
mod diagnosis;
mod engine;
mod forecast;
#[cfg(feature = "aws")]
mod function;
mod logs;
mod model;
mod ports;
mod report;
mod services;
mod settings;
mod simulation;
mod source;
mod template;
mod text;

use std::process::ExitCode;

/// Runs `cfn-medic-lambda`.
#[cfg(feature = "aws")]
#[must_use]
pub fn run_function() -> ExitCode {
    function::main()
}

/// Runs `cfn-medic`.
#[must_use]
pub fn run_cli() -> ExitCode {
    cli::main()
}
