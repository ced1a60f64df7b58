//! One connection pool for every service and region. The SDK would build one for each, with its own root store.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::result::ConnectorError;

/// Which root certificates to start with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Roots {
    System,
    /// Reading the system's 150 is a third of a cold start, and AWS's endpoints need only these five. So that
    /// they can never cost an alert, the first failed connection switches to the system's for good.
    Amazon,
}

#[derive(Debug, Default)]
struct Pool {
    uses_system: Arc<AtomicBool>,
    amazon: OnceLock<Connector>,
    system: OnceLock<Connector>,
}

pub fn client(roots: Roots) -> SharedHttpClient {
    let is_configured = ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|name| std::env::var_os(name).is_some());
    let uses_system = Arc::new(AtomicBool::new(roots == Roots::System || is_configured));
    let pool = SharedHttpConnector::new(Pool { uses_system, ..Pool::default() });
    http_client_fn(move |_, _| pool.clone())
}

impl HttpConnector for Pool {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        if self.uses_system.load(Relaxed) {
            return self.system.get_or_init(|| connector(TrustStore::default())).call(request);
        }
        let amazon = || connector(TrustStore::empty().with_pem_certificate(include_bytes!("amazon-roots.pem")));
        let (response, uses_system) = (self.amazon.get_or_init(amazon).call(request), self.uses_system.clone());
        HttpConnectorFuture::new(async move {
            response.await.map_err(|error| {
                uses_system.store(true, Relaxed);
                // The SDK tries again after this kind of error.
                ConnectorError::io(error.into())
            })
        })
    }
}

fn connector(roots: TrustStore) -> Connector {
    Connector::builder()
        .connector_settings(HttpConnectorSettings::builder().connect_timeout(Duration::from_secs(3)).build())
        .proxy_config(ProxyConfig::from_env())
        .tls_provider(Provider::Rustls(CryptoMode::Ring))
        .tls_context(TlsContext::builder().with_trust_store(roots).build().unwrap_or_default())
        .build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failed_connection_is_tried_again_with_the_systems_roots() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let request = HttpRequest::get(format!("https://{}", server.local_addr().unwrap())).unwrap();
        std::thread::spawn(move || server.incoming().for_each(drop));
        let pool = Pool::default();
        assert!(pool.call(request.try_clone().unwrap()).await.unwrap_err().is_io());
        assert!(pool.amazon.get().is_some() && pool.system.get().is_none());
        pool.call(request).await.unwrap_err();
        assert!(pool.system.get().is_some());
    }
}
