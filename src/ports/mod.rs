//! The traits through which the engine reaches the outside world. `aws` implements them on the SDK, and `simulation`
//! implements them in memory.

mod call;
mod evidence;
mod own;
mod rate_limits;
mod stacks;
mod templates;

pub use call::{CallError, CallResult, ErrorKind, ResultPage, all_pages, with_timeout};
pub use evidence::{ContainerLog, Evidence, FailedCall, FailedCalls, LogLocation, LogSettings, Probes, TrailEvent};
pub use own::{Clock, Item, Store, Topics};
pub use rate_limits::RateLimits;
pub use stacks::{Continued, Events, Rollbacks, StackSets, Stacks};
pub use templates::{Inspector, ListedResource};

/// Every port that the function uses.
pub trait Ports: Stacks + StackSets + Events + Probes + Evidence + Rollbacks + Store + Topics + Clock {}

impl<P: Stacks + StackSets + Events + Probes + Evidence + Rollbacks + Store + Topics + Clock> Ports for P {}
