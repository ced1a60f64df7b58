//! One pass over the ledger. Only what needs doing is kept, so a large ledger takes no more memory than a small one.

use anyhow::{Context, Result};

use super::digests::Chores;
use super::listing::Listing;
use super::select::Selection;
use crate::assess::{Pause, Policy};
use crate::engine::ledger::{Case, Digests, Stored, Subject};
use crate::ports::{Clock, Item, Store, Topics};

/// What a sweep reads the ledger against.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub listing: &'a Listing,
    pub pauses: &'a [Pause],
    pub policy: &'a Policy,
}

pub struct Survey<'a> {
    pub selection: Selection<'a>,
    pub chores: Chores,
    pub damaged: Vec<anyhow::Error>,
}

impl<'a> Survey<'a> {
    pub async fn read(ports: &(impl Store + Topics + Clock), view: View<'a>) -> Result<Self> {
        let now = ports.now();
        let mut survey = Self {
            selection: Selection::new(view.listing, view.pauses, now),
            chores: Chores::new(ports.topics(), now),
            damaged: Vec::new(),
        };
        let mut next = None;
        loop {
            let page = ports.scan(next).await.context("cannot read the ledger")?;
            for item in page.items {
                if let Err(error) = survey.take_in(item, view) {
                    survey.damaged.push(error);
                }
            }
            next = page.next;
            if next.is_none() {
                return Ok(survey);
            }
        }
    }

    fn take_in(&mut self, item: Item, view: View) -> Result<()> {
        if item.key == Digests::KEY {
            self.chores.digests = Some(Stored::parse(item).inspect_err(|_| self.chores.digests = None)?);
        } else if let Some(subject) = Subject::from_key(&item.key) {
            let expires = item.expires;
            let case = Stored::<Case>::parse(item).inspect_err(|_| self.selection.pass_over(&subject))?;
            self.selection.consider(&subject, &case);
            self.chores.consider(&subject, &case, expires, view);
        }
        Ok(())
    }
}
