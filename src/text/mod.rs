//! Text: what is safe to show of outside text, and small pieces of English.

mod mask;
mod words;

pub use mask::{REDACTED, clean};
pub use words::{counted, listed, shorten, span, when};
