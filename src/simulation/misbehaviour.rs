//! How the simulated AWS misbehaves, and its rate limits.

use std::collections::HashMap;

use crate::model::Time;
use crate::ports::{CallError, ErrorKind};

/// The ways in which the simulated AWS misbehaves. By default it behaves well. A call's name is its action followed by
/// the topic or ledger item that it is about, such as `Publish default Chat`.
#[derive(Clone, Default)]
pub struct Misbehaviour {
    pub max_latency_ms: u64,
    /// The chance that a call fails before it takes effect, and again after.
    pub fault_rate: f64,
    /// Calls whose name contains one of these strings fail with a 5xx.
    pub down: Vec<&'static str>,
    /// Calls whose name contains one of these strings are denied.
    pub denied: Vec<&'static str>,
    /// The chance that a stack's newest events are not listed yet.
    pub lag_rate: f64,
    /// The chance of a bad answer: one that is empty, unrecognized or out of date.
    pub bad_answer_rate: f64,
    /// The chance that a person continues a rollback, with no token, just before cfn-medic's call arrives.
    pub race_rate: f64,
    /// The number of upcoming calls to continue a rollback that take effect, but whose responses are lost.
    pub lost_answers: usize,
    /// If true, stack events do not show the client request token of a continue.
    pub hides_tokens: bool,
    /// If true, a repeated continue is not recognized by its token, so it is refused because of the stack's status.
    pub forgets_tokens: bool,
    /// If true, `ListStacks` omits the operation's id, and gives times only to the second.
    pub has_sparse_listings: bool,
}

impl Misbehaviour {
    /// Returns the error that this call fails with, if any.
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

/// CloudFormation's token buckets, by region and action. The buckets for most reads refill at half of AWS's rate,
/// because the account's own deployments use the other half.
#[derive(Default)]
pub struct Buckets(HashMap<(String, &'static str), Bucket>);

struct Bucket {
    tokens: f64,
    last_call: Time,
    /// The process that has made every call since the bucket was last full, if only one has.
    only_caller: Option<usize>,
}

/// A call found its bucket empty. `was_alone` is true if one process emptied the bucket by itself.
pub struct Throttle {
    pub was_alone: bool,
}

impl Buckets {
    pub fn take(&mut self, region: &str, call: &'static str, process: usize, now: Time) -> Result<(), Throttle> {
        let has_low_limit = matches!(call, "ContinueUpdateRollback" | "DescribeStackResourceDrifts");
        let (size, per_second) = if has_low_limit { (2.0, 2.0) } else { (10.0, 5.0) };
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
