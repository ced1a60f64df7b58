//! Masks secrets in text from AWS or users before it is shown, parses untrusted YAML, and formats counts, lists and
//! times in English.

mod labelled;
mod labels;
mod masked;
mod rejected;
mod shapes;
#[cfg(test)]
mod tests;
mod values;
mod words;
pub mod yaml;

pub use labelled::mentions_a_secret;
pub use masked::{Masked, REDACTED, Unmasked};
pub use words::{counted, format_duration, format_time, joined, listed, shorten};
