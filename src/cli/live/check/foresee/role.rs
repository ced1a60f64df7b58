//! Asks IAM's simulator whether the stack's role can undo the changes that it makes.

use std::collections::BTreeMap;

use super::{Code, Forecaster};
use crate::forecast::SchemasByType;
use crate::forecast::role_cannot_undo::{self, UndoQuestion};
use crate::ports::Evidence;
use crate::services::cloudtrail::region_of;
use crate::services::iam::Permission;

const ROLE: &str = "whether the role that deploys can undo every change";
/// The most questions for one deployment. That many take 15 seconds at the rate limit.
const MAX_QUESTIONS: usize = 80;

impl Forecaster<'_> {
    pub(super) async fn role(&self, schemas: &SchemasByType) {
        let mut questions: Vec<UndoQuestion> =
            self.own.iter().flat_map(|proposal| role_cannot_undo::questions(proposal, schemas, self.all)).collect();
        let Some(root) = questions.first().map(|question| &question.proposal.root) else { return };
        let Some(role) = root.role() else { return self.unchecked.add(ROLE, "the stack has no service role") };

        // Every pair of actions is asked about once before any is asked about again, in case not all can be.
        let mut times_asked = BTreeMap::new();
        questions
            .sort_by_cached_key(|it| *times_asked.entry(it.actions()).and_modify(|times| *times += 1).or_insert(1));
        if questions.len() > MAX_QUESTIONS {
            self.unchecked.add(ROLE, format!("only {MAX_QUESTIONS} of the {} changes are simulated", questions.len()));
            questions.truncate(MAX_QUESTIONS);
        }

        let simulate = async |question: &UndoQuestion| {
            let actions = question.actions();
            let permission = Permission {
                principal: role.to_owned(),
                action: actions[1].clone(),
                resource: question.arn.clone(),
                region: region_of(&question.change.resource_type, root.id().partition(), self.region).to_owned(),
            };
            self.account.aws.simulate(&permission, &actions).await
        };
        for (question, answers) in self.unchecked.ask_each(ROLE, questions, simulate).await {
            self.add(Code::CannotRollBack, question.proposal, role_cannot_undo::forecast(&question, role, &answers));
        }
    }
}
