use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use crate::simulation::{MAX_BYTES, Recording};

const HOW_TO_SAVE: &str =
    "Save the events with: aws cloudformation describe-stack-events --stack-name NAME --output json > events.json";

/// Reads saved events. `-` is standard input.
pub fn read(paths: &[PathBuf]) -> Result<Recording> {
    let mut recording = Recording::default();
    let mut allowance = MAX_BYTES;
    for path in paths {
        let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
        let bytes = bytes(path, allowance).with_context(|| format!("cannot read {name}"))?;
        ensure!(
            bytes.len() <= allowance,
            "{name} takes the input over the limit of {} MB. {HOW_TO_SAVE}, adding --max-items 5000",
            MAX_BYTES >> 20
        );
        allowance -= bytes.len();
        // A parser's error can quote the whole of a large value.
        recording
            .add(&bytes)
            .map_err(|error| anyhow!("cannot use {name}: {:.300}. {HOW_TO_SAVE}", format!("{error:#}")))?;
    }
    Ok(recording)
}

/// One byte more than `limit`, if there is that much.
fn bytes(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
