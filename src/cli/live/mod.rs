//! The commands that speak to AWS.

mod check;
mod history;
mod pause;
mod progress;
mod recover;
mod scan;
mod session;
mod stack_set;

use anyhow::Result;
use session::Session;

use super::{Found, diagnose};
use crate::cli::args::{AwsOptions, Format};

pub use check::run as check;
pub use history::run as history;
pub use pause::{pause, unpause};
pub use recover::run as recover;
pub use scan::run as scan;
pub use stack_set::run as stack_set;

pub async fn diagnose(options: &AwsOptions, name: &str, format: Format) -> Result<Found> {
    let (session, stack) = Session::with_root(options, name).await?;
    diagnose::show(&session.examine(stack, true).await?, format)
}
