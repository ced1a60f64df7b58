//! Looks up the region's exports, and which stacks import those that a deployment alters.

use super::{Code, Forecaster};
use crate::engine::stack_to_deploy;
use crate::forecast::export_in_use::{self, AlteredExport, Importer};
use crate::forecast::{SchemasByType, export_missing};
use crate::ports::{CallResult, Inspector};

const EXPORTS: &str = "exports and imports";

impl Forecaster<'_> {
    pub(super) async fn missing_exports(&self) {
        for proposal in self.own.iter().filter(|proposal| !export_missing::imports(proposal).is_empty()) {
            let Some(exports) = self.unchecked.ok_or_note(EXPORTS, self.account.exports(self.region).await) else {
                return;
            };
            self.add_outlooks(Code::ExportMissing, proposal, export_missing::forecast(proposal, &exports, self.all));
        }
    }

    pub(super) async fn exports_in_use(&self, schemas: &SchemasByType) {
        let Some(exports) = self.unchecked.ok_or_note(EXPORTS, self.account.exports(self.region).await) else { return };
        for proposal in &self.own {
            let altered = export_in_use::altered(proposal, &exports, schemas);
            let read = async |export: &AlteredExport| self.importers(export.name).await;
            for (export, importers) in self.unchecked.ask_each(EXPORTS, altered, read).await {
                self.add_outlooks(
                    Code::ExportInUse,
                    proposal,
                    export_in_use::forecast(&export, &importers, &exports, self.all),
                );
            }
        }
    }

    async fn importers(&self, export: &str) -> CallResult<Vec<Importer>> {
        let mut importers = Vec::new();
        for name in self.account.importers(self.region, export).await? {
            let root = match stack_to_deploy(self.account.aws, self.region, &name).await {
                // The stacks that are being checked can be read, so this importer is not one of them.
                Err(error) if error.is_denial() => name.clone(),
                root => root?,
            };
            importers.push(Importer { name, root });
        }
        Ok(importers)
    }
}
