//! Lists every stack that imports an export that is in use. The status reason names only one of them.

use crate::diagnosis::Failure;
use crate::ports::{CallResult, Evidence};
use crate::text::joined;

/// This many names keep a line shorter than the length at which evidence is cut off.
const PER_LINE: usize = 8;

pub async fn importers(sources: &impl Evidence, failure: &Failure) -> CallResult<Vec<String>> {
    let Some(export) = failure.facts().remove("export") else { return Ok(Vec::new()) };
    let importers = sources.importers(failure.resource.stack.region(), &export).await?;
    Ok(importers.chunks(PER_LINE).map(|names| format!("Imported by: {}", joined(names, ", "))).collect())
}
