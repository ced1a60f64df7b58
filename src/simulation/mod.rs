//! The ports in memory, on a virtual clock: for `simulate` and for the tests.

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
mod weather;
mod world;

pub use replay::{Line, replay};
pub use world::{Happening, World};
