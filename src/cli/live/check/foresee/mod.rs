//! Looks up what each forecast needs to know about the account, and turns the forecasts into findings.

mod exports;
mod names;
mod role;

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::cache::CachedAccount;
use super::family::Member;
use super::unchecked::UncheckedNotes;
use super::{Code, Concern};
use crate::cli::live::diagnose::with_incidents;
use crate::forecast::{
    Forecast, Outlook, Proposal, SchemasByType, aws_warning, fixed_name, index_changes, one_way, skipped_resource,
    stack_policy,
};
use crate::model::Change;
use crate::ports::{Clock, Inspector};

/// The look-ups for one deployment.
struct Forecaster<'a> {
    account: &'a CachedAccount<'a>,
    region: &'a str,
    /// The deployment's proposals that change something.
    own: Vec<&'a Proposal>,
    /// Every proposal that is being checked, including those of other deployments.
    all: &'a [&'a Proposal],
    unchecked: &'a UncheckedNotes,
    found: RefCell<Foreseen>,
}

#[derive(Default)]
pub struct Foreseen {
    pub concerns: Vec<Concern>,
    /// Notes on what depends on other changes, such as the order in which to deploy.
    pub notes: BTreeSet<String>,
}

/// `own` are the proposals of one deployment.
pub async fn foresee(
    account: &CachedAccount<'_>,
    own: &[Proposal],
    all: &[&Proposal],
    unchecked: &UncheckedNotes,
) -> Foreseen {
    let Some(root) = own.first() else { return Foreseen::default() };
    let own = own.iter().filter(|proposal| !proposal.change_set.summary.has_no_changes()).collect();
    let forecaster =
        Forecaster { account, region: root.stack().region(), own, all, unchecked, found: RefCell::default() };
    tokio::join!(
        Box::pin(forecaster.forecasts_from_schemas()),
        Box::pin(forecaster.missing_exports()),
        Box::pin(forecaster.stack_policies()),
        Box::pin(forecaster.skipped_resources()),
        Box::pin(forecaster.aws_warnings()),
    );
    for proposal in &forecaster.own {
        forecaster.add(Code::IndexChanges, proposal, index_changes::forecast(proposal));
        forecaster.add(
            Code::CannotRollBack,
            proposal,
            one_way::forecast(proposal, all, account.aws.now().date_naive()),
        );
    }
    let mut found = forecaster.found.into_inner();
    // The look-ups end in any order, and the output should not vary with that.
    found
        .concerns
        .sort_by_cached_key(|it| (it.path.clone(), it.logical_id.clone(), it.code.to_string(), it.text.clone()));
    found
}

impl Forecaster<'_> {
    fn add(&self, code: Code, proposal: &Proposal, forecasts: impl IntoIterator<Item = Forecast>) {
        self.add_outlooks(code, proposal, forecasts.into_iter().map(Outlook::Finding));
    }

    fn add_outlooks(&self, code: Code, proposal: &Proposal, outlooks: impl IntoIterator<Item = Outlook>) {
        let mut found = self.found.borrow_mut();
        for outlook in outlooks {
            match outlook {
                Outlook::Finding(forecast) => {
                    found.concerns.push(Concern::of_forecast(code, &Member::of(proposal), forecast));
                }
                Outlook::Note(note) => drop(found.notes.insert(note)),
            }
        }
    }

    async fn forecasts_from_schemas(&self) {
        let types: BTreeSet<_> = self.own.iter().flat_map(|proposal| proposal.types_to_look_up()).cloned().collect();
        let what = "the names, the exports and the permissions that depend on a type's schema";
        let read = self.unchecked.ask_each(what, types, async |name| self.account.schema(self.region, name).await);
        let schemas: SchemasByType = read.await.into_iter().collect();
        for proposal in &self.own {
            self.add(Code::FixedName, proposal, fixed_name::forecast(proposal, &schemas));
        }
        tokio::join!(self.taken_names(&schemas), self.exports_in_use(&schemas), self.role(&schemas));
    }

    async fn stack_policies(&self) {
        let worth_reading = self.own.iter().filter(|proposal| stack_policy::is_worth_reading(proposal));
        let read = async |proposal: &&&Proposal| self.account.aws.stack_policy(proposal.stack()).await;
        for (proposal, policy) in self.unchecked.ask_each("the stack policy", worth_reading, read).await {
            if let Some(policy) = policy {
                self.add(Code::StackPolicy, proposal, stack_policy::forecast(proposal, &policy));
            }
        }
    }

    async fn skipped_resources(&self) {
        for proposal in self.own.iter().filter(|proposal| proposal.changes().iter().any(Change::is_update)) {
            let stack = proposal.stack();
            let (listed, drifts) = tokio::join!(self.account.resources(stack), self.account.drifts(stack));
            let listed = self.unchecked.ok_or_note("for resources that a rollback skipped", listed).unwrap_or_default();
            let drifts = self.unchecked.ok_or_note("for resources that were deleted", drifts).unwrap_or_default();
            let skips = listed.into_iter().filter_map(|resource| resource.skip);
            let changed = skips.filter(|skip| proposal.change_to(&skip.logical_id).is_some()).collect();
            let skipped = with_incidents(self.account.aws, stack, changed).await;
            self.add(Code::SkippedResource, proposal, skipped_resource::forecast(proposal, &skipped, &drifts));
        }
    }

    async fn aws_warnings(&self) {
        let read =
            async |proposal: &&&Proposal| self.account.aws.change_set_warnings(&proposal.change_set.summary).await;
        for (proposal, warnings) in self.unchecked.ask_each("CloudFormation's own warnings", &self.own, read).await {
            self.add(Code::AwsWarning, proposal, warnings.iter().map(|it| aws_warning::forecast(proposal, it)));
        }
    }
}
