//! Passes on what CloudFormation's own validation of a change set warns of.

use super::{Forecast, Proposal};
use crate::model::{Change, Effect, ValidationWarning};

pub fn forecast(proposal: &Proposal, warning: &ValidationWarning) -> Forecast {
    let ValidationWarning { logical_id, resource_type, reason } = warning;
    let unlisted = Change::new(logical_id.as_deref().unwrap_or("the resource"), resource_type, Effect::Modified);
    let change = proposal.change_to(&unlisted.logical_id).unwrap_or(&unlisted);
    let failure = proposal.failure(change, reason.expose());
    // The steps for a guessed cause could mislead, and the warning speaks for itself.
    let steps = if failure.judgement.certain { proposal.steps(&failure) } else { Vec::new() };
    let text = format!("CloudFormation's validation of the change set warns: {}", reason.masked());
    Forecast { about: logical_id.clone().map(|id| (id, change.resource_type.clone())), property: None, text, steps }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{Scene, described};
    use crate::text::Masked;

    #[test]
    fn a_warning_is_masked_and_has_steps_only_if_its_cause_is_certain() {
        let bucket = "AWS::S3::Bucket";
        let proposal = Scene::new("", "").change("Logs", bucket, Effect::Removed).build();
        let foreseen = |reason: &str| {
            let (logical_id, resource_type) = (Some(Masked::name("Logs")), Masked::name(bucket));
            forecast(&proposal, &ValidationWarning { logical_id, resource_type, reason: reason.into() })
        };
        assert!(!foreseen("The bucket 'logs' is not empty.").steps.is_empty());
        assert_eq!(
            described([foreseen("Mind password=hunter2")]),
            "Logs: CloudFormation's validation of the change set warns: Mind password=[redacted]"
        );
    }
}
