//! One scan of the ledger. Only what needs doing is kept, so a large ledger takes no more memory than a small one.

use anyhow::{Context, Result};

use super::digests::DigestWork;
use super::listing::Listing;
use super::select::Selection;
use crate::alerts::Audience;
use crate::assess::{Pause, Policy};
use crate::engine::ledger::{Case, Digests, Stored, subject_of_key};
use crate::model::Time;
use crate::ports::{Clock, Item, Store, Topics};

/// What a sweep knows apart from the cases.
#[derive(Clone, Copy)]
pub struct SweepContext<'a> {
    pub listing: &'a Listing,
    pub pauses: &'a [Pause],
    pub policy: &'a Policy,
}

pub struct Survey<'a> {
    pub selection: Selection<'a>,
    pub digest_work: DigestWork,
    pub unreadable_items: Vec<anyhow::Error>,
}

impl<'a> Survey<'a> {
    pub async fn read(ports: &(impl Store + Topics + Clock), context: SweepContext<'a>) -> Result<Self> {
        let now = ports.now();
        let mut survey = Self {
            selection: Selection::new(context.listing, context.policy, now),
            digest_work: DigestWork::new(ports.topics(), now),
            unreadable_items: Vec::new(),
        };
        let mut next = None;
        loop {
            let page = ports.scan(next).await.context("cannot read the ledger")?;
            for item in page.items {
                if let Err(error) = survey.add(item, context, now) {
                    survey.unreadable_items.push(error);
                }
            }
            next = page.next;
            if next.is_none() {
                return Ok(survey);
            }
        }
    }

    fn add(&mut self, item: Item, context: SweepContext, now: Time) -> Result<()> {
        if item.key == Digests::KEY {
            let parsed = Stored::parse(item).inspect_err(|_| self.digest_work.digests = None)?;
            self.digest_work.digests = Some(parsed);
        } else if let Some(subject) = subject_of_key(&item.key) {
            let expires = item.expires;
            let case = Stored::<Case>::parse(item).inspect_err(|_| self.selection.leave_out(&subject))?;
            let root = case.memory.root.as_ref().unwrap_or(subject.stack());
            let audience = Audience::of(root, case.memory.team.clone(), context.policy, context.pauses, now);
            self.selection.consider(&subject, &case, &audience);
            self.digest_work.consider(&subject, &case, expires, &audience, context.listing);
        }
        Ok(())
    }
}
