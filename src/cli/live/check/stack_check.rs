//! Checks one root stack, with its nested stacks and its change set.

use anyhow::{Result, bail, ensure};

use super::cache::CachedAccount;
use super::changes::check_changes;
use super::detect::detect_drift;
use super::family::Member;
use super::foresee::{Foreseen, foresee};
use super::outcome::CheckOutcome;
use super::proposals::read_proposals;
use super::standing::check_stack;
use super::unchecked::UncheckedNotes;
use super::{Code, Concern};
use crate::cli::args::CheckOptions;
use crate::cli::examine::Examined;
use crate::cli::live::session::{Session, Target};
use crate::cli::rule::Rule;
use crate::forecast::{Proposal, export_in_use};
use crate::model::{AnyStatus, ChangeSetSummary, DescribedStack, Stack, StackId, Status, Tool};
use crate::ports::Inspector;
use crate::report::ReportedStack;

/// A check that has read the stack and its change set, and has not judged them yet.
pub struct StackCheck {
    pub id: StackId,
    /// It is `None` if there is no such stack.
    target: Option<Target>,
    pub proposals: Vec<Proposal>,
    /// True if a pattern matched the stack, and it has no change set by the given name.
    pub lacks_change_set: bool,
    failed_change_set: Option<ChangeSetSummary>,
    concerns: Vec<Concern>,
    unchecked: UncheckedNotes,
}

impl StackCheck {
    fn new(id: StackId) -> Self {
        Self {
            id,
            target: None,
            proposals: Vec::new(),
            lacks_change_set: false,
            failed_change_set: None,
            concerns: Vec::new(),
            unchecked: UncheckedNotes::default(),
        }
    }

    pub async fn begin(
        session: &Session,
        account: &CachedAccount<'_>,
        name: &str,
        options: &CheckOptions,
    ) -> Result<Self> {
        let found = session.look_up(name).await?;
        let Some(target) = found.filter(|target| target.root.state.status != Status::DeleteComplete) else {
            return Self::without_a_stack(session, name, options);
        };
        let mut check = Self::new(target.root.id.clone());
        if let Some(change_set) = &options.change_set {
            let was_named = options.stacks.iter().any(|given| given == name);
            check.read_change_set(account, &target.root, change_set, was_named).await?;
        }
        if options.detect_drift {
            check.detect_drift(session, target.root.state.status).await?;
        }
        Ok(Self { target: Some(target), ..check })
    }

    /// The name may be mistyped, so the check passes only with `--allow no-stack`.
    fn without_a_stack(session: &Session, name: &str, options: &CheckOptions) -> Result<Self> {
        let mut check = Self::new(StackId::parse(name).unwrap_or_else(|| StackId::without_arn(name, &session.region)));
        check.add(Code::NoStack, "There is no such stack yet, so nothing was checked.");
        let is_named_by = |rules: &[Rule]| rules.iter().any(|rule| check.concerns[0].is_named_by(rule));
        if !is_named_by(&options.deny) {
            if let Some(change_set) = &options.change_set {
                bail!(
                    "change set {change_set} was not checked: there is no stack {name} in {}. Even a first change set \
                     has a stack, so check the name, --region and --profile.",
                    session.region
                );
            }
            ensure!(is_named_by(&options.allow), session.no_such_stack(name));
        }
        Ok(check)
    }

    fn add(&mut self, code: Code, text: &str) {
        self.concerns.push(Concern::new(code, &Member::root(&self.id), None, text));
    }

    async fn read_change_set(
        &mut self,
        account: &CachedAccount<'_>,
        root: &DescribedStack,
        name: &str,
        was_named: bool,
    ) -> Result<()> {
        let change_set = match account.change_set(&self.id, name).await {
            // The CDK deletes a change set that holds no changes, so a pattern often matches a stack with none.
            Err(error) if !was_named && error.detail.contains("ChangeSetNotFound") => {
                self.lacks_change_set = true;
                self.add(Code::NotChecked, &format!("It has no change set {name}, so no changes to it were checked."));
                return Ok(());
            }
            change_set => change_set?,
        };
        let summary = &change_set.summary;
        ensure!(summary.stack == self.id, "change set {name} belongs to stack {}, not to {}", summary.stack, self.id);
        if summary.has_failed() {
            let text = format!("Change set {name} has failed, so it cannot be deployed. {}", summary.reason.masked());
            self.add(Code::Refused, &text);
            self.failed_change_set = Some(change_set.summary);
        } else {
            let root = Stack::Described(root.clone());
            self.proposals = Box::pin(read_proposals(account, &root, name, change_set, &self.unchecked)).await?;
        }
        Ok(())
    }

    async fn detect_drift(&mut self, session: &Session, status: Status) -> Result<()> {
        let can_detect = matches!(
            status,
            Status::CreateComplete | Status::UpdateComplete | Status::ImportComplete | Status::UpdateRollbackFailed
        ) || status.is_clean_rollback();
        if can_detect {
            self.concerns.extend(detect_drift(&session.aws, &self.id).await?);
        } else if status != Status::ReviewInProgress {
            self.add(Code::NotChecked, &format!("Drift detection cannot run in {status}."));
        }
        Ok(())
    }

    /// `all` is every proposal that is being checked, including those of other stacks.
    pub async fn finish(
        &self,
        session: &Session,
        account: &CachedAccount<'_>,
        all: &[&Proposal],
    ) -> Result<CheckOutcome> {
        let Some(target) = &self.target else {
            let stack = ReportedStack::new(&self.id, AnyStatus::Unknown, None);
            return Ok(CheckOutcome::new(stack, self.concerns.clone()));
        };
        let root = &target.root;
        let (losses, Foreseen { concerns: foreseen, notes }, mut standing) = tokio::join!(
            Box::pin(check_changes(account, &self.proposals)),
            Box::pin(foresee(account, &self.proposals, all, &self.unchecked)),
            Box::pin(check_stack(account, root)),
        );
        if !self.proposals.is_empty() || self.failed_change_set.is_some() {
            for concern in &mut standing {
                concern.is_unaffected = !self.affects(concern);
            }
        }
        let mut findings = [self.concerns.clone(), losses, foreseen, standing].concat();
        let mut examined = if root.state.status.refuses_deployment() {
            Some(session.examine(root.clone(), true).await?)
        } else {
            check_nested_statuses(session, target, &mut findings).await?
        };
        if let (None, Some(failed)) = (&examined, &self.failed_change_set) {
            examined = Some(session.examine_refusal(root, failed.clone()).await);
        }
        let stack = ReportedStack::new(&root.id, root.state.status, Tool::of(root));
        let notes = notes.into_iter().chain(self.unchecked.notes()).collect();
        Ok(CheckOutcome { notes, examined, ..CheckOutcome::new(stack, findings) })
    }

    /// True if the change set may affect what a standing finding is about. That cannot be ruled out for `not-checked`.
    fn affects(&self, concern: &Concern) -> bool {
        let changes_it = |proposal: &Proposal| match (&concern.logical_id, &concern.export) {
            (Some(logical_id), _) => proposal.change_to(logical_id).is_some(),
            (None, Some(export)) => export_in_use::may_alter(proposal, export.expose()),
            (None, None) => false,
        };
        let mut of_its_stack = self.proposals.iter().filter(|proposal| proposal.path == concern.path);
        concern.code == Code::NotChecked || of_its_stack.any(changes_it)
    }
}

/// Looks for a nested stack that would refuse an update although its root stack would accept one. If there is such a
/// stack, this adds a finding and returns the stack's diagnosis.
async fn check_nested_statuses(
    session: &Session,
    target: &Target,
    concerns: &mut Vec<Concern>,
) -> Result<Option<Examined>> {
    let mut add = |code, text: String| concerns.push(Concern::new(code, &Member::root(&target.root.id), None, &text));
    match session.blocked_nested_stack(target).await {
        Ok(Some(child)) => {
            let examined = session.examine_anew(&child, true).await?;
            let status = examined.examination.stack.status();
            add(
                Code::RefusesDeployment,
                format!("Its nested stack {child} is in {status}, and would refuse an update."),
            );
            return Ok(Some(examined));
        }
        Ok(None) => {}
        Err(error) => add(Code::NotChecked, format!("Its nested stacks' statuses could not be checked: {error}")),
    }
    Ok(None)
}
