//! The root stacks that are not healthy, in every region that is swept.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::anyhow;
use futures_util::future::join_all;

use crate::alerts::SubjectId;
use crate::assess::Policy;
use crate::engine::examine::list_roots;
use crate::engine::{DriftSubject, StackSetSubject, StackSubject, Subject};
use crate::model::{ListedStack, StackId};
use crate::ports::{Stacks, within};

#[derive(Default)]
pub struct Listing {
    stacks: BTreeMap<StackId, ListedStack>,
    /// Those that are ignored and refuse a deployment.
    ignored: BTreeSet<StackId>,
    /// The regions that answered.
    regions: BTreeSet<String>,
}

impl Listing {
    /// Also gives the errors of the regions that did not answer.
    pub async fn read(
        stacks: &impl Stacks,
        regions: &[String],
        policy: &Policy,
        budget: Duration,
    ) -> (Self, Vec<anyhow::Error>) {
        let (mut listing, mut errors) = (Self::default(), Vec::new());
        let answers = join_all(regions.iter().map(|region| within(budget, list_roots(stacks, region)))).await;
        for (region, answer) in regions.iter().zip(answers) {
            match answer {
                Ok(roots) => {
                    let (ignored, watched): (Vec<_>, Vec<_>) =
                        roots.into_iter().partition(|stack| policy.ignores(&stack.id));
                    listing.stacks.extend(watched.into_iter().map(|stack| (stack.id.clone(), stack)));
                    let broken = ignored.into_iter().filter(|stack| stack.state.status.refuses_deployment());
                    listing.ignored.extend(broken.map(|stack| stack.id));
                    listing.regions.insert(region.clone());
                }
                Err(error) => errors.push(anyhow!(error).context(format!("cannot list the stacks in {region}"))),
            }
        }
        (listing, errors)
    }

    pub fn stacks(&self) -> impl Iterator<Item = &ListedStack> {
        self.stacks.values()
    }

    pub fn get(&self, id: &StackId) -> Option<&ListedStack> {
        self.stacks.get(id)
    }

    pub fn is_broken_and_ignored(&self, id: &StackId) -> bool {
        self.ignored.contains(id)
    }

    /// Returns the subject, with whatever this listing shows of it.
    pub fn subject(&self, id: &SubjectId) -> Subject {
        match id.clone() {
            SubjectId::Stack(id) => Subject::Stack(match self.get(&id) {
                Some(stack) => StackSubject::Listed(stack.clone()),
                None if self.covers(id.region()) => StackSubject::Unlisted(id),
                None => StackSubject::Remembered(id),
            }),
            SubjectId::Drift(stack) => Subject::Drift(DriftSubject { stack, event_says_in_sync: None }),
            SubjectId::StackSet(operation) => Subject::StackSet(StackSetSubject { operation, event_status: None }),
        }
    }

    pub fn covers(&self, region: &str) -> bool {
        self.regions.contains(region)
    }
}
