//! Loads the TOML files that are compiled into the binary, from the JSON that `build.rs` converts them to.

use std::ops::Deref;
use std::sync::OnceLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// Parses one of the files that `build.rs` lists.
macro_rules! parsed {
    ($path:literal) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $path, ".json")))
            .expect(concat!($path, " is compiled in and tested"))
    };
}

pub(crate) use parsed;

/// A list that stays as JSON until it is first read, which saves time on a cold start. A mistake in the list shows only
/// then, so the tests must read every such list.
///
/// It borrows the JSON from the binary, so a type that holds one needs `#[serde(bound = "'de: 'static")]`.
#[derive(Debug, Deserialize)]
#[serde(transparent, bound = "")]
pub struct LazyList<T> {
    #[serde(borrow)]
    json: Option<&'static RawValue>,
    #[serde(skip)]
    parsed: OnceLock<Vec<T>>,
}

impl<T> Default for LazyList<T> {
    fn default() -> Self {
        Self { json: None, parsed: OnceLock::new() }
    }
}

impl<T: DeserializeOwned> Deref for LazyList<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        let parse = |json: &RawValue| serde_json::from_str(json.get()).expect("the list is compiled in and tested");
        self.parsed.get_or_init(|| self.json.map(parse).unwrap_or_default())
    }
}
