//! Runs the real `reconcile` and sweep against random stack trees and random faults, and then checks invariants. A seed
//! gives the same run every time.

mod actors;
mod checks;
mod closings;
mod conditions;
mod doom;
mod fixes;
mod noise;
mod other_failures;
mod queries;

use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeBounds;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use chrono::TimeDelta;
use conditions::{Conditions, TEAMS, chance};
use futures_util::future::join_all;

use super::script::*;
use super::{Happening, World};
use crate::assess::{Mode, Severity};
use crate::engine::Subject;
use crate::model::{StackId, Status, Time};
use crate::ports::Clock;
use crate::report::{DigestLine, Message};

/// The length of a scenario's first phase, in which stacks fail and AWS has transient faults.
const CHAOS_PHASE: TimeDelta = TimeDelta::minutes(90);
/// The length of the second phase, which has no new outages. It is longer than three attempts and their waits.
const CALM_PHASE: TimeDelta = TimeDelta::hours(4);

/// A state in which a root stack came to rest, as the scenario scripted it.
struct StateAtRest {
    stack: StackId,
    incident: usize,
    at: Time,
    status: Status,
    /// The logical ids of the resources that made the rollback fail.
    blockers: Vec<&'static str>,
    /// False if a lasting blocker, a missing service role or a person's action forbids a continue.
    may_continue: bool,
    person_acted: bool,
}

struct PausePeriod {
    stack: StackId,
    from: Time,
    until: Time,
    mutes: bool,
}

/// One run of the simulation, with the record of what was scripted that the checks compare against.
struct Scenario {
    world: World,
    conditions: Conditions,
    start: Time,
    states: RefCell<Vec<StateAtRest>>,
    /// The events that EventBridge has yet to deliver, each with its time of arrival.
    in_transit: RefCell<Vec<(Time, Subject)>>,
    incidents: Cell<usize>,
    pauses: RefCell<Vec<PausePeriod>>,
}

impl Scenario {
    fn is_chaos_phase(&self) -> bool {
        self.world.now() < self.start + CHAOS_PHASE
    }

    fn is_over(&self) -> bool {
        self.world.now() > self.start + CHAOS_PHASE + CALM_PHASE
    }
}

/// Prints the scenario's timeline and ledger if a check panics.
struct TimelineOnPanic<'a>(&'a Scenario);

impl Drop for TimelineOnPanic<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        let Scenario { world, states, .. } = self.0;
        let mut lines: Vec<(Time, String)> = states
            .borrow()
            .iter()
            .map(|state| (state.at, format!("{} rests in {}", state.stack, state.status)))
            .collect();
        lines.extend(self.0.find_happenings(|happening| match happening {
            Happening::Published(to, message) => {
                Some(format!("{to:?} got {:?} {:?}", message.subject, message.attributes))
            }
            other => Some(format!("{other:?}")),
        }));
        lines.sort_by_key(|(at, _)| *at);
        for (at, line) in lines {
            eprintln!("{} {line}", at.time());
        }
        eprintln!("{:#?}", world.items.borrow());
    }
}

/// The totals for a range of seeds. They show that the checks had something to check.
#[derive(Clone, Copy, Default)]
struct Tally {
    continues: usize,
    continues_after_a_fix: usize,
    messages: usize,
    /// A hash of every message, with its address and its time. A refactoring should leave it unchanged.
    checksum: u64,
}

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self {
            continues: self.continues + other.continues,
            continues_after_a_fix: self.continues_after_a_fix + other.continues_after_a_fix,
            messages: self.messages + other.messages,
            checksum: self.checksum.wrapping_add(other.checksum),
        }
    }
}

/// The stacks of one scenario, by what happens to them.
struct ScenarioStacks {
    /// These stacks fail one update after another.
    failing_updates: Vec<StackId>,
    /// These stacks all break within a few minutes, which causes a storm of alerts.
    storm: Vec<StackId>,
    hanging: Vec<StackId>,
    doomed: Vec<StackId>,
    slow: Vec<StackId>,
    new: Vec<StackId>,
    drifting: Vec<StackId>,
    stack_sets: Vec<&'static str>,
}

impl ScenarioStacks {
    /// Adds a random set of stacks to the world, and also draws their teams and the settings.
    fn draw(world: &World) -> Self {
        let add = |name: &str, count| (0..count).map(|n| world.root(&format!("{name}{n}x"))).collect::<Vec<_>>();
        let stacks = Self {
            failing_updates: add("app", fastrand::usize(1..=3)),
            storm: add("crowd", if chance(8) { 12 } else { 0 }),
            hanging: add("hang", chance(20).into()),
            doomed: add("doomed", chance(20).into()),
            slow: add("slow", chance(40).into()),
            new: add("new", chance(20).into()),
            drifting: add("drift", chance(20).into()),
            stack_sets: if chance(20) { vec!["baseline"] } else { Vec::new() },
        };
        for id in &stacks.failing_updates {
            if chance(10) {
                world.edit(id, |stack| stack.stack.role = None);
            }
        }
        if chance(50) {
            for id in &stacks.all() {
                if chance(75) {
                    world.give_to_team(id, TEAMS[fastrand::usize(..TEAMS.len())]);
                }
            }
        }
        let mut policy = world.policy.borrow_mut();
        if chance(50) {
            policy.after_fix = Mode::Act;
        }
        if chance(15) {
            policy.quiet = vec![glob::Pattern::new("*0x").unwrap()];
        }
        stacks
    }

    fn all(&self) -> Vec<StackId> {
        [&self.failing_updates[..], &self.storm, &self.hanging, &self.doomed, &self.slow, &self.new, &self.drifting]
            .concat()
    }
}

async fn run(seed: u64) -> Tally {
    let world = world();
    fastrand::seed(seed);
    let stacks = ScenarioStacks::draw(&world);
    let (states, in_transit, incidents, pauses) = Default::default();
    let scenario =
        Scenario { start: world.now(), world, conditions: Conditions::draw(), states, in_transit, incidents, pauses };
    scenario.world.misbehaviour.replace(scenario.conditions.baseline());
    let all_stacks = stacks.all();
    let _timeline = TimelineOnPanic(&scenario);
    let (operations, ..) = tokio::join!(
        biased;
        join_all(stacks.stack_sets.iter().map(|name| scenario.fail_stack_set(name))),
        join_all(stacks.failing_updates.iter().map(|id| scenario.fail_updates(id))),
        join_all(stacks.hanging.iter().map(|id| scenario.hang(id))),
        join_all(stacks.doomed.iter().map(|id| scenario.deploy_doomed(id))),
        join_all(stacks.slow.iter().map(|id| scenario.deploy_slowly(id))),
        join_all(stacks.new.iter().map(|id| scenario.fail_to_create(id))),
        join_all(stacks.drifting.iter().map(|id| scenario.drift(id))),
        scenario.break_at_once(&stacks.storm),
        scenario.deliver_events(),
        scenario.deliver_events(),
        scenario.vary_readiness(&stacks.failing_updates),
        scenario.pause(&all_stacks),
        scenario.sweep(),
    );
    if scenario.conditions.quirks.has_sparse_listings {
        // If its event is lost, a rollback that has failed again shows only in the daily check.
        scenario.world.wait(26 * 60, 13 * 60).await;
    }
    // A quiet stack's digest waits for an hour.
    scenario.world.wait(122, 61).await;

    let continues_after_a_fix = scenario.check_continues();
    scenario.check_reports();
    scenario.check_limits();
    scenario.check_quiet_stacks();
    scenario.check_pauses();
    stacks.failing_updates.iter().chain(&stacks.storm).for_each(|id| scenario.check_alerted(id));
    stacks.hanging.iter().for_each(|id| scenario.check_hang(id));
    stacks.doomed.iter().for_each(|id| scenario.check_doomed(id));
    stacks.slow.iter().for_each(|id| scenario.check_slow(id));
    stacks.new.iter().for_each(|id| scenario.check_failed_create(id));
    stacks.drifting.iter().for_each(|id| scenario.check_drift(id));
    for id in &operations {
        scenario.check_stack_set(id);
    }
    for id in &all_stacks {
        scenario.check_pages(id);
        scenario.check_closings(id);
    }
    scenario.check_that_it_goes_idle(&all_stacks).await;
    scenario.check_a_week_later(&all_stacks).await;

    let mut hasher = DefaultHasher::new();
    let messages = scenario.find_happenings(|happening| match happening {
        Happening::Published(to, Message { subject, body, attributes, .. }) => {
            Some((format!("{to:?}"), subject.clone(), body.clone(), attributes.clone()))
        }
        _ => None,
    });
    messages.hash(&mut hasher);
    let continues = scenario.world.continues();
    Tally { continues, continues_after_a_fix, messages: messages.len(), checksum: hasher.finish() }
}

/// `SIMULATION_SEEDS=7..8` runs one seed again.
#[test]
fn no_random_scenario_breaks_an_invariant() {
    let seeds = std::env::var("SIMULATION_SEEDS").unwrap_or_else(|_| "0..500".into());
    let [first, end] = [0, 1].map(|nth| seeds.split("..").nth(nth).unwrap().parse::<u64>().unwrap());
    let threads = std::thread::available_parallelism().unwrap().get();
    let has_failed = AtomicBool::new(false);
    let run_seed = |seed| {
        if has_failed.load(Relaxed) {
            return Tally::default();
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runtime.block_on(Box::pin(run(seed)))));
        result.unwrap_or_else(|_| {
            has_failed.store(true, Relaxed);
            panic!("seed {seed} failed")
        })
    };
    let run_share = |nth| (first..end).skip(nth).step_by(threads).map(run_seed).fold(Tally::default(), Tally::plus);
    let Tally { continues, continues_after_a_fix, messages, checksum } = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|nth| scope.spawn(move || run_share(nth))).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).fold(Tally::default(), Tally::plus)
    });
    println!("{} cases, {continues} continued rollbacks, {continues_after_a_fix} of them after a fix", end - first);
    println!("{messages} messages, with the checksum {checksum:016x}");
    assert!(
        end - first < 100 || continues_after_a_fix > 0,
        "a simulation in which nothing is continued proves nothing"
    );
}
