//! The real `reconcile` and sweep against random stack trees, while events come late, twice or never,
//! invocations overlap and crash, calls fail and people act. Each seed gives the same run every time.
//!
//! The checks use what the script did, and nothing that the diagnosis concluded.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use chrono::TimeDelta;
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::script::*;
use super::world::Weather;
use super::{Happening, World};
use crate::assess::Policy;
use crate::engine::{Sighting, reconcile};
use crate::model::{StackId, Status, Time};
use crate::ports::Clock;
use crate::report::Topic;

const PATHS: [&[&str]; 5] = [&[], &[], &["Web"], &["Data"], &["Data", "Queues"]];
const OUTAGES: [&[&str]; 8] =
    [&[], &[], &[], &["publish"], &["publish:chat"], &["ledger"], &["stacks:events"], &["continue"]];
const STORM: TimeDelta = TimeDelta::minutes(90);
/// Outlasts three attempts and their waits.
const CALM: TimeDelta = TimeDelta::hours(4);

/// One failed state of a root stack, as the script made it.
struct State {
    stack: StackId,
    incident: usize,
    at: Time,
    status: Status,
    may_continue: bool,
    person_acted: bool,
}

struct Case {
    world: World,
    start: Time,
    states: RefCell<Vec<State>>,
    /// Events on their way, and when each arrives.
    post: RefCell<Vec<(Time, Sighting)>>,
    incidents: Cell<usize>,
}

fn chance(percent: u8) -> bool {
    fastrand::u8(..100) < percent
}

fn faults(lasting_percent: u8) -> Vec<Placed<'static>> {
    let mut kinds = vec![EXPIRED, THROTTLED, UNSTABLE];
    fastrand::shuffle(&mut kinds);
    kinds.truncate(fastrand::usize(1..=2));
    kinds.extend(chance(lasting_percent).then(|| [MISSING, INVALID, UNSTEADY][fastrand::usize(..3)]));
    let mut placed: Vec<Placed> =
        kinds.into_iter().map(|fault| (PATHS[fastrand::usize(..PATHS.len())], fault)).collect();
    placed.extend(chance(30).then_some((&[][..], CANCELLED)));
    placed
}

impl Case {
    fn is_stormy(&self) -> bool {
        self.world.now() < self.start + STORM
    }

    fn is_over(&self) -> bool {
        self.world.now() > self.start + STORM + CALM
    }

    fn note(&self, id: &StackId, incident: usize, is_transient: bool, person_acted: bool) {
        let (at, sighting) = (self.world.now(), self.world.sighting(id).unwrap());
        let has_role = self.world.stack(id).unwrap().role.is_some();
        self.states.borrow_mut().push(State {
            stack: id.clone(),
            incident,
            at,
            status: sighting.stack.status,
            may_continue: is_transient && has_role && !person_acted,
            person_acted,
        });
        for _ in 0..[0, 1, 1, 1, 2, 3][fastrand::usize(..6)] {
            let delay = if chance(80) { 0 } else { fastrand::i64(0..1_800_000) };
            self.post.borrow_mut().push((at + TimeDelta::milliseconds(delay), sighting.clone()));
        }
    }

    /// CloudFormation and the people who deploy to one stack.
    async fn operate(&self, id: &StackId) {
        let world = &self.world;
        while self.is_stormy() {
            let incident = self.incidents.replace(self.incidents.get() + 1);
            world.fail_update(id, &faults(100));
            let mut person_acted = false;
            loop {
                pass(fastrand::u64(1..300)).await;
                let blockers = if chance(25) { Vec::new() } else { faults(15) };
                world.end_rollback(id, &blockers);
                let lasts = blockers.iter().any(|(_, fault)| [MISSING.0, INVALID.0, UNSTEADY.0].contains(&fault.0));
                self.note(id, incident, !lasts, person_acted);
                if blockers.is_empty() {
                    break;
                }
                let patience =
                    world.now() + TimeDelta::seconds(if chance(30) { fastrand::i64(0..1_200) } else { 86_400 });
                while world.stack(id).unwrap().status == Status::UpdateRollbackFailed {
                    if self.is_over() {
                        return;
                    } else if world.now() > patience && self.is_stormy() {
                        world.mark(id, Status::UpdateRollbackInProgress, Some("User Initiated"), Some("a-person"));
                        person_acted = true;
                    }
                    pass(if self.is_stormy() { 40 } else { 240 }).await;
                }
            }
            pass(fastrand::u64(10..5_400)).await;
        }
    }

    /// In a storm, an invocation can be killed between any two calls.
    async fn invoke(&self, work: impl Future<Output = anyhow::Result<()>>) -> bool {
        let lifetime = if self.is_stormy() && chance(15) { fastrand::u64(..800) } else { 90_000 };
        timeout(Duration::from_millis(lifetime), work).await.is_ok_and(|result| result.is_ok())
    }

    /// EventBridge and Lambda, which tries a failed event again.
    async fn deliver_events(&self) {
        while !self.is_over() {
            let arrived: Vec<_> = self.post.borrow_mut().extract_if(.., |(due, _)| *due <= self.world.now()).collect();
            let deliver = async |(_, sighting): &(Time, Sighting)| {
                if !self.invoke(reconcile(&self.world.run(&Policy::default()), sighting)).await && chance(60) {
                    self.post.borrow_mut().push((self.world.now() + TimeDelta::minutes(1), sighting.clone()));
                }
            };
            join_all(arrived.iter().map(deliver)).await;
            pass(if self.is_stormy() { 40 } else { 600 }).await;
        }
    }

    async fn sweep(&self, hides_tokens: bool) {
        while !self.is_over() {
            let calm = Weather { hides_tokens, max_latency_ms: 60, ..Weather::default() };
            let stormy =
                Weather { fault_rate: 0.04, lag_rate: 0.3, down: OUTAGES[fastrand::usize(..OUTAGES.len())], ..calm };
            self.world.weather.set(if self.is_stormy() { stormy } else { calm });
            join_all((0..if chance(10) { 2 } else { 1 }).map(|_| self.invoke(self.world.sweep()))).await;
            sleep(Duration::from_secs(fastrand::u64(120..600))).await;
        }
    }

    fn check_continues(&self) {
        let (states, happenings) = (self.states.borrow(), self.world.happenings.borrow());
        let mut made = vec![0; self.incidents.get()];
        for (at, happening) in happenings.iter() {
            let Happening::Continued(id) = happening else { continue };
            let state = states.iter().rfind(|state| state.stack == *id && state.at <= *at).unwrap();
            assert!(state.may_continue, "continued {id} past a lasting blocker, a person or a missing role");
            assert!(*at - state.at <= TimeDelta::minutes(122), "continued a stale failure");
            made[state.incident] += 1;
            assert!(made[state.incident] <= 3, "continued {id} more than three times in one incident");
            let since = serde_json::json!(state.at);
            let is_hold = |report: serde_json::Value| {
                report["kind"] == "needs-human" && report["stack"]["name"] == id.name() && report["since"] == since
            };
            let told_before = happenings.iter().filter(|(sent, _)| *sent >= state.at).any(|(sent, happening)| {
                matches!(happening, Happening::Published(Topic::Json, message) if sent < at && is_hold(serde_json::from_str(&message.body).unwrap()))
            });
            assert!(!told_before, "continued {id} after handing it to a person");
        }
    }

    fn check_told(&self, id: &StackId) {
        let states = self.states.borrow();
        let last = states.iter().rfind(|state| state.stack == *id).unwrap();
        assert_eq!(self.world.stack(id).unwrap().status, last.status, "{id} never settled");
        let blames_a_person = |report: &serde_json::Value| {
            report["stack"]["name"] == id.name() && report["decision"]["hold"] == "someone-else-acting"
        };
        let person_acted = states.iter().any(|state| state.stack == *id && state.person_acted);
        assert!(
            person_acted || !self.world.reports().iter().any(blames_a_person),
            "took its own attempt on {id} for a person's"
        );
        for topic in [Topic::Text, Topic::Chat, Topic::Json] {
            let heard = self.world.happenings.borrow().iter().any(|(at, happening)| match happening {
                Happening::Published(to, message) if *to == topic && *at >= last.at => {
                    let line = format!("{id} (eu-west-1, {})", last.status);
                    let is_final = message.attributes[0].1 != "recovering"
                        && message.attributes.contains(&("stack", id.to_string()));
                    message.body.contains(&line) || (is_final && message.body.contains(last.status.name()))
                }
                _ => false,
            });
            assert!(heard, "{id} was left in {} and {topic:?} never heard", last.status);
        }
    }
}

/// Gives the number of continues.
async fn run(seed: u64) -> usize {
    let world = world();
    fastrand::seed(seed);
    let stacks: Vec<StackId> = (0..fastrand::usize(1..=3)).map(|n| world.root(&format!("app{n}"))).collect();
    stacks.iter().filter(|_| chance(10)).for_each(|id| world.edit(id, |stack| stack.stack.role = None));
    let case = Case {
        start: world.now(),
        world,
        states: RefCell::default(),
        post: RefCell::default(),
        incidents: Cell::new(0),
    };
    tokio::join!(biased; join_all(stacks.iter().map(|id| case.operate(id))), case.deliver_events(), case.deliver_events(), case.sweep(chance(50)));

    case.check_continues();
    for id in &stacks {
        case.check_told(id);
    }
    case.world.assert_within_limits();
    let before = case.world.happenings.borrow().len();
    case.world.calls.take();
    case.world.wait(24 * 60, 8 * 60).await;
    assert!(case.world.calls.take().into_keys().eq(["ledger:all", "stacks:list"]), "the sweep still has work");
    for id in &stacks {
        case.world.deliver(id).await.unwrap();
    }
    assert_eq!(case.world.happenings.borrow().len(), before, "it did not go quiet");
    case.world.continues()
}

/// `SIMULATION_SEEDS=7..8` runs one seed again.
#[test]
fn no_run_of_bad_luck_breaks_a_promise() {
    let seeds = std::env::var("SIMULATION_SEEDS").unwrap_or_else(|_| "0..2000".into());
    let [first, end] = [0, 1].map(|nth| seeds.split("..").nth(nth).unwrap().parse::<u64>().unwrap());
    let threads = std::thread::available_parallelism().unwrap().get();
    let run_seed = |seed| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runtime.block_on(run(seed))));
        result.unwrap_or_else(|_| panic!("seed {seed} failed"))
    };
    let continues: usize = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads)
            .map(|nth| scope.spawn(move || (first..end).skip(nth).step_by(threads).map(run_seed).sum::<usize>()))
            .collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    });
    println!("{} cases, {continues} continued rollbacks", end - first);
    assert!(end - first < 100 || continues > 0, "a simulation in which nothing is continued proves nothing");
}
