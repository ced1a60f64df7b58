//! Implements the `LogSettings` port. The replies also hold environment variables, which are never read.

use aws_sdk_ecs::types::{ContainerDefinition, LogDriver};

use super::{Aws, failed};
use crate::ports::{CallResult, ContainerLog, LogSettings};
use crate::text::Masked;

impl LogSettings for Aws {
    async fn function_log_group(&self, region: &str, function: &str) -> CallResult<Option<Masked>> {
        let lambda = self.client(region, "GetFunctionConfiguration", aws_sdk_lambda::Client::new).await;
        let request = lambda.get_function_configuration().function_name(function);
        let output = request.send().await.map_err(failed("GetFunctionConfiguration"))?;
        Ok(output.logging_config().and_then(|config| config.log_group()).map(Masked::new))
    }

    async fn container_logs(&self, region: &str, task_definition: &str) -> CallResult<Vec<ContainerLog>> {
        let request = self.ecs(region, "DescribeTaskDefinition").await.describe_task_definition();
        let output = request.task_definition(task_definition).send().await.map_err(failed("DescribeTaskDefinition"))?;
        let log_of = |container: &ContainerDefinition| {
            let settings = container.log_configuration().filter(|log| log.log_driver == LogDriver::Awslogs)?;
            let option = |name: &str| settings.options()?.get(name).cloned();
            Some(ContainerLog {
                container: container.name()?.to_owned(),
                region: option("awslogs-region").unwrap_or_else(|| region.to_owned()),
                group: option("awslogs-group")?,
                stream_prefix: option("awslogs-stream-prefix")?,
            })
        };
        let containers = output.task_definition().map_or(&[][..], |definition| definition.container_definitions());
        Ok(containers.iter().filter_map(log_of).collect())
    }
}
