//! The promises. They are checked against what the script did, and nothing that the diagnosis concluded.

use serde_json::{Value, json};

use super::*;
use crate::model::Team;
use crate::report::{Address, Message, Topic};
use crate::simulation::Happening;

/// What a run has read can be this old by the time it is published.
pub const ONE_RUN: TimeDelta = TimeDelta::seconds(90);
pub const WITHOUT_LEDGER: &str = "cannot use its ledger";

pub fn attribute<'a>(message: &'a Message, name: &str) -> &'a str {
    message.attributes.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
}

fn is_partial(report: &Value) -> bool {
    report["notes"].as_array().unwrap().iter().any(|note| {
        let note = note.as_str().unwrap();
        note.contains("could not be read") || note.contains("stop before its current status")
    })
}

impl Scenario {
    pub fn times<T>(&self, pick: impl Fn(&Happening) -> Option<T>) -> Vec<(Time, T)> {
        self.world.happenings.borrow().iter().filter_map(|(at, happening)| Some((*at, pick(happening)?))).collect()
    }

    fn published(&self, topic: Topic) -> Vec<(Time, Message)> {
        self.times(|happening| match happening {
            Happening::Published(to, message) if to.topic == topic => Some(message.clone()),
            _ => None,
        })
    }

    pub fn continued(&self) -> Vec<(Time, StackId)> {
        self.times(|happening| if let Happening::Continued(id) = happening { Some(id.clone()) } else { None })
    }

    /// The `needs-human` reports.
    fn alerts(&self) -> Vec<(Time, StackId, Value)> {
        let published = self.published(Topic::Json).into_iter();
        let alerts = published.filter(|(_, message)| attribute(message, "kind") == "needs-human");
        let parse = |(at, message): (Time, Message)| {
            (at, stack_id(attribute(&message, "stack"), REGIONS[0]), serde_json::from_str(&message.body).unwrap())
        };
        alerts.map(parse).collect()
    }

    pub fn failed_between(&self, from: Time, to: Time, call: &str) -> bool {
        let failures =
            self.times(|happening| matches!(happening, Happening::Failed(name) if name.contains(call)).then_some(()));
        failures.iter().any(|(at, ())| (from..=to).contains(at))
    }

    /// Gives the number that followed a fix.
    pub fn check_continues(&self) -> usize {
        let (rests, alerts) = (self.rests.borrow(), self.alerts());
        let mut made = vec![0; self.incidents.get()];
        let mut after_a_fix = 0;
        for (at, id) in self.continued() {
            let rest = rests.iter().rfind(|rest| rest.stack == id && rest.at <= at).unwrap();
            assert!(rest.may_continue, "continued {id} past a lasting blocker, a person or a missing role");
            made[rest.incident] += 1;
            assert!(made[rest.incident] <= 3, "continued {id} more than three times in one incident");
            self.check_probes(rest, at);
            if self.saw_a_fix(rest, at) {
                after_a_fix += 1;
                continue;
            }
            assert!(at - rest.at <= TimeDelta::minutes(122), "continued a stale failure");
            let hands_it_over = |(sent, stack, report): &(Time, StackId, Value)| {
                let is_bare_about_it =
                    is_partial(report) && *sent > rest.at + ONE_RUN && report["stack"]["status"] == json!(rest.status);
                let is_recorded = !report["notes"].to_string().contains(WITHOUT_LEDGER);
                *stack == id && *sent < at && is_recorded && (is_bare_about_it || report["since"] == json!(rest.at))
            };
            assert!(!alerts.iter().any(hands_it_over), "continued {id} after handing it to a person");
        }
        after_a_fix
    }

    pub fn check_reports(&self) {
        let (rests, continued) = (self.rests.borrow(), self.continued());
        for (sent, id, report) in self.alerts() {
            let earlier: Vec<&Rest> = rests.iter().filter(|rest| rest.stack == id && rest.at <= sent).collect();
            let position = earlier.iter().rposition(|rest| report["stack"]["status"] == json!(rest.status)).unwrap();
            let rest = earlier[position];
            if report["decision"]["hold"] == "someone-else-acting" {
                assert!(earlier.iter().any(|rest| rest.person_acted), "took its own attempt on {id} for a person's");
            }
            if report["decision"]["explanation"].as_str().unwrap().contains("changed nothing") {
                let about = earlier.iter().rfind(|rest| report["since"] == json!(rest.at)).unwrap_or(&rest);
                let began = earlier.iter().find(|first| first.incident == about.incident).unwrap().at;
                let did = continued.iter().any(|(at, stack)| *stack == id && (began..about.at).contains(at));
                assert!(!did, "said that it changed nothing on {id}, after a continue");
            }
            if is_partial(&report) {
                // With no listing either, what it last knew is all that it has.
                let is_blind = self.failed_between(sent - ONE_RUN, sent, "ListStacks");
                let moved_on = earlier.get(position + 1).is_some_and(|next| sent - next.at > TimeDelta::minutes(17));
                assert!(is_blind || !moved_on, "raised an alarm about {id}, which had moved on long before");
                self.check_patience(sent, &id, &report);
            }
        }
    }

    /// A passing fault gets ten minutes, counted afresh once the stack has been seen in another status.
    fn check_patience(&self, sent: Time, id: &StackId, report: &Value) {
        if self.luck.is_harsh || report["notes"].to_string().contains("AccessDenied") {
            return;
        }
        let otherwise = self.times(|happening| {
            matches!(happening, Happening::Described(stack, status) if stack == id && json!(status) != report["stack"]["status"]).then_some(())
        });
        let recently = sent - TimeDelta::minutes(9)..sent - ONE_RUN;
        let was_refused = self
            .alerts()
            .iter()
            .any(|(_, stack, other)| stack == id && other["notes"].to_string().contains("AccessDenied"));
        let was_held_up = self.failed_between(recently.start, sent, "Publish");
        let is_hasty = otherwise.iter().any(|(at, ())| recently.contains(at));
        assert!(!is_hasty || was_refused || was_held_up, "gave up on reading {id} too soon");
    }

    pub fn check_limits(&self) {
        self.world.assert_within_limits();
        assert!(
            self.times(|happening| matches!(happening, Happening::Throttled).then_some(())).is_empty(),
            "AWS throttled it"
        );
        for team in TEAMS.map(Team::named).into_iter().chain([None]) {
            self.check_mail_limit(&Address { topic: Topic::Text, team });
        }
    }

    fn check_mail_limit(&self, address: &Address) {
        let mut mails = self.times(|happening| match happening {
            Happening::Published(to, mail) if to == address => Some(mail.clone()),
            _ => None,
        });
        let is_from_the_sweep =
            |mail: &Message| attribute(mail, "kind") == "digest" || mail.body.contains("held back for a moment");
        mails.retain(|(_, mail)| !is_from_the_sweep(mail) && !mail.body.contains(WITHOUT_LEDGER));
        // A run that is killed, or whose reply is lost, repeats its report, in other words if it can now read less.
        let mut seen = std::collections::HashSet::new();
        mails.retain(|(_, mail)| {
            seen.insert(["stack", "kind"].map(|name| attribute(mail, name).to_owned())) || !self.luck.is_harsh
        });
        let is_flood = |nine: &[(Time, Message)]| nine[8].0 - nine[0].0 < TimeDelta::seconds(590);
        let flood = mails.windows(9).find(|nine| is_flood(nine)).unwrap_or_default();
        let flood: Vec<_> = flood.iter().map(|(at, mail)| (at, &mail.subject)).collect();
        assert!(flood.is_empty(), "sent more than eight single mails in ten minutes: {flood:#?}");
    }

    /// Looking again later is no error.
    pub fn check_that_something_failed(&self, happenings_before: usize, error: &anyhow::Error) {
        let happenings = self.world.happenings.borrow();
        let any_failed =
            happenings[happenings_before..].iter().any(|(_, happening)| matches!(happening, Happening::Failed(_)));
        let is_overdue = format!("{error:#}").contains("still cannot be read");
        assert!(any_failed || is_overdue, "failed although every call worked: {error:#}");
    }

    pub fn check_told(&self, id: &StackId) {
        let rests = self.rests.borrow();
        let last = rests.iter().rfind(|rest| rest.stack == *id).unwrap();
        assert_eq!(self.world.status(id), Some(last.status), "{id} never settled");
        if !last.status.is_watched() {
            return;
        }
        let was_blocked = rests.iter().any(|rest| rest.incident == last.incident && rest.status.is_blocked());
        let digest_line = format!("{id} (eu-west-1, {})", last.status);
        let tells = |message: &Message| {
            let is_final = attribute(message, "kind") != "recovering" && attribute(message, "stack") == id.name();
            let has_cause = !attribute(message, "cause").is_empty();
            message.body.contains(&digest_line) || (is_final && has_cause && message.body.contains(last.status.name()))
        };
        for topic in
            [Topic::Text, Topic::Chat, Topic::Json].into_iter().filter(|&topic| Some(topic) != self.luck.broken_topic)
        {
            let is_healthy_news = topic.is_read_by_people() && last.status.is_clean_rollback();
            let is_muted = |pause: &Paused| pause.mutes && pause.stack == *id && pause.until > last.at;
            if is_healthy_news && self.pauses.borrow().iter().any(is_muted) {
                continue;
            }
            // A clean rollback can be a repeat.
            let since = if is_healthy_news && !was_blocked { self.start } else { last.at };
            let heard = self.published(topic).iter().any(|(at, message)| *at >= since && tells(message));
            assert!(heard, "{id} was left in {} and {topic:?} never heard why", last.status);
        }
    }

    pub async fn check_that_it_goes_quiet(&self, stacks: &[StackId]) {
        let world = &self.world;
        let before = (world.sent(Topic::Text).len(), world.continues());
        world.wait(60, 60).await;
        world.calls.take();
        world.wait(12, 2).await;
        let calls = world.calls.take();
        if self.luck.broken_topic.is_some() {
            assert!(calls.get("DescribeStacks").is_none_or(|&reads| reads <= stacks.len()), "it does not back off");
        } else {
            assert!(calls.into_keys().eq(["ListStacks", "ledger:GetItem", "ledger:Scan"]), "the sweep still has work");
        }
        for id in stacks {
            world.deliver(id).await.ok();
        }
        assert_eq!((world.sent(Topic::Text).len(), world.continues()), before, "it did not go quiet");
    }

    /// A week on, a deleted stack has left the ledger and a blocked one is in the reminder.
    pub async fn check_what_stays(&self, stacks: &[StackId]) {
        let world = &self.world;
        let before = world.sent(Topic::Text).len();
        world.wait(8 * 24 * 60, 4 * 24 * 60).await;
        let reminders = &world.sent(Topic::Text)[before..];
        for id in stacks {
            let status = world.status(id).unwrap();
            // A digest that a broken topic is still owed keeps its case for longer.
            let is_kept =
                self.luck.broken_topic.is_none() && world.items.borrow().keys().any(|key| key.contains(id.arn()));
            assert!(status != Status::DeleteComplete || !is_kept, "{id} is deleted, and still in the ledger");
            let is_reminded = reminders.iter().any(|digest| digest.body.contains(id.name()));
            assert!(
                is_reminded == status.is_blocked() || self.luck.has_broken_item(),
                "{id} is in {status}, and reminded: {is_reminded}"
            );
        }
    }
}
