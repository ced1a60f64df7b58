//! The ports in memory, on a virtual clock: for `simulate`, for saved events, and for the tests.

#[cfg(test)]
mod random;
mod recording;
mod replay;
#[cfg(test)]
pub mod script;
#[cfg(test)]
mod tests;
mod world;

pub use recording::{MAX_BYTES, Recording};
pub use replay::{Line, replay};
pub use world::{Happening, World};
