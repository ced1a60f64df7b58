//! Warns of a change to a resource that may not be as its stack records it.

use super::{Forecast, Proposal};
use crate::advice;
use crate::diagnosis::Skipped;
use crate::model::{Change, Drift};

/// `skipped` and `drifts` are those of the proposal's own stack. Removing such a resource is one of the fixes, so it
/// gets no warning.
pub fn forecast(proposal: &Proposal, skipped: &[Skipped], drifts: &[Drift]) -> Vec<Forecast> {
    let of_change = |change: &Change| {
        let (id, resource_type) = (&change.logical_id, &change.resource_type);
        if drifts.iter().any(|drift| drift.deleted && drift.logical_id == *id) {
            let text = format!(
                "The last drift detection found this {resource_type} deleted. If it is still gone, updating it can \
                 fail, and so can the rollback."
            );
            return Some(Forecast::of(change, text, vec![advice::for_deleted(id)]));
        }
        let skipped = skipped.iter().find(|skipped| skipped.resource.logical_id == *id)?;
        let text = format!(
            "A rollback skipped this {resource_type}, and it has not been updated since. The change set assumes that \
             it matches the deployed template, so updating it can fail, and the rollback can stick here again."
        );
        Some(Forecast::of(change, text, vec![advice::realign_skipped(&proposal.root, skipped)]))
    };
    proposal.changes().iter().filter(|change| change.is_update()).filter_map(of_change).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{QUEUE, Scene, described};
    use crate::model::Effect;

    #[test]
    fn only_an_update_of_a_skipped_or_deleted_resource_is_warned_of() {
        let foreseen = |id: &str, effect: Effect| {
            let proposal = Scene::new("", "").change(id, QUEUE, effect).build();
            let resource = proposal.failure(&Change::new("Skipped", QUEUE, Effect::Modified), "").resource;
            let drifts = [Drift::new("Deleted", QUEUE, true, []), Drift::new("Edited", QUEUE, false, ["/Key"])];
            described(forecast(&proposal, &[Skipped { resource, blocker: None }], &drifts))
        };
        assert!(foreseen("Skipped", Effect::Modified).contains("look at Skipped in its own service"));
        assert!(foreseen("Deleted", Effect::MaybeReplaced).contains("Create it again with the same name"));
        for (id, effect) in [("Skipped", Effect::Removed), ("Deleted", Effect::Removed), ("Edited", Effect::Modified)] {
            assert_eq!(foreseen(id, effect), "", "{id}");
        }
    }
}
