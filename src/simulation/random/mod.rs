//! The real `reconcile` and sweep against random stack trees and random bad luck. Each seed gives the same run every time.

mod actors;
mod checks;
mod closings;
mod fixes;
mod luck;
mod noise;
mod record;
mod side_stories;

use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeBounds;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use chrono::TimeDelta;
use futures_util::future::join_all;
use luck::{Luck, TEAMS, chance};

use super::script::*;
use super::{Happening, World};
use crate::assess::{Mode, Severity};
use crate::engine::Subject;
use crate::model::{StackId, Status, Time};
use crate::ports::Clock;
use crate::report::{DigestLine, Message};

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
    in_transit: RefCell<Vec<(Time, Subject)>>,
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

/// What a range of seeds did, to show that the checks had something to check.
#[derive(Clone, Copy, Default)]
struct Tally {
    continues: usize,
    continues_after_a_fix: usize,
    messages: usize,
    /// Changes if any message, its address or its time does. A change to the code that should not show leaves it alone.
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
struct Cast {
    /// These fail one update after another.
    busy: Vec<StackId>,
    /// These all break within a few minutes.
    crowd: Vec<StackId>,
    hanging: Vec<StackId>,
    new: Vec<StackId>,
    drifting: Vec<StackId>,
    stack_sets: Vec<&'static str>,
}

impl Cast {
    /// Also draws the teams and the settings.
    fn draw(world: &World) -> Self {
        let stacks = |name: &str, count| (0..count).map(|n| world.root(&format!("{name}{n}x"))).collect::<Vec<_>>();
        let cast = Self {
            busy: stacks("app", fastrand::usize(1..=3)),
            crowd: stacks("crowd", if chance(8) { 12 } else { 0 }),
            hanging: stacks("hang", chance(20).into()),
            new: stacks("new", chance(20).into()),
            drifting: stacks("drift", chance(20).into()),
            stack_sets: if chance(20) { vec!["baseline"] } else { Vec::new() },
        };
        for id in cast.busy.iter().filter(|_| chance(10)) {
            world.edit(id, |stack| stack.stack.role = None);
        }
        if chance(50) {
            for id in cast.all().iter().filter(|_| chance(75)) {
                world.give_to_team(id, TEAMS[fastrand::usize(..TEAMS.len())]);
            }
        }
        let mut policy = world.policy.borrow_mut();
        if chance(50) {
            policy.after_fix = Mode::Act;
        }
        if chance(15) {
            policy.quiet = vec![glob::Pattern::new("*0x").unwrap()];
        }
        cast
    }

    fn all(&self) -> Vec<StackId> {
        [&self.busy[..], &self.crowd, &self.hanging, &self.new, &self.drifting].concat()
    }
}

async fn run(seed: u64) -> Tally {
    let world = world();
    fastrand::seed(seed);
    let cast = Cast::draw(&world);
    let (rests, in_transit, incidents, pauses) = Default::default();
    let scenario = Scenario { start: world.now(), world, luck: Luck::draw(), rests, in_transit, incidents, pauses };
    scenario.world.weather.replace(scenario.luck.calm());
    let everyone = cast.all();
    let _dump = Dump(&scenario);
    let (operations, ..) = tokio::join!(
        biased;
        join_all(cast.stack_sets.iter().map(|name| scenario.fail_stack_set(name))),
        join_all(cast.busy.iter().map(|id| scenario.operate(id))),
        join_all(cast.hanging.iter().map(|id| scenario.hang(id))),
        join_all(cast.new.iter().map(|id| scenario.fail_to_create(id))),
        join_all(cast.drifting.iter().map(|id| scenario.drift(id))),
        scenario.break_at_once(&cast.crowd),
        scenario.deliver_events(),
        scenario.deliver_events(),
        scenario.fix(&cast.busy),
        scenario.pause(&everyone),
        scenario.sweep(),
    );
    if scenario.luck.habits.lists_less {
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
    cast.busy.iter().chain(&cast.crowd).for_each(|id| scenario.check_alerted(id));
    cast.hanging.iter().for_each(|id| scenario.check_hang(id));
    cast.new.iter().for_each(|id| scenario.check_failed_create(id));
    cast.drifting.iter().for_each(|id| scenario.check_drift(id));
    operations.iter().for_each(|id| scenario.check_stack_set(id));
    for id in &everyone {
        scenario.check_pages(id);
        scenario.check_closings(id);
    }
    scenario.check_that_it_goes_quiet(&everyone).await;
    scenario.check_what_stays(&everyone).await;

    let mut hasher = DefaultHasher::new();
    let messages = scenario.times(|happening| match happening {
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
fn no_run_of_bad_luck_breaks_a_promise() {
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
