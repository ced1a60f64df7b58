//! Outside text, which can be shown only once it is masked, and small pieces of English.

mod labelled;
mod labels;
mod masked;
mod rejected;
mod shapes;
#[cfg(test)]
mod tests;
mod values;
mod words;

pub use masked::{Masked, Unmasked};
pub use words::{counted, joined, listed, shorten, span, when};
