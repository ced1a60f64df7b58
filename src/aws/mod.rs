//! Implements the ports with the AWS SDK. No SDK type leaves this module.

mod change_sets;
mod cloudformation;
mod config;
mod deployment;
mod dynamodb;
mod ecs;
mod error;
mod evidence;
mod failed_calls;
mod http;
mod identity;
mod inspect;
mod log_settings;
mod operator;
mod probes;
mod sns;
mod stack_sets;

use std::cell::RefCell;
use std::collections::HashMap;

use aws_config::{Region, SdkConfig};
pub use config::{for_function, for_operator};
use error::failed;
pub use operator::{Detection, Operator};

use crate::model::Time;
use crate::ports::{Clock, RateLimits, ResultPage};
use crate::settings::TopicArns;

/// A connection to AWS. Clients are built on first use, because most invocations need few of them.
pub struct Aws {
    config: SdkConfig,
    table: String,
    topics: TopicArns,
    limits: RateLimits,
    cloudformation: Clients<aws_sdk_cloudformation::Client>,
    sns: Clients<aws_sdk_sns::Client>,
    dynamodb: std::cell::OnceCell<aws_sdk_dynamodb::Client>,
}

/// One service's cached clients, by region.
type Clients<C> = RefCell<HashMap<String, C>>;

impl Aws {
    fn new(config: SdkConfig, table: String, topics: TopicArns) -> Self {
        Self {
            config,
            table,
            topics,
            limits: RateLimits::default(),
            cloudformation: Clients::default(),
            sns: Clients::default(),
            dynamodb: std::cell::OnceCell::new(),
        }
    }

    /// Waits for the rate limit, and then returns a client for one call. Callers have no other way to get a client.
    async fn cloudformation(&self, region: &str, call: &'static str) -> aws_sdk_cloudformation::Client {
        self.limits.wait(region, call).await;
        tracing::debug!("calling {call} in {region}");
        self.cached(&self.cloudformation, region, aws_sdk_cloudformation::Client::new)
    }

    /// Waits for the rate limit, and then returns a client for one call to a service other than CloudFormation.
    async fn client<C>(&self, region: &str, call: &'static str, build: fn(&SdkConfig) -> C) -> C {
        self.limits.wait(region, call).await;
        tracing::debug!("calling {call} in {region}");
        build(&self.config_in(region))
    }

    fn cached<C: Clone>(&self, clients: &Clients<C>, region: &str, build: fn(&SdkConfig) -> C) -> C {
        clients.borrow_mut().entry(region.to_owned()).or_insert_with(|| build(&self.config_in(region))).clone()
    }

    fn config_in(&self, region: &str) -> SdkConfig {
        self.config.to_builder().region(Region::new(region.to_owned())).build()
    }
}

impl Clock for Aws {
    fn now(&self) -> Time {
        chrono::Utc::now()
    }
}

fn page<T>(items: impl IntoIterator<Item = T>, next: Option<&str>) -> ResultPage<T> {
    ResultPage { items: items.into_iter().collect(), next: next.filter(|token| !token.is_empty()).map(str::to_owned) }
}

fn time(time: &aws_sdk_cloudformation::primitives::DateTime) -> Time {
    Time::from_timestamp(time.secs(), time.subsec_nanos()).unwrap_or_default()
}
