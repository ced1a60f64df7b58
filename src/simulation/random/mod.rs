//! The real `reconcile` and sweep against random stack trees and random bad luck. Each seed gives the same run every time.

mod actors;
mod checks;
mod closings;
mod fixes;
mod luck;

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use chrono::TimeDelta;
use futures_util::future::join_all;
use luck::{Luck, TEAMS, chance};

use super::script::*;
use super::{Happening, World};
use crate::assess::Mode;
use crate::engine::Trigger;
use crate::model::{StackId, Status, Time};
use crate::ports::Clock;

/// How long faults go on.
const STORM: TimeDelta = TimeDelta::minutes(90);
/// Outlasts three attempts and their waits.
const CALM: TimeDelta = TimeDelta::hours(4);

/// One state of a root stack at rest, as the script made it.
struct Rest {
    stack: StackId,
    incident: usize,
    at: Time,
    status: Status,
    /// Their logical ids.
    blockers: Vec<&'static str>,
    may_continue: bool,
    person_acted: bool,
}

struct Paused {
    stack: StackId,
    from: Time,
    until: Time,
    mutes: bool,
}

struct Scenario {
    world: World,
    luck: Luck,
    start: Time,
    rests: RefCell<Vec<Rest>>,
    /// Events on their way, and when each arrives.
    post: RefCell<Vec<(Time, Trigger)>>,
    incidents: Cell<usize>,
    pauses: RefCell<Vec<Paused>>,
}

impl Scenario {
    fn is_stormy(&self) -> bool {
        self.world.now() < self.start + STORM
    }

    fn is_over(&self) -> bool {
        self.world.now() > self.start + STORM + CALM
    }
}

/// Tells the story of a case that broke a promise.
struct Dump<'a>(&'a Scenario);

impl Drop for Dump<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        let Scenario { world, rests, .. } = self.0;
        let mut lines: Vec<(Time, String)> =
            rests.borrow().iter().map(|rest| (rest.at, format!("{} rests in {}", rest.stack, rest.status))).collect();
        lines.extend(self.0.times(|happening| match happening {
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

/// Gives the number of continues, and of those that followed a fix.
async fn run(seed: u64) -> [usize; 2] {
    let world = world();
    fastrand::seed(seed);
    let busy: Vec<StackId> = (0..fastrand::usize(1..=3)).map(|n| world.root(&format!("app{n}x"))).collect();
    let crowd: Vec<StackId> = (0..if chance(8) { 12 } else { 0 }).map(|n| world.root(&format!("crowd{n}x"))).collect();
    busy.iter().filter(|_| chance(10)).for_each(|id| world.edit(id, |stack| stack.stack.role = None));
    if chance(50) {
        busy.iter()
            .chain(&crowd)
            .filter(|_| chance(75))
            .for_each(|id| world.give_to_team(id, TEAMS[fastrand::usize(..TEAMS.len())]));
    }
    if chance(50) {
        world.policy.borrow_mut().after_fix = Mode::Act;
    }
    let (rests, post, incidents, pauses) = Default::default();
    let scenario = Scenario { start: world.now(), world, luck: Luck::draw(), rests, post, incidents, pauses };
    scenario.world.weather.replace(scenario.luck.calm());
    let _dump = Dump(&scenario);
    tokio::join!(
        biased;
        join_all(busy.iter().map(|id| scenario.operate(id))),
        scenario.break_at_once(&crowd),
        scenario.deliver_events(),
        scenario.deliver_events(),
        scenario.fix(&busy),
        scenario.pause(&busy),
        scenario.sweep(),
    );

    if scenario.luck.habits.lists_less {
        // With its event lost, a rollback that has failed again shows only in the daily check.
        scenario.world.wait(26 * 60, 13 * 60).await;
    }
    let stacks = [busy, crowd].concat();
    let after_a_fix = scenario.check_continues();
    scenario.check_reports();
    scenario.check_limits();
    scenario.check_pauses();
    for id in &stacks {
        scenario.check_told(id);
        scenario.check_pages(id);
        scenario.check_closings(id);
    }
    scenario.check_that_it_goes_quiet(&stacks).await;
    scenario.check_what_stays(&stacks).await;
    [scenario.world.continues(), after_a_fix]
}

/// `SIMULATION_SEEDS=7..8` runs one seed again.
#[test]
fn no_run_of_bad_luck_breaks_a_promise() {
    let seeds = std::env::var("SIMULATION_SEEDS").unwrap_or_else(|_| "0..500".into());
    let [first, end] = [0, 1].map(|nth| seeds.split("..").nth(nth).unwrap().parse::<u64>().unwrap());
    let threads = std::thread::available_parallelism().unwrap().get();
    let has_failed = AtomicBool::new(false);
    let run_seed = |seed| {
        if has_failed.load(Relaxed) {
            return [0, 0];
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runtime.block_on(run(seed))));
        result.unwrap_or_else(|_| {
            has_failed.store(true, Relaxed);
            panic!("seed {seed} failed")
        })
    };
    let add = |sum: [usize; 2], more: [usize; 2]| [sum[0] + more[0], sum[1] + more[1]];
    let [continues, after_a_fix] = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads)
            .map(|nth| scope.spawn(move || (first..end).skip(nth).step_by(threads).map(run_seed).fold([0, 0], add)))
            .collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).fold([0, 0], add)
    });
    println!("{} cases, {continues} continued rollbacks, {after_a_fix} of them after a fix", end - first);
    assert!(end - first < 100 || after_a_fix > 0, "a simulation in which nothing is continued proves nothing");
}
