//! How the simulated AWS misbehaves, and its rate limits.

use std::collections::HashMap;

use crate::model::Time;
use crate::ports::{CallError, ErrorKind};

/// By default it does not. A call is named for its service and action, and for the topic or item that it is about.
#[derive(Clone, Default)]
pub struct Weather {
    pub max_latency_ms: u64,
    /// The chance that a call fails before it takes effect, and again after.
    pub fault_rate: f64,
    /// Calls whose name holds one of these fail with a 5xx.
    pub down: Vec<&'static str>,
    /// Calls whose name holds one of these are refused.
    pub denied: Vec<&'static str>,
    /// The chance that a stack's newest events are not listed yet.
    pub lag_rate: f64,
    /// The chance of an answer that is empty, unknown or out of date.
    pub odd_rate: f64,
    /// The chance that a person continues a rollback, with no token, just before our call arrives.
    pub race_rate: f64,
    /// The next so many calls to continue a rollback arrive, and lose their answers.
    pub lost_answers: usize,
    pub hides_tokens: bool,
    /// A repeated call is refused for the stack's status, and not known by its token.
    pub forgets_tokens: bool,
    /// Listings give no operation, and a time that is not as exact.
    pub lists_less: bool,
}

impl Weather {
    pub fn failure(&self, call: &str) -> Option<CallError> {
        let is_among = |names: &[&str]| names.iter().any(|name| call.contains(name));
        if is_among(&self.denied) {
            Some(CallError::new(ErrorKind::Refused, &format!("{call} failed with AccessDenied")))
        } else if is_among(&self.down) || fastrand::f64() < self.fault_rate {
            Some(CallError::new(ErrorKind::Unanswered, &format!("{call} failed with InternalFailure")))
        } else {
            None
        }
    }
}

/// CloudFormation's token buckets, by region and call. The team's deployments take half of the reads.
#[derive(Default)]
pub struct Buckets(HashMap<(String, &'static str), Bucket>);

struct Bucket {
    tokens: f64,
    last_call: Time,
    /// The process that has made every call since the bucket was last full, if only one has.
    only_caller: Option<usize>,
}

pub struct Throttle {
    pub was_alone: bool,
}

impl Buckets {
    pub fn take(&mut self, region: &str, call: &'static str, process: usize, now: Time) -> Result<(), Throttle> {
        let is_scarce = matches!(call, "ContinueUpdateRollback" | "DescribeStackResourceDrifts");
        let (size, per_second) = if is_scarce { (2.0, 2.0) } else { (10.0, 5.0) };
        let full = Bucket { tokens: size, last_call: now, only_caller: None };
        let bucket = self.0.entry((region.to_owned(), call)).or_insert(full);
        bucket.tokens += (now - bucket.last_call).as_seconds_f64() * per_second;
        bucket.last_call = now;
        if bucket.tokens >= size {
            bucket.tokens = size;
            bucket.only_caller = Some(process);
        } else if bucket.only_caller != Some(process) {
            bucket.only_caller = None;
        }
        if bucket.tokens < 1.0 {
            return Err(Throttle { was_alone: bucket.only_caller.is_some() });
        }
        bucket.tokens -= 1.0;
        Ok(())
    }
}
