//! Joins each folder of the catalogue into one JSON array, which a cold start reads several times faster than TOML.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

const FOLDERS: [&str; 2] = ["causes", "problems"];

fn main() -> Result<(), Box<dyn Error>> {
    for name in FOLDERS {
        let folder = Path::new("src/catalogue").join(name);
        println!("cargo::rerun-if-changed={}", folder.display());
        let mut files: Vec<PathBuf> =
            fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<std::io::Result<_>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
        files.sort();
        let mut tables: Vec<toml::Table> = Vec::new();
        for file in files {
            tables.push(fs::read_to_string(&file)?.parse().map_err(|error| format!("{}: {error}", file.display()))?);
        }
        fs::write(Path::new(&env::var("OUT_DIR")?).join(format!("{name}.json")), serde_json::to_string(&tables)?)?;
    }
    Ok(())
}
