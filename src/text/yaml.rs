//! Parses untrusted YAML, with limits on its depth and on how far its aliases expand.

use serde::de::DeserializeOwned;
use serde_saphyr::{DuplicateKeyPolicy, Error, budget, options};

/// The largest allowed file of saved events holds about this many nodes.
const MAX_NODES: usize = 4_000_000;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let options = options! {
        budget: budget! { max_nodes: MAX_NODES, max_events: 2 * MAX_NODES, enforce_alias_anchor_ratio: false },
        // These two options match CloudFormation. Tags such as `!Ref` must not be mistaken for plain values.
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        local_tags_as_maps: true,
        // A name can be made of parts such as `y` or `007`, which must keep their spelling.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        // Errors do not quote the source, because it could hold a secret.
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options)
}
