//! Weighs what is known of a reason: a known message outranks a code, and a code outranks common words.

use std::sync::LazyLock;

use super::guess::{Rules, Tier};
use super::problem::{Problems, problem_phrases};
use super::retry_list::{RETRY_LIST, RetryList};
use super::{Cause, Facts, Problem, Reason, catalogue, handlers, one_way};
use crate::model::{is_custom_resource, is_fallout};
use crate::text::{Masked, Unmasked};

#[derive(Clone, Copy, Debug)]
pub struct Judgement {
    pub cause: Cause,
    pub problem: Option<&'static Problem>,
    /// False for a guess from common words.
    pub certain: bool,
    /// The transient cause whose waits apply. `None` if it is never retried.
    pub retried_as: Option<Cause>,
    /// The service's own error is missing from the reason, and CloudTrail may have it.
    pub hides_error: bool,
}

pub struct Judge<'a> {
    pub rules: &'a Rules,
    pub problems: &'a Problems,
    pub retry_list: &'a RetryList,
}

pub static JUDGE: LazyLock<Judge> = LazyLock::new(|| {
    static RULES: LazyLock<Rules> =
        LazyLock::new(|| Rules::new(catalogue().iter().flat_map(|entry| entry.rules().map(|(rule, _)| rule))));
    static PROBLEMS: LazyLock<Problems> = LazyLock::new(|| Problems::new(problem_phrases()));
    Judge { rules: &RULES, problems: &PROBLEMS, retry_list: &RETRY_LIST }
});

pub fn judge(reason: &Unmasked, resource_type: Option<&str>) -> Judgement {
    JUDGE.judge(reason, resource_type)
}

impl Judge<'_> {
    pub fn judge(&self, text: &Unmasked, resource_type: Option<&str>) -> Judgement {
        if is_fallout(text.expose()) {
            return Judgement::of(Cause::Cancelled);
        }
        let reason = Reason::parse(text);
        let (tier, guessed) = self.rules.best(&reason).unwrap_or((Tier::FallbackCode, Cause::Unknown));
        let is_custom = resource_type.is_some_and(is_custom_resource) && !text.expose().trim().is_empty();
        let decided = if is_custom {
            Some(cause_of_custom(guessed, &reason))
        } else {
            (tier == Tier::Override).then_some(guessed)
        };
        let problem = self.problems.find(reason.message.expose(), resource_type, decided);
        let by_message = self.retry_list.by_message(&reason, resource_type);
        let transient = by_message.or_else(|| self.retry_list.by_code(&reason).filter(|_| tier > Tier::Code));
        let known = decided.or(problem.map(|problem| problem.cause)).or(transient);
        let cause = known.unwrap_or(guessed);
        let retried_as = match cause {
            Cause::CustomResourceFailed => handlers::repeatable_error(&reason, resource_type)
                .and_then(|error| self.judge(&error, None).retried_as)
                // Fresh credentials for CloudFormation do nothing for the handler's own.
                .filter(|&relayed| relayed != Cause::CredentialsExpired),
            _ => transient.filter(|&transient| transient == cause),
        };
        let certain = match cause {
            Cause::Unknown => false,
            _ if cause.is_transient() => retried_as.is_some(),
            _ => {
                known.is_some()
                    || matches!(tier, Tier::Phrase | Tier::Code | Tier::WeakCode)
                    || one_way(cause, reason.message.expose(), resource_type.unwrap_or_default()).is_some()
            }
        };
        let hides_error = problem.map_or_else(|| says_too_little(cause, &reason), |problem| problem.hides_error);
        Judgement { cause, problem, certain, retried_as, hides_error }
    }
}

fn says_too_little(cause: Cause, reason: &Reason) -> bool {
    let is_partial = reason.message.expose().is_empty();
    match cause {
        // A reason that names the service quotes it, and CloudTrail would only say the same.
        Cause::Unknown => is_partial || reason.service.is_none(),
        Cause::InvalidConfiguration | Cause::PermissionDenied | Cause::ServiceError => is_partial,
        _ => false,
    }
}

/// A handler can relay any error. Only CloudFormation's own complaints about calling it keep their cause.
fn cause_of_custom(guessed: Cause, reason: &Reason) -> Cause {
    let about_the_call = reason.service.as_ref().is_some_and(|service| service.contains("Lambda"))
        || reason.message.expose().to_lowercase().replace(' ', "").contains("servicetoken");
    match guessed {
        Cause::CustomResourceTimeout | Cause::GuardrailBlocked => guessed,
        Cause::Unknown => Cause::CustomResourceFailed,
        _ if about_the_call && !guessed.is_transient() => guessed,
        _ => Cause::CustomResourceFailed,
    }
}

impl Judgement {
    /// For a cause that is told by something other than the words of a reason.
    pub fn of(cause: Cause) -> Self {
        Self { cause, problem: None, certain: true, retried_as: None, hides_error: false }
    }

    pub fn facts(&self, message: &Masked) -> Facts {
        let mut facts = Facts::new();
        let of_problem = self.problem.map(|problem| &problem.facts);
        of_problem
            .into_iter()
            .chain([&self.cause.entry().facts])
            .for_each(|patterns| patterns.find(message, &mut facts));
        facts
    }

    /// What it means, for a reader.
    pub fn explanation(&self) -> String {
        let meaning = self.problem.map_or(&self.cause.entry().explanation, |problem| &problem.means);
        if self.is_guess() { format!("This cause is a guess from common words. {meaning}") } else { meaning.clone() }
    }

    /// `Unknown` is not certain either, but makes no claim.
    pub fn is_guess(&self) -> bool {
        !self.certain && self.cause != Cause::Unknown
    }
}
