//! Defines what is known about a resource in progress that will not succeed unless someone steps in.

use super::{Diagnosis, Failure, Resource};
use crate::catalogue::{Cause, Judgement};

#[derive(Clone, Debug)]
pub struct Doom {
    pub cause: Cause,
    /// The words for a title, such as "the new tasks of Web keep failing".
    pub headline: String,
    /// Sentences that say what still serves, and how long CloudFormation would go on waiting.
    pub outlook: String,
    /// True if a person can end the wait in the resource's own service, which matters where no cancel is allowed.
    pub can_end_wait: bool,
}

impl Diagnosis {
    /// Returns the resource that dooms the operation that is running, if any does.
    pub fn doomed(&self) -> Option<(&Resource, &Doom)> {
        self.waiting_on().iter().find_map(|resource| Some((resource, resource.doom.as_deref()?)))
    }

    /// Returns the cause that the reader has to deal with first.
    pub fn leading_cause(&self) -> Option<Cause> {
        self.doomed().map(|(_, doom)| doom.cause).or_else(|| self.leading_failure().map(Failure::cause))
    }

    /// Makes a resource that was seen to be doomed the first failure of an update that someone then cancelled. The
    /// events show only the cancel. Returns false, and changes nothing, if the update was not cancelled.
    pub fn blame_cancel_on(&mut self, doomed: &Resource) -> bool {
        let cancel = self.failures.first_mut().filter(|first| first.cause() == Cause::UserCancelled);
        let (Some(cancel), Some(doom)) = (cancel, &doomed.doom) else { return false };
        let reason = format!("The update was cancelled after it was found doomed: {}.", doom.headline);
        let resource = Resource { time: cancel.resource.time, ..doomed.clone() };
        *cancel = Failure::new(resource, reason.into(), Judgement::of(doom.cause));
        true
    }
}
