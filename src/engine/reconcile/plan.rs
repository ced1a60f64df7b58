//! What is left to do about a stack, given its diagnosis and its case. Pure.

use super::Source;
use crate::assess::{Attempt, Attempts, Decision, OLD, Policy, Situation, decide, minutes, remediation};
use crate::diagnosis::Diagnosis;
use crate::engine::ledger::{Case, Held};
use crate::model::{Gap, Stack, Status, Time};
use crate::report::{Kind, Topic};

pub struct Facts<'a> {
    pub source: Source,
    pub stack: &'a Stack,
    pub diagnosis: &'a Diagnosis,
    pub attempts: Attempts,
    pub case: &'a Case,
    pub policy: &'a Policy,
    pub now: Time,
    /// ECS has just shown every blocking service steady.
    pub steady: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    Failed(Decision),
    Recovered,
    Stuck { since: Time },
}

impl News {
    pub fn kind(self) -> Kind {
        match self {
            Self::Failed(Decision::Hold(_)) => Kind::NeedsHuman,
            Self::Failed(_) => Kind::Recovering,
            Self::Recovered => Kind::Recovered,
            Self::Stuck { .. } => Kind::Stuck,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Continue the rollback, after noting this.
    pub attempt: Option<Attempt>,
    /// What people should know. They may have been told already.
    pub news: Option<News>,
    /// Names the incident that the news is about.
    pub incident: String,
    /// Over a day old, so it belongs in a digest.
    pub is_old: bool,
    pub held: Option<Held>,
    pub attempts: Attempts,
    /// When to look again, once all of this is done.
    pub due: Option<Time>,
    /// Since when the history has been throttled, failing or lagging.
    pub troubled: Option<Time>,
    /// Nothing is done yet, because this gap may still close.
    pub reread: Option<Gap>,
}

impl Plan {
    pub fn new(facts: &Facts) -> Self {
        let &Facts { stack, diagnosis, attempts, case, now, .. } = facts;
        let incident =
            diagnosis.opened.as_ref().map(|opened| opened.id.clone()).or(stack.began.map(|began| began.to_rfc3339()));
        let mut plan = Self { incident: incident.unwrap_or_default(), attempts, ..Self::default() };
        if let Some(gap) = diagnosis.gaps.first().filter(|_| diagnosis.gaps.iter().all(Gap::is_passing)) {
            let same_state = case.seen.as_ref().is_some_and(|seen| seen.could_be(&stack.fingerprint()));
            let since = case.troubled.filter(|_| same_state).unwrap_or(now);
            plan.troubled = Some(since);
            // Giving up on a running stack would call it stuck with no evidence, and its end brings an event.
            if now - since < minutes(remediation().reread_minutes) || stack.status.is_running() {
                return Self { due: Some(now), reread: Some(gap.clone()), ..plan };
            }
        }
        match Situation::of(stack, diagnosis, now) {
            Situation::Healthy => {}
            Situation::Running { look_again } => {
                plan.due = Some(look_again);
                // A run that was killed after its call still owes the announcement.
                if stack.status == Status::UpdateRollbackInProgress && attempts.ours > 0 && attempts.by_others == 0 {
                    plan.news = Some(News::Failed(Decision::Continue { attempt: attempts.ours }));
                }
            }
            Situation::Stuck { since } => (plan.news, plan.is_old) = (Some(News::Stuck { since }), now - since > OLD),
            Situation::Recovered => plan.news = Some(News::Recovered),
            Situation::Failed { since } => {
                plan.is_old = since.is_some_and(|since| now - since > OLD);
                plan.answer_failure(facts);
            }
        }
        plan
    }

    fn answer_failure(&mut self, facts: &Facts) {
        let &Facts { source, stack, diagnosis, attempts, case, policy, now, steady } = facts;
        let (state, event) = (stack.fingerprint(), diagnosis.reached.as_ref().map(|reached| reached.id.clone()));
        let announced = match source {
            Source::Event { time } => time,
            Source::Sweep => None,
        };
        let failed = diagnosis.since(stack).or(announced);
        let earlier = case.held.as_ref().filter(|held| held.covers(event.as_deref(), &state, failed));
        let decision =
            earlier.map_or_else(|| decide(stack, diagnosis, attempts, policy, now), |held| Decision::Hold(held.hold));
        let decision = if steady { decision.with_steady_services() } else { decision };
        self.news = Some(News::Failed(decision));
        match decision {
            Decision::Hold(hold) => {
                self.held = Some(earlier.cloned().unwrap_or(Held { hold, event, state, at: now, refusal: None }));
            }
            Decision::Wait { until, .. } => self.due = Some(until),
            Decision::AwaitService { .. } => self.due = Some(now),
            Decision::Continue { .. } => {
                (self.attempt, self.due) = (event.map(|answers| Attempt { answers, at: now }), Some(now));
            }
        }
    }

    /// Names the report in the ledger: a hold is told once per failed state, and the rest once per incident.
    pub fn key(&self) -> String {
        self.held
            .as_ref()
            .map_or_else(|| self.incident.clone(), |held| held.event.clone().unwrap_or_else(|| held.at.to_rfc3339()))
    }

    pub fn is_critical(&self, stack: &Stack) -> bool {
        self.held.is_some() && stack.status.is_failed_rollback()
    }

    /// The topics that do not have the news yet.
    pub fn untold(&self, case: &Case, topics: &[Topic]) -> Vec<Topic> {
        let told = |news: News| case.told(news.kind(), &self.key());
        topics.iter().copied().filter(|topic| self.news.is_some_and(|news| !told(news).contains(topic))).collect()
    }

    pub fn is_silent(&self, case: &Case, topics: &[Topic]) -> bool {
        self.untold(case, topics).is_empty()
    }
}
