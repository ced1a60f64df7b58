//! The TOML files that are compiled in, as `build.rs` has rewritten them.

/// Parses one of the files that `build.rs` lists.
macro_rules! parsed {
    ($path:literal) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $path, ".json")))
            .expect(concat!($path, " is compiled in and tested"))
    };
}

pub(crate) use parsed;
