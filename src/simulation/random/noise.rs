//! Checks the invariants about rate limits and quiet stacks, and that cfn-medic goes idle once the faults stop.

use std::collections::HashSet;

use super::queries::Published;
use super::*;
use crate::model::Team;
use crate::report::{Delivery, Topic};

impl Scenario {
    pub fn check_limits(&self) {
        self.world.assert_within_limits();
        let was_throttled =
            self.happened(.., |happening| matches!(happening, Happening::Throttled { was_alone: true }));
        assert!(!was_throttled, "one invocation by itself called AWS too fast");
        for team in TEAMS.map(Team::named).into_iter().chain([None]) {
            self.check_mail_limit(team.as_ref());
        }
    }

    fn check_mail_limit(&self, team: Option<&Team>) {
        let mut mails = self.published(Topic::Text);
        mails.retain(|mail| mail.to.team.as_ref() == team && mail.delivery() == Some(Delivery::Normal));
        if self.conditions.is_harsh {
            // An invocation that is killed, or whose reply is lost, repeats its alert.
            let mut seen = HashSet::new();
            mails.retain(|mail| seen.insert(["stack", "kind"].map(|name| mail.attribute(name).to_owned())));
        }
        let is_flood = |nine: &[Published]| nine[8].at - nine[0].at < TimeDelta::seconds(590);
        let flood = mails.windows(9).find(|nine| is_flood(nine)).unwrap_or_default();
        let flood: Vec<_> = flood.iter().map(|mail| (mail.at, &mail.message.subject)).collect();
        assert!(flood.is_empty(), "sent more than eight single mails in ten minutes: {flood:#?}");
    }

    /// Checks that people hear about a quiet stack only in a digest, and that it is never critical.
    pub fn check_quiet_stacks(&self) {
        for topic in [Topic::Text, Topic::Chat, Topic::Json, Topic::Page] {
            for sent in self.published(topic) {
                let Some(line) = sent.lines().iter().find(|line| self.is_quiet(&line.stack)) else { continue };
                let is_allowed = topic == Topic::Json || sent.attribute("kind") == "digest";
                assert!(
                    is_allowed && line.severity < Severity::Critical,
                    "{} is quiet, but was critical or got its own alert",
                    line.stack
                );
            }
        }
    }

    pub async fn check_that_it_goes_idle(&self, stacks: &[StackId]) {
        let world = &self.world;
        let before = (world.sent(Topic::Text).len(), world.continues());
        world.wait(60, 60).await;
        world.calls.take();
        world.wait(12, 2).await;
        let calls = world.calls.take();
        if self.conditions.broken_topic.is_some() {
            let reads = calls.get("DescribeStacks").copied().unwrap_or_default();
            assert!(reads <= world.stacks.borrow().len(), "it does not back off");
        } else {
            assert!(calls.into_keys().eq(["ListStacks", "ledger:GetItem", "ledger:Scan"]), "the sweep still has work");
        }
        for id in stacks {
            world.deliver(id).await.ok();
        }
        assert_eq!((world.sent(Topic::Text).len(), world.continues()), before, "it did not go idle");
    }

    /// Checks that, a week later, a deleted stack has left the ledger, and a blocked or stuck stack is in the reminder.
    pub async fn check_a_week_later(&self, stacks: &[StackId]) {
        let world = &self.world;
        let before = world.sent(Topic::Text).len();
        world.wait(8 * 24 * 60, 4 * 24 * 60).await;
        let reminders = &self.published(Topic::Text)[before..];
        for id in stacks {
            let status = world.status(id).unwrap();
            // A stack's case stays in the ledger for longer while a broken topic has not accepted its digest.
            if status == Status::DeleteComplete && self.conditions.broken_topic.is_none() {
                let is_kept = world.items.borrow().keys().any(|key| key.contains(id.arn()));
                assert!(!is_kept, "{id} is deleted, and still in the ledger");
            }
            let needs_a_reminder = (status.is_blocked() || status.is_running()) && !self.is_quiet(id);
            let is_reminded = reminders.iter().any(|digest| digest.is_about(id));
            assert!(
                is_reminded == needs_a_reminder || self.conditions.has_broken_item(),
                "{id} is in {status}, and reminded: {is_reminded}"
            );
        }
    }
}
