//! Lists every stack that imports an export that is in use. The status reason names only one of them.

use super::add_evidence;
use crate::diagnosis::Failure;
use crate::model::has_generated_name;
use crate::ports::{CallResult, Evidence};
use crate::text::{Masked, joined};

/// This many names keep a line shorter than the length at which evidence is cut off.
const PER_LINE: usize = 8;

pub async fn importers(sources: &impl Evidence, failure: &mut Failure) -> CallResult<()> {
    let Some(export) = failure.facts().remove("export") else { return Ok(()) };
    let region = failure.resource.stack.region().to_owned();
    let importers = sources.importers(&region, &export).await?;
    let lines: Vec<String> =
        importers.chunks(PER_LINE).map(|names| format!("Imported by: {}", joined(names, ", "))).collect();
    add_evidence(&mut failure.resource, &lines);
    let mut to_deploy = Vec::new();
    for importer in importers {
        let name = stack_to_deploy(sources, &region, &importer).await?;
        if !to_deploy.contains(&name) {
            to_deploy.push(name);
        }
    }
    failure.looked_up_mut().importers = to_deploy;
    Ok(())
}

/// A nested stack must be deployed through its root stack. Only a stack with a generated name can be nested.
pub async fn stack_to_deploy(sources: &impl Evidence, region: &str, name: &Masked) -> CallResult<Masked> {
    let root = if has_generated_name(name) { sources.root_of(region, name).await? } else { None };
    Ok(root.map_or_else(|| name.clone(), |root| Masked::new(root.name())))
}
