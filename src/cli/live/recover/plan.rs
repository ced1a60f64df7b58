//! The moves that CloudFormation would accept for a stack, and what each would do. Pure.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use crate::advice::{retainable, skippable};
use crate::diagnosis::{Diagnosis, Failure};
use crate::model::{DescribedStack, Status};
use crate::report::Block;
use crate::text::{joined, listed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Continue,
    Delete,
}

pub struct Plan<'a> {
    pub action: Move,
    stack: &'a DescribedStack,
    blockers: &'a [Failure],
    /// What may be skipped or retained, as CloudFormation names it.
    pub eligible: BTreeSet<String>,
    pub chosen: BTreeSet<String>,
}

impl<'a> Plan<'a> {
    pub fn new(stack: &'a DescribedStack, diagnosis: &'a Diagnosis) -> Result<Self> {
        let (id, blockers) = (&stack.id, &diagnosis.blockers[..]);
        let (action, eligible) = match stack.state.status {
            Status::UpdateRollbackFailed => (Move::Continue, skippable(blockers)),
            Status::DeleteFailed if stack.termination_protected => bail!(
                "{id} has termination protection, which refuses any delete. If it is meant to go, turn that off first."
            ),
            Status::DeleteFailed => (Move::Delete, retainable(blockers)),
            status => bail!(
                "{id} is in {status}, and recover works only on UPDATE_ROLLBACK_FAILED and DELETE_FAILED. cfn-medic diagnose {id} shows what to do."
            ),
        };
        Ok(Self { action, stack, blockers, eligible, chosen: BTreeSet::new() })
    }

    pub fn verb(&self) -> &'static str {
        if self.action == Move::Continue { "skip" } else { "retain" }
    }

    /// A nested blocker may be skipped by its bare logical id, if only one has it.
    pub fn choose(&mut self, name: &str) -> Result<()> {
        let by_logical_id: Vec<&String> =
            self.eligible.iter().filter(|eligible| eligible.rsplit('.').next() == Some(name)).collect();
        let found = self.eligible.get(name).or(by_logical_id.first().copied().filter(|_| by_logical_id.len() == 1));
        ensure!(
            !self.eligible.is_empty(),
            "CloudFormation would not {} {name}, or anything else in this stack.",
            self.verb()
        );
        let Some(found) = found.cloned() else {
            bail!(
                "CloudFormation would not {} {name}. It would accept: {}.",
                self.verb(),
                listed(self.eligible.iter().cloned())
            );
        };
        self.chosen.insert(found);
        Ok(())
    }

    pub fn chosen_names(&self) -> String {
        joined(&self.chosen, ", ")
    }

    pub fn blocks(&self) -> Vec<Block> {
        let id = &self.stack.id;
        let target = format!("{id} ({}, {})", id.account(), id.region());
        let chosen = self.chosen_names();
        let mut lines = match self.action {
            Move::Continue => vec![format!("Continue the rollback of {target}.")],
            Move::Delete => vec![format!("DELETE {target} and every resource still in it. This cannot be undone.")],
        };
        lines.extend((!self.chosen.is_empty()).then(|| match self.action {
            Move::Continue => format!("Skip {chosen}. What is skipped stays as it is, no longer matches the template, and must be brought back in line before the next update."),
            Move::Delete => format!("Leave {chosen} behind, in no stack and still costing money. A nested stack is kept whole."),
        }));
        let name = |blocker: &Failure| {
            if self.action == Move::Continue {
                blocker.resource.skip_name()
            } else {
                blocker.resource.retain_name().to_owned()
            }
        };
        let unsolved = self
            .blockers
            .iter()
            .filter(|blocker| !blocker.cause.is_transient() && !self.chosen.contains(&name(blocker)));
        let unsolved = listed(unsolved.map(|blocker| format!("{} ({})", blocker.resource.logical_id, blocker.cause)));
        lines.extend((!unsolved.is_empty()).then(|| format!("It will fail again unless you have fixed {unsolved}.")));
        lines.push(self.stack.role.as_ref().map_or_else(
            || "It runs with your own rights, as the stack has no service role.".to_owned(),
            |role| format!("It runs as the stack's service role, {role}."),
        ));
        [Block::Heading("Plan".into())].into_iter().chain(lines.into_iter().map(Block::line)).collect()
    }
}
