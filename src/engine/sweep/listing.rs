//! The stacks that are failed, running or rolled back, in every region that is swept.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::anyhow;
use futures_util::future::join_all;

use crate::alerts::SubjectId;
use crate::assess::Policy;
use crate::engine::{DriftSubject, StackSetSubject, StackSubject, Subject};
use crate::model::{ListedStack, StackId, Status};
use crate::ports::{Stacks, with_timeout};

#[derive(Default)]
pub struct Listing {
    /// The root stacks, and the nested stacks that are stuck by themselves.
    stacks: BTreeMap<StackId, ListedStack>,
    /// The broken stacks that are not reported, because they are ignored or are part of another stack's incident.
    left_out: BTreeSet<StackId>,
    /// The regions that answered.
    regions: BTreeSet<String>,
}

impl Listing {
    /// Also returns the errors of the regions that did not answer.
    pub async fn read(
        stacks: &impl Stacks,
        regions: &[String],
        policy: &Policy,
        budget: Duration,
    ) -> (Self, Vec<anyhow::Error>) {
        let (mut listing, mut errors, statuses) = (Self::default(), Vec::new(), Status::swept());
        let answers = join_all(regions.iter().map(|region| with_timeout(budget, stacks.list(region, &statuses)))).await;
        for (region, answer) in regions.iter().zip(answers) {
            match answer {
                Ok(listed) => listing.add_region(region, listed, policy),
                Err(error) => errors.push(anyhow!(error).context(format!("cannot list the stacks in {region}"))),
            }
        }
        (listing, errors)
    }

    fn add_region(&mut self, region: &str, listed: Vec<ListedStack>, policy: &Policy) {
        let broken = listed.iter().filter(|stack| stack.state.status.refuses_deployment());
        let broken: BTreeSet<StackId> = broken.map(|stack| stack.id.clone()).collect();
        for stack in listed {
            let is_under_a_broken_stack = stack.root.iter().chain(&stack.parent).any(|above| broken.contains(above));
            let is_a_subject =
                stack.root.is_none() || (stack.state.status.blocks_its_root() && !is_under_a_broken_stack);
            if is_a_subject && !policy.ignores(stack.root.as_ref().unwrap_or(&stack.id)) {
                self.stacks.insert(stack.id.clone(), stack);
            } else if broken.contains(&stack.id) {
                self.left_out.insert(stack.id);
            }
        }
        self.regions.insert(region.to_owned());
    }

    pub fn stacks(&self) -> impl Iterator<Item = &ListedStack> {
        self.stacks.values()
    }

    pub fn get(&self, id: &StackId) -> Option<&ListedStack> {
        self.stacks.get(id)
    }

    pub fn is_broken_but_left_out(&self, id: &StackId) -> bool {
        self.left_out.contains(id)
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
