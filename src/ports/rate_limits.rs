//! Keeps one process within AWS's rate limits. Each implementation of the ports waits here before it calls.

use std::cell::RefCell;
use std::collections::HashMap;
use std::num::NonZeroU32;
use std::rc::Rc;
use std::time::Duration;

use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

/// The default quota is half of the ten calls a second that CloudFormation allows. The other half is left for
/// deployments.
const DEFAULT_QUOTA: Quota = Quota::per_second(NonZeroU32::new(5).expect("it is not zero"));
/// This quota is just under two calls a second. They are evenly spaced, so that uneven latency cannot bunch them
/// together and get them throttled.
const LOW_QUOTA: Quota = Quota::per_minute(NonZeroU32::new(114).expect("it is not zero")).allow_burst(NonZeroU32::MIN);
/// AWS allows two a second of each of these calls. Deployments do not make them, so no share is left for those.
const LOW_QUOTA_CALLS: [&str; 8] = [
    "ContinueUpdateRollback",
    "DeleteStack",
    "DescribeStackDriftDetectionStatus",
    "DescribeStackResourceDrifts",
    "DetectStackDrift",
    "ListImports",
    "LookupEvents",
    "RollbackStack",
];

/// A rate limiter behind a lock, which serves callers in the order in which they arrived.
type Limiter = Mutex<RateLimiter<NotKeyed, InMemoryState, TokioClock, NoOpMiddleware<Duration>>>;

#[derive(Default)]
pub struct RateLimits {
    /// One limiter for each region and call.
    by_call: RefCell<HashMap<(String, &'static str), Rc<Limiter>>>,
    /// If this is set, every call waits for it instead.
    overall: Option<Rc<Limiter>>,
}

impl RateLimits {
    /// Returns limits that allow two calls a second in all, whatever their service and region.
    pub fn for_watcher() -> Self {
        Self { overall: Some(new_limiter(LOW_QUOTA)), ..Self::default() }
    }

    pub async fn wait(&self, region: &str, call: &'static str) {
        let limiter = self.overall.clone().unwrap_or_else(|| self.limiter(region, call));
        let limiter = limiter.lock().await;
        while let Err(refusal) = limiter.check() {
            sleep(refusal.wait_time_from(limiter.clock().now())).await;
        }
    }

    fn limiter(&self, region: &str, call: &'static str) -> Rc<Limiter> {
        let quota = if LOW_QUOTA_CALLS.contains(&call) { LOW_QUOTA } else { DEFAULT_QUOTA };
        self.by_call.borrow_mut().entry((region.to_owned(), call)).or_insert_with(|| new_limiter(quota)).clone()
    }
}

fn new_limiter(quota: Quota) -> Rc<Limiter> {
    Rc::new(Mutex::new(RateLimiter::direct_with_clock(quota, TokioClock(Instant::now()))))
}

/// A clock that follows Tokio's time, so that the simulation's virtual time drives the limiter.
struct TokioClock(Instant);

impl Clock for TokioClock {
    type Instant = Duration;

    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}
