//! Asks RDS whether a database instance or cluster has settled.

use aws_sdk_rds::Client;

use super::ready_if;
use crate::aws::{Aws, failed};
use crate::ports::CallResult;
use crate::services::{PhysicalResource, Readiness};

pub async fn instance(aws: &Aws, resource: &PhysicalResource) -> CallResult<Readiness> {
    let request = aws.client(&resource.region, "DescribeDBInstances", Client::new).await.describe_db_instances();
    let output = request.db_instance_identifier(&resource.id).send().await.map_err(failed("DescribeDBInstances"))?;
    ready_if(
        "DescribeDBInstances",
        output.db_instances().first().and_then(|found| found.db_instance_status()),
        "available",
    )
}

pub async fn cluster(aws: &Aws, resource: &PhysicalResource) -> CallResult<Readiness> {
    let request = aws.client(&resource.region, "DescribeDBClusters", Client::new).await.describe_db_clusters();
    let output = request.db_cluster_identifier(&resource.id).send().await.map_err(failed("DescribeDBClusters"))?;
    ready_if("DescribeDBClusters", output.db_clusters().first().and_then(|found| found.status()), "available")
}
