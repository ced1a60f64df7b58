//! Configures the SDK: its standard settings, with cfn-medic's timeouts, retries and connection pool.

use std::time::Duration;

use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, ConfigLoader, Region};
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_runtime_api::client::http::SharedHttpClient;

use super::{Aws, http};
use crate::ports::RateLimits;
use crate::settings::TopicArns;

fn loader(http: SharedHttpClient) -> ConfigLoader {
    let timeouts = TimeoutConfig::builder()
        .operation_attempt_timeout(Duration::from_secs(6))
        .operation_timeout(Duration::from_secs(12));
    aws_config::defaults(BehaviorVersion::latest())
        .http_client(http)
        .timeout_config(timeouts.build())
        // The standard strategy backs off with full jitter.
        .retry_config(RetryConfig::standard().with_max_attempts(4).with_initial_backoff(Duration::from_millis(300)))
}

pub async fn for_function(home: String, table: String, topics: TopicArns) -> Aws {
    Aws::new(loader(http::client()).region(Region::new(home)).load().await, table, topics)
}

/// Returns a connection for the command line, which has no ledger or topics, and the connection's region. Returns
/// `None` if no region is set anywhere.
pub async fn for_operator(profile: Option<&str>, region: Option<&str>) -> Option<(Aws, String)> {
    let http = http::client();
    let mut loader = loader(http.clone());
    if let Some(profile) = profile {
        loader = loader.profile_name(profile);
    }
    if let Some(region) = region {
        loader = loader.region(Region::new(region.to_owned()));
    }
    let mut config = loader.load().await;
    let region = config.region()?.clone();
    if let Some(profile) = profile {
        // The SDK prefers keys in the environment to a named profile, and those keys could be another account's.
        let settings = ProviderConfig::without_region().with_region(Some(region.clone())).with_http_client(http);
        let profile_only = ProfileFileCredentialsProvider::builder().configure(&settings).profile_name(profile).build();
        config = config.into_builder().credentials_provider(SharedCredentialsProvider::new(profile_only)).build();
    }
    Some((Aws::new(config, String::new(), TopicArns::default()), region.to_string()))
}

impl Aws {
    /// Returns a connection that makes at most two calls a second, for a command that runs beside a deployment.
    pub fn at_watchers_pace(self) -> Self {
        // The SDK's retries do not wait for the limiter, so they are fewer and back off for longer.
        let retries = RetryConfig::standard().with_max_attempts(3).with_initial_backoff(Duration::from_secs(2));
        let config = self.config.into_builder().retry_config(retries).build();
        Self { limits: RateLimits::for_watcher(), ..Self::new(config, self.table, self.topics) }
    }
}
