//! The rules that decide what becomes of one alert on one topic.

use super::Audience;
use crate::assess::Alert;
use crate::report::{DigestReason, Readers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Send,
    Digest(DigestReason),
    Drop(DropReason),
    /// When the mute ends the subject is read again, and the alert goes out if it is still true.
    HoldUntilUnmuted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropReason {
    AlreadySent,
    NotWorthWaking,
    Repeat,
    /// The incident ended under a mute, so there will be nothing to say when the mute ends.
    EndedWhileMuted,
}

/// What is known about one topic, as far as it bears on one alert.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate fact, and the rules read them by name")]
pub struct TopicState {
    pub has_this_alert: bool,
    /// It recently got a warning about the same failure.
    pub has_same_failure: bool,
    pub is_over_rate_limit: bool,
    /// Its next digest would name only this subject, so the full alert costs no extra message.
    pub digest_has_nothing_else: bool,
}

/// The first rule that fits decides. `is_old` means that the trouble was over a day old when cfn-medic first saw it.
pub fn route(alert: &Alert, is_old: bool, audience: &Audience, readers: Readers, topic: TopicState) -> Route {
    use Readers::{Pager, People, Programs};
    if topic.has_this_alert {
        return Route::Drop(DropReason::AlreadySent);
    }
    #[expect(clippy::match_same_arms, reason = "the arms are in order of precedence")]
    match readers {
        Programs => Route::Send,

        Pager if !alert.is_critical() || is_old => Route::Drop(DropReason::NotWorthWaking),
        Pager if audience.is_muted => Route::HoldUntilUnmuted,
        Pager => Route::Send,

        People if audience.is_muted && alert.closes_incident => Route::Drop(DropReason::EndedWhileMuted),
        People if audience.is_muted => Route::HoldUntilUnmuted,
        People if topic.digest_has_nothing_else => Route::Send,
        People if topic.has_same_failure => Route::Drop(DropReason::Repeat),
        People if audience.is_quiet => Route::Digest(DigestReason::Quiet),
        People if is_old => Route::Digest(DigestReason::Old),
        People if topic.is_over_rate_limit => Route::Digest(DigestReason::Storm),
        People => Route::Send,
    }
}

#[test]
fn each_rule_decides_in_its_turn() {
    use DigestReason::{Old, Quiet, Storm};
    use DropReason::{AlreadySent, EndedWhileMuted, NotWorthWaking, Repeat};
    use Route::{Digest, Drop, HoldUntilUnmuted, Send};

    use crate::assess::{IncidentId, Kind, Severity};

    let no_page = Drop(NotWorthWaking);
    for (facts, [to_people, to_pager, to_programs]) in [
        ("", [Send, no_page, Send]),
        ("critical", [Send, Send, Send]),
        ("critical sent", [Drop(AlreadySent); 3]),
        ("critical storm", [Digest(Storm), Send, Send]),
        ("critical old", [Digest(Old), no_page, Send]),
        ("critical muted", [HoldUntilUnmuted, HoldUntilUnmuted, Send]),
        ("critical muted old", [HoldUntilUnmuted, no_page, Send]),
        ("closes", [Send, no_page, Send]),
        ("closes muted", [Drop(EndedWhileMuted), no_page, Send]),
        ("muted alone repeat quiet", [HoldUntilUnmuted, no_page, Send]),
        ("alone repeat storm", [Send, no_page, Send]),
        ("repeat quiet old storm", [Drop(Repeat), no_page, Send]),
        ("quiet old storm", [Digest(Quiet), no_page, Send]),
        ("old storm", [Digest(Old), no_page, Send]),
        ("storm", [Digest(Storm), no_page, Send]),
    ] {
        let is = |fact| facts.split(' ').any(|word| word == fact);
        let alert = Alert {
            severity: if is("critical") { Severity::Critical } else { Severity::Warning },
            closes_incident: is("closes"),
            ..Alert::new(Kind::NeedsHuman, String::new(), IncidentId(String::new()))
        };
        let audience = Audience { team: None, is_quiet: is("quiet"), is_muted: is("muted") };
        let topic = TopicState {
            has_this_alert: is("sent"),
            has_same_failure: is("repeat"),
            is_over_rate_limit: is("storm"),
            digest_has_nothing_else: is("alone"),
        };
        let routes = [Readers::People, Readers::Pager, Readers::Programs]
            .map(|readers| route(&alert, is("old"), &audience, readers, topic));
        assert_eq!(routes, [to_people, to_pager, to_programs], "{facts}");
    }
}
