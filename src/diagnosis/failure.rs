//! Defines one failure of a resource, with its cause and what follows from its reason.

use std::cell::OnceCell;

use super::{HiddenError, LookedUp, Resource};
use crate::catalogue::{Cause, Facts, Judgement, OneWay, Reason, judge, one_way, stated_time};
use crate::model::{
    Change, Effect, Event, EventTime, NESTED_STACK, Properties, REFUSED, RawEvent, StackId, Time, is_custom_resource,
};
use crate::text::{Masked, Unmasked};

#[derive(Clone, Debug)]
pub struct Failure {
    pub resource: Resource,
    pub reason: Unmasked,
    pub judgement: Judgement,
    /// The paths of the properties that the update changed.
    pub changed: Vec<Masked>,
    /// The properties with which CloudFormation tried to create or update the resource.
    pub(super) properties: Option<Properties>,
    /// This is boxed because a log can hold very many failures, and nothing is looked up for those.
    looked_up: Option<Box<LookedUp>>,
    pub operation: Option<String>,
    /// True if CloudFormation would accept the resource in `ResourcesToSkip` when it is a blocker.
    pub skippable: bool,
    // These two are cached, because masking and matching are slow and one alert needs them many times.
    message: OnceCell<Masked>,
    facts: OnceCell<Facts>,
}

impl Failure {
    pub(super) fn new(resource: Resource, reason: Unmasked, judgement: Judgement) -> Self {
        Self {
            resource,
            reason,
            judgement,
            changed: Vec::new(),
            properties: None,
            looked_up: None,
            operation: None,
            skippable: false,
            message: OnceCell::new(),
            facts: OnceCell::new(),
        }
    }

    /// Returns the failure that a change would end in, if CloudFormation gave this reason.
    pub fn foreseen(stack: &StackId, change: &Change, reason: &str) -> Self {
        let status = if change.effect == Effect::Added { "CREATE_FAILED" } else { "UPDATE_FAILED" };
        let raw = RawEvent {
            logical_resource_id: Some(change.logical_id.to_string()),
            physical_resource_id: change.physical_id.as_ref().map(|id| id.expose().to_owned()),
            resource_type: Some(change.resource_type.to_string()),
            resource_status: Some(status.to_owned()),
            ..RawEvent::default()
        };
        let resource = Resource::at(stack, &Event::new(stack, EventTime::Unknown { position: 0 }, raw));
        // The reason is CloudFormation's own, so it is not judged as the words of a custom resource's handler.
        let resource_type = Some(&*change.resource_type).filter(|name| !is_custom_resource(name));
        Self::new(resource, reason.into(), judge(&reason.into(), resource_type))
    }

    /// Returns the failure with its reason replaced by the error that CloudTrail shows, if one was found.
    pub fn with_hidden_error(&self) -> Self {
        let HiddenError::Found(error) = &self.looked_up().hidden_error else { return self.clone() };
        let judgement = Judgement { hides_error: false, ..judge(error, Some(&self.resource.resource_type)) };
        Self { reason: error.clone(), judgement, message: OnceCell::new(), facts: OnceCell::new(), ..self.clone() }
    }

    pub fn looked_up(&self) -> &LookedUp {
        static NOTHING: LookedUp = LookedUp::NOTHING;
        self.looked_up.as_deref().unwrap_or(&NOTHING)
    }

    pub fn looked_up_mut(&mut self) -> &mut LookedUp {
        self.looked_up.get_or_insert_with(|| Box::new(LookedUp::NOTHING))
    }

    /// True if the reason says only that early validation failed. `DescribeEvents` has the errors themselves.
    pub fn lacks_validation_detail(&self) -> bool {
        let reason = self.reason.expose();
        self.resource.status != REFUSED
            && !is_custom_resource(&self.resource.resource_type)
            && (reason.starts_with("Validation failed with")
                || ["Call DescribeEvents", "DescribeEvents API", "EarlyValidation"]
                    .iter()
                    .any(|sign| reason.contains(sign)))
    }

    pub fn cause(&self) -> Cause {
        self.judgement.cause
    }

    /// True if the reason hides a service's error that CloudTrail may show. It is never true for a stack or a nested
    /// stack, whose failure does not come from such a call.
    pub fn hides_error(&self) -> bool {
        self.judgement.hides_error && self.resource.resource_type != NESTED_STACK
    }

    /// Returns the reason without its boilerplate.
    pub fn message(&self) -> &Masked {
        self.message.get_or_init(|| Reason::parse(&self.reason).plain())
    }

    /// True if the failure is on the stack, but has a cause that only a resource can have. A log or a change set can
    /// give a resource's reason without its id.
    pub fn is_of_an_unnamed_resource(&self) -> bool {
        self.resource.is_the_stack_itself()
            && matches!(
                self.cause(),
                Cause::AlreadyExists
                    | Cause::CustomResourceFailed
                    | Cause::CustomResourceTimeout
                    | Cause::DependencyInUse
                    | Cause::DeploymentUnhealthy
                    | Cause::NotEmpty
                    | Cause::NotStabilized
                    | Cause::ReplacementBlocked
                    | Cause::SignalMissing
            )
    }

    pub fn is_transient(&self) -> bool {
        self.judgement.retried_as.is_some()
    }

    /// Returns the time at which the service said that it would accept the change. A custom resource's reason is
    /// ignored, because AWS did not write it.
    pub fn stated_time(&self) -> Option<Time> {
        if is_custom_resource(&self.resource.resource_type) {
            return None;
        }
        stated_time(self.message(), self.resource.time.known()?)
    }

    /// Returns why this blocker can never be rolled back, if that is known and CloudFormation would let it be skipped.
    pub fn one_way(&self) -> Option<&'static OneWay> {
        if !self.skippable || self.is_transient() {
            return None;
        }
        one_way(self.cause(), self.message(), &self.resource.resource_type)
    }

    pub fn facts(&self) -> Facts {
        self.facts.get_or_init(|| self.judgement.facts(self.message())).clone()
    }
}
