//! Reads the schemas of the resource types that a report shows first. Each is read once, however many look-ups wait
//! for it.

use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::future::join_all;
use tokio::sync::OnceCell;

use super::MAX_EXAMINED;
use crate::diagnosis::{Diagnosis, Resource};
use crate::engine::log_failed_look_up;
use crate::model::{Schema, has_useful_schema};
use crate::ports::Evidence;
use crate::text::Masked;

pub struct Schemas<'a> {
    region: &'a str,
    /// A cell that holds `None` belongs to a type whose schema could not be read.
    by_type: BTreeMap<Masked, OnceCell<Option<Rc<Schema>>>>,
}

impl<'a> Schemas<'a> {
    /// Picks the types whose schema can change the advice. A transient failure needs none.
    pub fn wanted(region: &'a str, diagnosis: &Diagnosis) -> Self {
        let failed = diagnosis.blockers.iter().take(MAX_EXAMINED).chain(diagnosis.first_failure());
        let failed = failed.filter(|failure| !failure.is_transient()).map(|failure| &failure.resource);
        // After a successful update, the resources that its cleanup abandoned are the failures.
        let not_deleted = diagnosis.failures.iter().filter(|failure| failure.resource.status == "DELETE_FAILED");
        let abandoned = diagnosis.abandoned.iter().chain(not_deleted).map(|failure| &failure.resource);
        let in_no_stack = diagnosis.retained.iter().take(MAX_EXAMINED).chain(abandoned.take(MAX_EXAMINED));
        let types =
            failed.chain(in_no_stack).map(|resource| &resource.resource_type).filter(|name| has_useful_schema(name));
        Self { region, by_type: types.map(|name| (name.clone(), OnceCell::new())).collect() }
    }

    pub async fn of(&self, sources: &impl Evidence, resource_type: &Masked) -> Option<Rc<Schema>> {
        let read = async || match sources.schema(self.region, resource_type).await {
            Ok(schema) => Some(Rc::new(schema)),
            Err(error) => {
                log_failed_look_up(format_args!("the schema of {resource_type}"), &error);
                None
            }
        };
        self.by_type.get(resource_type)?.get_or_init(read).await.clone()
    }

    pub async fn read_all(&self, sources: &impl Evidence) {
        join_all(self.by_type.keys().map(|resource_type| self.of(sources, resource_type))).await;
    }

    /// Gives each resource the schema of its type, if that was read in time.
    pub fn attach(&self, diagnosis: &mut Diagnosis) {
        let failures = diagnosis.blockers.iter_mut().chain(&mut diagnosis.failures).chain(&mut diagnosis.abandoned);
        for resource in failures.map(|failure| &mut failure.resource).chain(&mut diagnosis.retained) {
            let Resource { resource_type, schema, .. } = resource;
            *schema = self.by_type.get(resource_type).and_then(OnceCell::get).cloned().flatten();
        }
    }
}
