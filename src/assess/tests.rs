use chrono::TimeDelta;

use super::*;
use crate::catalogue::Cause;
use crate::diagnosis::Continuation;
use crate::model::Gap;
use crate::ports::Clock;
use crate::simulation::script::*;

struct Inputs {
    stack: Stack,
    diagnosis: Diagnosis,
    attempts: Attempts,
    policy: Policy,
    now: Time,
}

impl Inputs {
    async fn blocked_by(blockers: &[Fault<'static>]) -> Self {
        let world = world();
        let id = world.blocked("shop", blockers);
        Self {
            stack: world.stack(&id).unwrap(),
            diagnosis: world.diagnosis(&id).await,
            attempts: Attempts::default(),
            policy: Policy::default(),
            now: world.now(),
        }
    }

    fn decide(&self) -> Decision {
        decide(&self.stack, &self.diagnosis, self.attempts, &self.policy, self.now)
    }
}

#[tokio::test(start_paused = true)]
async fn each_hold_outranks_those_after_it() {
    type Change = fn(&mut Inputs);
    let weakest_first: [(Hold, Change); 10] = [
        (Hold::ServiceUnsteady, |it| it.now += TimeDelta::minutes(60)),
        (Hold::Stale, |it| it.now += TimeDelta::minutes(61)),
        (Hold::AttemptsExhausted, |it| it.attempts.ours = 3),
        (Hold::SomeoneElseActing, |it| it.attempts.by_others = 1),
        (Hold::NoServiceRole, |it| it.stack.role = None),
        (Hold::NotifyOnly, |it| it.stack.tags.push(("cfn-medic".into(), "notify".into()))),
        (Hold::ManagedElsewhere, |it| it.policy.own_stack = Some(it.stack.id.clone())),
        (Hold::NotTransient, |it| it.diagnosis.blockers[0].cause = Cause::Unknown),
        (Hold::NoSafeAction, |it| it.stack.status = Status::DeleteFailed),
        (Hold::IncompleteHistory, |it| it.diagnosis.gaps.push(Gap::CutShort(it.stack.id.clone()))),
    ];
    let mut inputs = Inputs::blocked_by(&[EXPIRED, UNSTEADY]).await;
    assert!(matches!(inputs.decide(), Decision::Wait { .. }));
    for (hold, cause_it) in weakest_first {
        cause_it(&mut inputs);
        assert_eq!(inputs.decide(), Decision::Hold(hold));
        assert_eq!(inputs.decide().with_steady_services(), Decision::Hold(hold));
    }
}

#[tokio::test(start_paused = true)]
async fn no_blocker_is_not_all_transient() {
    assert_eq!(Inputs::blocked_by(&[CANCELLED]).await.decide(), Decision::Hold(Hold::NotTransient));
}

#[tokio::test(start_paused = true)]
async fn the_longest_wait_wins_on_each_attempt() {
    for (blockers, waits) in
        [(&[EXPIRED][..], [0, 2, 10]), (&[EXPIRED, THROTTLED], [2, 5, 15]), (&[UNSTABLE, THROTTLED], [5, 15, 45])]
    {
        for (made, wait) in waits.into_iter().enumerate() {
            let mut inputs = Inputs::blocked_by(blockers).await;
            let (attempt, until) = (made + 1, inputs.now + TimeDelta::minutes(wait));
            inputs.attempts.ours = made;
            inputs.now = until - TimeDelta::seconds(1);
            assert_eq!(
                inputs.decide(),
                if wait == 0 { Decision::Continue { attempt } } else { Decision::Wait { attempt, until } }
            );
            inputs.now = until;
            assert_eq!(inputs.decide(), Decision::Continue { attempt });
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_ecs_service_is_continued_only_once_it_is_steady() {
    let mut inputs = Inputs::blocked_by(&[UNSTEADY]).await;
    assert!(matches!(inputs.decide().with_steady_services(), Decision::Wait { .. }));
    inputs.now += TimeDelta::minutes(5);
    assert!(matches!(inputs.decide(), Decision::AwaitService { .. }));
    assert_eq!(inputs.decide().with_steady_services(), Decision::Continue { attempt: 1 });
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
            time: at + TimeDelta::minutes(minutes),
            token: token.map(Into::into),
        };
        assert_eq!(
            Attempts::count(&[continued], &notes),
            Attempts { ours, by_others: 1 - ours },
            "{answers} {minutes} {token:?}"
        );
    }
}

#[test]
fn a_token_is_the_same_in_every_release() {
    assert_eq!(token("abc"), "cfn-medic-ba7816bf8f01cfea414140de5dae2223");
}
