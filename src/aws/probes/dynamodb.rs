//! Asks DynamoDB whether a table has settled.

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::{IndexStatus, TableStatus};

use super::ready_if;
use crate::aws::{Aws, failed};
use crate::ports::CallResult;
use crate::services::{PhysicalResource, Readiness};

/// Checks the indexes as well as the table, because a table is `ACTIVE` even while an index is being built.
pub async fn table(aws: &Aws, resource: &PhysicalResource) -> CallResult<Readiness> {
    let request = aws.client(&resource.region, "DescribeTable", Client::new).await.describe_table();
    let output = request.table_name(&resource.id).send().await.map_err(failed("DescribeTable"))?;
    let indexes = output.table().map_or(&[][..], |table| table.global_secondary_indexes());
    let mut statuses = indexes.iter().filter_map(|index| index.index_status());
    if statuses.any(|status| *status != IndexStatus::Active) {
        return Ok(Readiness::NotYet);
    }
    ready_if("DescribeTable", output.table().and_then(|table| table.table_status()).map(TableStatus::as_str), "ACTIVE")
}
