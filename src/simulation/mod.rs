//! Implements the ports in memory, on a virtual clock. The `simulate` command and the tests use it.

mod misbehaviour;
mod ports;
#[cfg(test)]
mod random;
mod replay;
#[cfg(test)]
pub mod script;
#[cfg(test)]
pub mod stack_sets;
#[cfg(test)]
mod tests;
#[cfg(test)]
pub mod workloads;
mod world;

pub use replay::{Line, replay};
pub use world::{Happening, World};
