//! Finds the resources that a rollback skipped, however long ago, and that have not been updated since. Such a resource
//! keeps the skip as its status reason, so nothing has to be stored.

use crate::advice;
use crate::cli::examine::Examined;
use crate::cli::live::check::{Member, family_with_resources};
use crate::diagnosis::{Skipped, skipped_in};
use crate::model::{Event, IncidentCutter, SKIPPED, StackId};
use crate::ports::{CallResult, Events, Inspector};

/// The most pages of events that are searched for the incident in which a resource was skipped.
const MAX_PAGES: usize = 30;

/// Adds the resources that were skipped in earlier incidents to the report, with the steps that they need.
pub async fn add_earlier_skips(account: &(impl Inspector + Events), examined: &mut Examined) {
    let Examined { examination, report, .. } = examined;
    let stack = &examination.stack;
    if stack.status().is_running() || stack.status().is_deleted_or_deleting() {
        return;
    }
    let mut earlier = match still_skipped(account, stack.id()).await {
        Ok(skipped) => skipped,
        Err(error) => {
            return report
                .notes
                .push(format!("Resources that an earlier rollback skipped could not be listed: {error}."));
        }
    };
    let shown = if report.lists_skipped() { &examination.diagnosis.skipped[..] } else { &[] };
    earlier.retain(|old| shown.iter().all(|new| new.resource.skip_name() != old.resource.skip_name()));
    if earlier.is_empty() {
        return;
    }
    report.set_skipped(&[shown, &earlier].concat());
    report.add_steps_for_earlier_skips(advice::for_skipped(stack, &earlier));
}

async fn still_skipped(account: &(impl Inspector + Events), root: &StackId) -> CallResult<Vec<Skipped>> {
    let mut all = Vec::new();
    for (member, resources) in family_with_resources(account, Member::root(root)).await? {
        let skips = resources.into_iter().filter_map(|resource| resource.skip).collect();
        for mut skipped in with_incidents(account, &member.id, skips).await {
            skipped.resource.path.clone_from(&member.path);
            all.push(skipped);
        }
    }
    Ok(all)
}

/// Reads the incident behind each of `skips`. That shows which properties were not rolled back, and rules out a
/// resource that only a stack policy stopped, for which CloudFormation logs the same words.
pub async fn with_incidents(account: &impl Events, stack: &StackId, mut skips: Vec<Event>) -> Vec<Skipped> {
    let (mut found, mut cutter, mut next) = (Vec::new(), None, None);
    for _ in 0..MAX_PAGES {
        if skips.is_empty() {
            break;
        }
        // The skips are known already, so they are still listed if their events cannot be read.
        let Ok(page) = account.events(stack, next).await else { break };
        for event in page.items {
            if event.reason_starts_with(SKIPPED) && skips.iter().any(|skip| skip.logical_id == event.logical_id) {
                cutter.get_or_insert_with(|| IncidentCutter::new(None));
            }
            if let Some(cutter) = &mut cutter {
                cutter.push(event);
            }
            let Some(incident) = cutter.take_if(|cutter| cutter.is_finished()).map(IncidentCutter::finish) else {
                continue;
            };
            let is_in_incident = |skip: &mut Event| {
                incident
                    .events
                    .iter()
                    .any(|event| event.logical_id == skip.logical_id && event.reason_starts_with(SKIPPED))
            };
            let explained: Vec<Event> = skips.extract_if(.., is_in_incident).collect();
            let is_still_skipped =
                |skipped: &Skipped| explained.iter().any(|skip| skip.logical_id == skipped.resource.logical_id);
            found.extend(skipped_in(stack, incident).into_iter().filter(is_still_skipped));
        }
        next = page.next;
        if next.is_none() {
            break;
        }
    }
    found.extend(skips.iter().map(|skip| Skipped::without_incident(stack, skip)));
    found
}
