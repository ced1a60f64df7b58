//! Builds the steps for an operation that is doomed. A cancel is advised only for an update that is going forwards.

use super::commands::make;
use super::fixes::BY_RESOURCE;
use super::{Step, Variables, defer_to_owner, moves, recipe};
use crate::assess::Move;
use crate::catalogue::When;
use crate::diagnosis::{Doom, Resource};
use crate::model::{Stack, is_custom_resource};

pub fn for_doom(stack: &Stack, resource: &Resource, doom: &Doom) -> Vec<Step> {
    let mut steps = Vec::new();
    let can_cancel = Move::Cancel.is_allowed_in(stack.status());
    if can_cancel {
        let text = if is_custom_resource(&resource.resource_type) {
            "To end the wait, cancel the update. The rollback calls the same handler, so repair that first, unless it \
             worked before this update changed it."
        } else {
            "To end the wait, cancel the update."
        };
        steps.push(make(Move::Cancel, text, stack, &[]));
    }
    let mut variables = Variables::of_resource(stack, resource);
    variables.set_flag("can_cancel", can_cancel);
    variables.set_flag("can_end_wait", doom.can_end_wait);
    let when = When::of(&resource.status, stack.status().is_rolling_back());
    steps.extend(recipe::steps(&BY_RESOURCE.doomed, &variables, when));
    if stack.status().is_cleanup() {
        steps.push(moves::about_cleanup());
    }
    defer_to_owner(stack, steps)
}
