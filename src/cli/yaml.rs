//! YAML from outside, within limits on its depth and on what its aliases expand to.

use serde::de::DeserializeOwned;
use serde_saphyr::{DuplicateKeyPolicy, Error, budget, options};

/// About as many as the largest file of saved events holds.
const MAX_NODES: usize = 4_000_000;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let options = options! {
        budget: budget! { max_nodes: MAX_NODES, max_events: 2 * MAX_NODES, enforce_alias_anchor_ratio: false },
        // As CloudFormation reads them. `!Ref` and its like must not pass for plain values.
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        local_tags_as_maps: true,
        // A snippet could quote a secret.
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options)
}
