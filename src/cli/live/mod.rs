//! The commands that call AWS.

mod check;
mod diagnose;
mod follow;
mod history;
mod patterns;
mod pause;
mod progress;
mod recover;
mod run;
mod scan;
mod session;
mod several;
mod stack_set;
mod watch;

pub use check::run as check;
pub use diagnose::run as diagnose;
pub use history::run as history;
pub use pause::{pause, unpause};
pub use recover::run as recover;
pub use run::run;
pub use scan::run as scan;
pub use stack_set::run as stack_set;
pub use watch::run as watch;
