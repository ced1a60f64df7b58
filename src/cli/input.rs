//! Reads the files that a user names.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub const HOW_TO_SAVE: &str = "aws cloudformation describe-stack-events --stack-name NAME --output json > events.json";

/// The limit for all files together. It allows about 100,000 events as the AWS CLI writes them.
const MAX_BYTES: usize = 64 << 20;

pub struct Input {
    pub name: String,
    pub text: String,
}

/// Reads each file as text. The path `-` means standard input.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let mut bytes_left = MAX_BYTES;
    let read_one = |path: &PathBuf| {
        let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
        let bytes = bytes(path, bytes_left).with_context(|| format!("cannot read {name}"))?;
        ensure!(
            bytes.len() <= bytes_left,
            "{name} takes the input over the limit of {} MB. \
             Give the end of a log, or add --max-items 5000 to: {HOW_TO_SAVE}",
            MAX_BYTES >> 20
        );
        bytes_left -= bytes.len();
        Ok(Input { name, text: encoding_rs::UTF_8.decode(&bytes).0.into_owned() })
    };
    paths.iter().map(read_one).collect()
}

/// Reads at most `limit + 1` bytes, so that the caller can tell when the input is over the limit.
fn bytes(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
