//! Builds the steps out of a failed update rollback. The step that will work comes before the last resort.

use super::commands::{cloudformation, make, move_step_with_names, words};
use super::{Step, fixes, tools};
use crate::assess::{Assessment, Move, Need, Refusal};
use crate::catalogue::{OneWay, Risk};
use crate::diagnosis::{Diagnosis, Failure};
use crate::model::Stack;
use crate::text::{format_time, listed};

/// The most kinds of irreversible change that are explained. More explanations would bury the command.
const MAX_ONE_WAY_KINDS: usize = 3;

struct FailedRollback<'a> {
    stack: &'a Stack,
    diagnosis: &'a Diagnosis,
    assessment: &'a Assessment,
}

/// Returns the steps for a person who has to recover the stack.
pub fn by_hand(stack: &Stack, diagnosis: &Diagnosis, assessment: &Assessment) -> Vec<Step> {
    let rollback = FailedRollback { stack, diagnosis, assessment };
    let repairs = [rollback.after_refusal(), rollback.repairs()].concat();
    let is_unexplained = diagnosis.blockers.is_empty() || !diagnosis.gaps.is_empty();
    let stated_time =
        assessment.needs.iter().filter_map(|need| if let Need::Retry(time) = need { time } else { None }).max();
    let mut conditions = Vec::new();
    if is_unexplained {
        conditions.push("you have found and fixed everything that blocked it".to_owned());
    } else if !repairs.is_empty() {
        conditions.push("that is fixed".to_owned());
    }
    if let Some(time) = stated_time {
        conditions.push(format!("it is past {}", format_time(time)));
    }
    let once = if conditions.is_empty() { None } else { Some(format!("Once {}", conditions.join(" and "))) };
    [repairs, rollback.continue_steps(once.as_deref()), rollback.last_resort()].concat()
}

/// Returns the steps for while cfn-medic recovers the stack. The reader only has to keep out of the way, unless a
/// service is down.
pub fn while_recovering(stack: &Stack, diagnosis: &Diagnosis, assessment: &Assessment) -> Vec<Step> {
    let rollback = FailedRollback { stack, diagnosis, assessment };
    let mut steps = fixes::for_failures(stack, rollback.blockers_that(|need| need == Need::Restart), true);
    let opening = if assessment.is_outage() {
        "Get the service's tasks running, and leave the stack to cfn-medic."
    } else {
        "Nothing is needed from you yet."
    };
    let text = format!("{opening} Do not deploy to it or continue its rollback meanwhile. To see its status:");
    steps.push(cloudformation(
        Step::new(Risk::ReadOnly, text),
        stack,
        "describe-stacks",
        &words("--query Stacks[].StackStatus"),
    ));
    steps
}

impl FailedRollback<'_> {
    fn blockers_that(&self, wanted: impl Fn(Need) -> bool) -> Vec<&Failure> {
        self.assessment.needs.blockers(self.diagnosis, wanted)
    }

    fn after_refusal(&self) -> Vec<Step> {
        let region = self.stack.id().region();
        match (self.assessment.refusal(), self.stack.role().and_then(|role| role.rsplit('/').next())) {
            (None | Some(Refusal::OurPermissions), _) => Vec::new(),
            (Some(Refusal::Role), Some(name)) => {
                let check = "CloudFormation cannot assume the stack's service role, so it would refuse you too. See \
                             whether the role exists, and whom it trusts.";
                let query = "Role.[Arn,AssumeRolePolicyDocument]";
                let get_role = ["aws", "iam", "get-role", "--role-name", name, "--query", query];
                let repair = "If it is gone, create it again with the same name, path and permissions. It must trust \
                              cloudformation.amazonaws.com. Or add --role-arn with another role to the next command, \
                              which changes the stack's role permanently.";
                vec![Step::new(Risk::ReadOnly, check).run(get_role, region), Step::new(Risk::Safe, repair)]
            }
            (Some(Refusal::Role | Refusal::Other), _) => {
                let text = "CloudFormation refused the call with the error above, and would refuse you too. Fix what \
                            that error names.";
                vec![Step::new(Risk::Safe, text)]
            }
        }
    }

    fn repairs(&self) -> Vec<Step> {
        let to_fix = self.blockers_that(|need| matches!(need, Need::Repair | Need::Restart | Need::Settling));
        let mut steps = fixes::for_failures(self.stack, to_fix, self.assessment.is_outage());
        let settling = self.blockers_that(|need| need == Need::Settling);
        if !settling.is_empty() {
            let text = format!(
                "Check in its own service that {} has settled. Until then, a continue is likely to fail.",
                names(&settling)
            );
            steps.push(Step::new(Risk::Safe, text));
        }
        if let Some(blocker) = self.blockers_that(|need| need == Need::Investigation).first() {
            steps.extend(fixes::for_retried(self.stack, blocker));
        }
        steps
    }

    /// Returns the continue that can work, which has a skip if some blocker cannot be rolled back. `once` is the
    /// condition that must be met first, such as "Once that is fixed".
    fn continue_steps(&self, once: Option<&str>) -> Vec<Step> {
        let one_way = self.blockers_that(|need| matches!(need, Need::Skip(_)));
        let opening = |verb: &str| match once {
            Some(once) => format!("{once}, {}", verb.to_lowercase()),
            None => verb.to_owned(),
        };
        if one_way.is_empty() {
            // A continue with no skip has already failed every time, so it is not advised again.
            let is_futile = self.assessment.needs.contains(Need::Investigation);
            let is_watched = self.assessment.watch.as_ref().is_some_and(|watch| !watch.fixes.is_empty());
            let text = if is_watched {
                "cfn-medic continues the rollback when it sees the fix. If you fix it another way, continue it \
                 yourself."
                    .to_owned()
            } else {
                format!("{} the rollback.", opening("Continue"))
            };
            if is_futile {
                return Vec::new();
            }
            let with_own_tool = tools::continue_rollback(self.stack, self.diagnosis);
            return [make(Move::Continue, text, self.stack, &[])].into_iter().chain(with_own_tool).collect();
        }
        let kinds = self.one_way_kinds();
        let reasons: Vec<String> =
            kinds.iter().map(|(change, names)| format!("{names} cannot be rolled back: {}.", change.why)).collect();
        let text = format!("{} the rollback without {}. {}", opening("Continue"), names(&one_way), reasons.join(" "));
        let skip = move_step_with_names(Move::Skip, text, self.stack, &Move::Skip.names(one_way));
        let realign = |(change, names): (&OneWay, String)| {
            Step::new(
                Risk::Safe,
                format!(
                    "Before the next deployment, bring {names} back in line with the template. {} {}",
                    change.stays, change.realign
                ),
            )
        };
        [skip].into_iter().chain(kinds.into_iter().map(realign)).collect()
    }

    /// Returns each distinct irreversible change, with the names of the blockers that it affects.
    fn one_way_kinds(&self) -> Vec<(&'static OneWay, String)> {
        let mut kinds: Vec<&OneWay> = Vec::new();
        for need in self.assessment.needs.iter() {
            if let Need::Skip(change) = need
                && !kinds.contains(&change)
            {
                kinds.push(change);
            }
        }
        let with_names = |change| (change, names(&self.blockers_that(|need| need == Need::Skip(change))));
        kinds.into_iter().take(MAX_ONE_WAY_KINDS).map(with_names).collect()
    }

    fn last_resort(&self) -> Vec<Step> {
        let repairable = self.blockers_that(|need| !matches!(need, Need::Retry(_) | Need::Skip(_)));
        if Move::Skip.names(repairable).is_empty() {
            return Vec::new();
        }
        let opening = if self.assessment.needs.contains(Need::Investigation) {
            "If you found and changed something, run this without --resources-to-skip. If not, skip what keeps failing."
        } else {
            "As a last resort, skip what cannot be fixed."
        };
        let text = format!(
            "{opening} {} Bring it back in line with the template before the next update.",
            Move::Skip.destroys(self.stack.status())
        );
        vec![move_step_with_names(Move::Skip, text, self.stack, &self.assessment.to_skip(self.diagnosis))]
    }
}

fn names(blockers: &[&Failure]) -> String {
    listed(blockers.iter().map(|blocker| &blocker.resource.logical_id))
}
