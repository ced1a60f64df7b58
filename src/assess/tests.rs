//! Tests the order of the holds, the waits, and how attempts are counted and remembered.

use chrono::TimeDelta;

use super::decision::decide;
use super::*;
use crate::diagnosis::Continuation;
use crate::model::{DescribedStack, Gap, ListedStack, Status};
use crate::ports::Clock;
use crate::simulation::script::*;
use crate::text::Masked;

struct Fixture {
    stack: DescribedStack,
    diagnosis: Diagnosis,
    probes: BTreeMap<Probe, Readiness>,
    attempts: Attempts,
    pauses: Vec<Pause>,
    policy: Policy,
    now: Time,
}

impl Fixture {
    async fn blocked_by(blockers: &[Fault<'static>]) -> Self {
        let world = world();
        let id = world.blocked("shop", blockers);
        Self {
            stack: world.stack(&id).unwrap(),
            diagnosis: world.diagnosis(&id).await,
            probes: BTreeMap::new(),
            attempts: Attempts::default(),
            pauses: Vec::new(),
            policy: Policy::default(),
            now: world.now(),
        }
    }

    fn inputs<'a>(&'a self, stack: &'a Stack) -> Inputs<'a> {
        let Self { diagnosis, probes, policy, now, .. } = self;
        Inputs {
            stack,
            diagnosis,
            probes,
            answer: None,
            pauses: Some(&self.pauses),
            caller: Caller::CommandLine,
            policy,
            now: *now,
        }
    }

    fn decide(&self) -> Decision {
        decide(&self.inputs(&Stack::Described(self.stack.clone())), &Memory::default(), self.attempts)
    }

    fn assess(&self, memory: &Memory, answer: Option<&Answer>) -> Assessment {
        assess(&Inputs {
            answer,
            caller: Caller::Function { memory, has_announced_hold: true },
            ..self.inputs(&Stack::Described(self.stack.clone()))
        })
    }

    fn answer_every_probe(&mut self, readiness: Readiness) {
        self.probes = self.diagnosis.blockers.iter().filter_map(Probe::of).map(|probe| (probe, readiness)).collect();
    }
}

#[tokio::test(start_paused = true)]
async fn each_hold_outranks_those_after_it() {
    type Edit = fn(&mut Fixture);
    let weakest_first: [(Hold, Edit); 11] = [
        (Hold::ServiceUnsteady, |it| it.now += TimeDelta::minutes(60)),
        (Hold::Stale, |it| it.now += TimeDelta::minutes(61)),
        (Hold::AttemptsExhausted, |it| it.attempts.ours = 3),
        (Hold::SomeoneElseActing, |it| it.attempts.by_others = 1),
        (Hold::NoServiceRole, |it| it.stack.role = None),
        (Hold::Paused, |it| {
            it.pauses.push(Pause {
                pattern: "sh*".into(),
                roots: [].into(),
                until: it.now + OLD_AFTER,
                reason: None,
                mutes: false,
            });
        }),
        (Hold::NotifyOnly, |it| it.stack.tags.push(("cfn-medic".into(), "notify".into()))),
        (Hold::ManagedElsewhere, |it| it.policy.own_stack = Some(it.stack.id.clone())),
        (Hold::NotTransient, |it| it.diagnosis.blockers[0].judgement.retried_as = None),
        (Hold::NoSafeAction, |it| it.stack.state.status = Status::DeleteFailed),
        (Hold::IncompleteHistory, |it| it.diagnosis.gaps.push(Gap::CutShort(it.stack.id.clone()))),
    ];
    let mut fixture = Fixture::blocked_by(&[EXPIRED, UNSTEADY]).await;
    fixture.answer_every_probe(Readiness::Ready);
    assert_eq!(fixture.decide(), Decision::Continue { attempt: 1 });
    for (hold, cause_it) in weakest_first {
        cause_it(&mut fixture);
        assert_eq!(fixture.decide(), Decision::Hold(hold));
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_rollback_with_no_blocker_is_held_as_not_transient() {
    assert_eq!(Fixture::blocked_by(&[CANCELLED]).await.decide(), Decision::Hold(Hold::NotTransient));
}

#[tokio::test(start_paused = true)]
async fn a_stack_whose_tags_were_not_read_is_held() {
    let fixture = Fixture::blocked_by(&[EXPIRED]).await;
    let DescribedStack { id, state, reason, .. } = fixture.stack.clone();
    let listed = Stack::Listed(ListedStack { id, state, reason, root: None, parent: None });
    assert_eq!(
        decide(&fixture.inputs(&listed), &Memory::default(), fixture.attempts),
        Decision::Hold(Hold::IncompleteHistory)
    );
}

#[tokio::test(start_paused = true)]
async fn the_longest_wait_wins_on_each_attempt() {
    for (blockers, waits) in
        [(&[EXPIRED][..], [0, 2, 10]), (&[EXPIRED, THROTTLED], [2, 5, 15]), (&[UNSTABLE, THROTTLED], [5, 15, 45])]
    {
        for (made, wait) in waits.into_iter().enumerate() {
            let mut fixture = Fixture::blocked_by(blockers).await;
            let (attempt, until) = (made + 1, fixture.now + TimeDelta::minutes(wait));
            fixture.attempts.ours = made;
            fixture.now = until - TimeDelta::seconds(1);
            assert_eq!(
                fixture.decide(),
                if wait == 0 { Decision::Continue { attempt } } else { Decision::Wait { attempt, until } }
            );
            fixture.now = until;
            assert_eq!(fixture.decide(), Decision::Continue { attempt });
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_ecs_service_is_continued_only_once_ecs_says_that_the_right_one_is_steady() {
    let unnamed = Fault("Other", UNSTEADY.1, "Service arn:aws:ecs:eu-west-1:1:service/web did not stabilize.");
    for (blockers, readiness, continues) in [
        (&[UNSTEADY][..], Readiness::Ready, true),
        (&[UNSTEADY], Readiness::NotYet, false),
        (&[UNSTEADY], Readiness::CannotTell, false),
        (&[UNSTEADY, unnamed], Readiness::Ready, false),
    ] {
        let mut fixture = Fixture::blocked_by(blockers).await;
        fixture.now += TimeDelta::minutes(5);
        let unasked = fixture.assess(&Memory::default(), None);
        assert_eq!((unasked.probes_wanted.len(), unasked.continue_with), (1, None));
        fixture.answer_every_probe(readiness);
        let asked = fixture.assess(&Memory::default(), None);
        assert_eq!((asked.probes_wanted.len(), asked.continue_with.is_some()), (0, continues));
    }
}

#[tokio::test(start_paused = true)]
async fn an_attempt_is_remembered_only_if_its_call_may_have_taken_effect() {
    let fixture = Fixture::blocked_by(&[EXPIRED]).await;
    for (answer, noted, action, looks_again) in [
        (Answer::Started, 1, Action::ContinueRollback, true),
        (Answer::Unknown, 1, Action::Wait, true),
        (Answer::Throttled, 0, Action::Wait, true),
        (Answer::StatusChanged, 0, Action::None, true),
        (Answer::Refused(Masked::new("denied")), 0, Action::Alert, false),
    ] {
        let answered = fixture.assess(&Memory::default(), Some(&answer));
        assert_eq!(
            (answered.memory.attempts.len(), answered.action(), answered.look_again.is_some()),
            (noted, action, looks_again)
        );
        assert_eq!(answered.continue_with, None, "{answer:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_hold_and_the_attempts_are_forgotten_when_the_next_incident_begins() {
    let mut fixture = Fixture::blocked_by(&[EXPIRED]).await;
    let mut memory = fixture.assess(&Memory::default(), Some(&Answer::Refused(Masked::new("denied")))).memory;
    memory.attempts.push(Attempt { answers: "earlier".into(), at: fixture.now });
    fixture.now += TimeDelta::hours(1);
    fixture.stack.state.status = Status::UpdateInProgress;
    fixture.diagnosis.opened.as_mut().unwrap().time = fixture.now;
    let memory = fixture.assess(&memory, None).memory;
    assert_eq!((memory.attempts, memory.held), (vec![], None));
}

#[test]
fn a_continue_is_ours_by_its_token_or_by_a_note_made_just_before() {
    let at = Time::default();
    let notes = [Attempt { answers: "noted".into(), at }];
    for (answers, minutes, token, ours) in [
        ("other", 0, Some("cfn-medic-1"), 1),
        ("noted", 1, None, 1),
        ("other", 1, None, 0),
        ("noted", 30, None, 0),
        ("noted", 1, Some("Console-1"), 0),
    ] {
        let continued = Continuation {
            answers: answers.into(),
            time: (at + TimeDelta::minutes(minutes)).into(),
            token: token.map(Into::into),
        };
        let attempts = Attempts::count(&[continued], &notes);
        assert_eq!((attempts.ours, attempts.by_others), (ours, 1 - ours), "{answers} {minutes} {token:?}");
    }
}

#[test]
fn a_token_is_the_same_in_every_release() {
    assert_eq!(
        Attempt { answers: "abc".into(), at: Time::default() }.token(),
        "cfn-medic-ba7816bf8f01cfea414140de5dae2223"
    );
}
