//! Loads the TOML files that are compiled into the binary, from the JSON that `build.rs` converts them to.

/// Parses one of the files that `build.rs` lists.
macro_rules! parsed {
    ($path:literal) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $path, ".json")))
            .expect(concat!($path, " is compiled in and tested"))
    };
}

pub(crate) use parsed;
