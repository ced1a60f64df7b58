//! Converts the TOML files that are compiled into the binary to JSON, which a cold start parses several times faster.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The files that `data::parsed!` can load. It can also load each of the two folders, as a list.
const FILES: [&str; 8] = [
    "policies/handlers.toml",
    "policies/holds-data.toml",
    "policies/remediation.toml",
    "policies/retry.toml",
    "src/advice/resources.toml",
    "src/catalogue/one-way.toml",
    "src/forecast/inverses.toml",
    "src/logs/sentences.toml",
];
const CAUSES: &str = "src/catalogue/causes";
const PROBLEMS: &str = "src/catalogue/problems";

fn main() -> Result<()> {
    for path in FILES.iter().chain(&[CAUSES, PROBLEMS]) {
        println!("cargo::rerun-if-changed={path}");
    }
    for file in FILES {
        write(&format!("{file}.json"), &read(Path::new(file))?.to_string())?;
    }
    write(&format!("{CAUSES}.json"), &json!(read_folder(CAUSES)?).to_string())?;
    write(&format!("{PROBLEMS}.json"), &json!(read_folder(PROBLEMS)?).to_string())
}

fn read_folder(folder: &str) -> Result<Vec<Value>> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    files.iter().map(|file| read(file)).collect()
}

fn read(file: &Path) -> Result<Value> {
    Ok(toml::from_str(&fs::read_to_string(file)?).map_err(|error| format!("{}: {error}", file.display()))?)
}

fn write(name: &str, text: &str) -> Result<()> {
    let path = Path::new(&env::var("OUT_DIR")?).join(name);
    fs::create_dir_all(path.parent().ok_or("OUT_DIR is empty")?)?;
    Ok(fs::write(path, text)?)
}
