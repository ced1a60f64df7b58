//! Every stack that imports a locked export. The reason names only one.

use crate::diagnosis::Failure;
use crate::ports::{Called, Evidence};
use crate::text::joined;

/// Keeps each line below the length at which evidence is cut.
const PER_LINE: usize = 8;

pub async fn importers(sources: &impl Evidence, failure: &Failure) -> Called<Vec<String>> {
    let Some(export) = failure.facts().remove("export") else { return Ok(Vec::new()) };
    let importers = sources.importers(failure.resource.stack.region(), &export).await?;
    Ok(importers.chunks(PER_LINE).map(|names| format!("Imported by: {}", joined(names, ", "))).collect())
}
