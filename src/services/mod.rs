//! What is known about the services behind particular resource types, one file each.

mod ecs;
mod lambda;

pub use ecs::{Service, ServiceState, StoppedTask, is_unsteady_service};
pub use lambda::log_group;
