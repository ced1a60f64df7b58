//! Plays every part but cfn-medic's: CloudFormation, the people who deploy, EventBridge and Lambda.

use std::time::Duration;

use tokio::time::timeout;

use super::*;
use crate::model::NESTED_STACK;
use crate::services::Readiness;
use crate::simulation::Happening;

/// The faults whose readiness cfn-medic checks with a probe.
const PROBED: [Fault; 3] = [BUSY, UNSTEADY, DENIED];
const PATHS: [&[&str]; 5] = [&[], &[], &["Web"], &["Data"], &["Data", "Queues"]];
/// The logical ids of more nested stacks than AWS's rate limit lets a caller read in one burst.
const WIDE_TREE: [&str; 16] = ["A", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L", "M", "N", "O", "P"];

/// Draws some transient faults. `lasting_percent` is the chance that a lasting fault is added to them.
fn draw_faults(lasting_percent: u8) -> Vec<FaultAtPath<'static>> {
    let mut kinds = vec![EXPIRED, THROTTLED, UNSTABLE];
    fastrand::shuffle(&mut kinds);
    kinds.truncate(fastrand::usize(1..=2));
    if chance(lasting_percent) {
        kinds.push([MISSING, INVALID][fastrand::usize(..2)]);
    }
    let mut placed: Vec<FaultAtPath> =
        kinds.into_iter().map(|fault| (PATHS[fastrand::usize(..PATHS.len())], fault)).collect();
    if chance(30) {
        placed.push((&[], CANCELLED));
    }
    if chance(2) {
        placed.extend(WIDE_TREE.iter().map(|name| (std::slice::from_ref(name), EXPIRED)));
    }
    placed
}

fn draw_blockers() -> Vec<FaultAtPath<'static>> {
    let probed: Vec<Fault> = PROBED.into_iter().filter(|_| chance(15)).collect();
    let others = if probed.is_empty() || chance(50) { draw_faults(12) } else { Vec::new() };
    [in_own_stack(&probed), others].concat()
}

impl Scenario {
    /// Records the state that the stack has come to rest in, and sends its event, which may be late, repeated or lost.
    pub fn come_to_rest(&self, id: &StackId, incident: usize, blockers: &[FaultAtPath<'static>], person_acted: bool) {
        let (at, stack) = (self.world.now(), self.world.stack(id).unwrap());
        let blockers: Vec<&str> = blockers.iter().map(|(_, fault)| fault.0).collect();
        let has_lasting_blocker = blockers.iter().any(|blocker| [MISSING.0, INVALID.0].contains(blocker));
        let may_continue = !has_lasting_blocker && stack.role.is_some() && !person_acted;
        let status = stack.state.status;
        self.states.borrow_mut().push(StateAtRest {
            stack: id.clone(),
            incident,
            at,
            status,
            blockers,
            may_continue,
            person_acted,
        });
        if status.is_swept() {
            self.send_event(&self.world.event(id).unwrap(), [0, 1, 1, 1, 2, 3][fastrand::usize(..6)]);
        }
    }

    /// Each copy arrives at once, or up to an hour late.
    pub fn send_event(&self, event: &Subject, copies: usize) {
        for _ in 0..copies {
            let delay = if chance(75) { 0 } else { fastrand::i64(0..3_600_000) };
            self.in_transit.borrow_mut().push((self.world.now() + TimeDelta::milliseconds(delay), event.clone()));
        }
    }

    pub fn new_incident(&self) -> usize {
        self.incidents.replace(self.incidents.get() + 1)
    }

    fn begin_incident(&self, id: &StackId) -> usize {
        self.world.fail_update(id, &draw_faults(100));
        self.new_incident()
    }

    /// Fails one update after another on a stack, with a successful deployment between some of them.
    pub async fn fail_updates(&self, id: &StackId) {
        while self.is_chaos_phase() {
            let incident = self.begin_incident(id);
            if !self.roll_back(id, incident).await {
                return;
            }
            advance_seconds(fastrand::u64(10..1_200)).await;
            if chance(50) && self.is_chaos_phase() {
                self.world.deploy(id);
                self.come_to_rest(id, incident, &[], false);
            }
            advance_seconds(fastrand::u64(10..3_000)).await;
        }
    }

    /// Ends the rollback, and does so again each time that it is continued. Returns true once it succeeds, and false if
    /// the stack is left broken or is deleted.
    async fn roll_back(&self, id: &StackId, incident: usize) -> bool {
        let world = &self.world;
        let mut person_acted = false;
        loop {
            advance_seconds(fastrand::u64(1..300)).await;
            let blockers = if chance(25) { Vec::new() } else { draw_blockers() };
            world.end_rollback(id, &blockers);
            if chance(30) {
                self.reword_nested_failures(id);
            }
            self.come_to_rest(id, incident, &blockers, person_acted);
            if blockers.is_empty() {
                return true;
            }
            let failed = world.now();
            let person_steps_in_at =
                failed + TimeDelta::seconds(if chance(35) { fastrand::i64(0..1_200) } else { 86_400 });
            while world.status(id) == Some(Status::UpdateRollbackFailed) {
                if self.is_over() {
                    return false;
                } else if world.now() > person_steps_in_at && self.is_chaos_phase() && chance(15) {
                    world.delete(id);
                    self.come_to_rest(id, incident, &[], true);
                    return false;
                } else if world.now() > person_steps_in_at && self.is_chaos_phase() {
                    world.person_continues(id);
                    person_acted = true;
                }
                advance_seconds(if self.is_chaos_phase() { 40 } else { 240 }).await;
            }
            let overtook =
                |(_, happening): &(Time, Happening)| matches!(happening, Happening::Overtaken(stack) if stack == id);
            person_acted |= world.happenings.borrow().iter().rev().take_while(|(at, _)| *at >= failed).any(overtook);
        }
    }

    /// Gives the latest failures of nested stacks a reason that looks transient. A parent's event can have such a
    /// reason whatever failed inside the nested stack.
    fn reword_nested_failures(&self, id: &StackId) {
        self.world.edit(id, |root| {
            let just_now = root.events.iter_mut().rev().take_while(|event| event.time == self.world.now());
            for event in just_now.filter(|event| event.stack_status.is_none() && event.resource_type == NESTED_STACK) {
                event.reason = Some(EXPIRED.2.into());
            }
        });
    }

    /// Breaks all of these stacks within a few minutes, each in a way that needs a person.
    pub async fn break_at_once(&self, storm: &[StackId]) {
        advance_seconds(fastrand::u64(..4_000)).await;
        for id in storm {
            let incident = self.begin_incident(id);
            self.world.end_rollback(id, &in_own_stack(&[MISSING]));
            self.come_to_rest(id, incident, &in_own_stack(&[MISSING]), false);
            advance_seconds(fastrand::u64(..20)).await;
        }
    }

    /// Runs one invocation, and returns true if it succeeded. In harsh conditions, it can be killed between any two
    /// calls.
    async fn invoke<T>(&self, work: impl Future<Output = anyhow::Result<T>>) -> bool {
        let is_killed = self.conditions.is_harsh && self.is_chaos_phase() && chance(15);
        let lifetime = Duration::from_millis(if is_killed { fastrand::u64(..800) } else { 90_000 });
        let before = self.world.happenings.borrow().len();
        let Ok(result) = timeout(lifetime, work).await else { return false };
        if let Err(error) = &result {
            self.check_that_something_failed(before, error);
        }
        result.is_ok()
    }

    /// Delivers each event when it is due. An event whose invocation fails may be delivered again, as Lambda would do.
    pub async fn deliver_events(&self) {
        while !self.is_over() {
            let arrived: Vec<_> =
                self.in_transit.borrow_mut().extract_if(.., |(due, _)| *due <= self.world.now()).collect();
            let deliver = async |(_, event): &(Time, Subject)| {
                // A sweep cannot recover a lost event about drift or a StackSet, so an operator always redrives such an
                // event.
                let is_redriven = !matches!(event, Subject::Stack(_));
                if !self.invoke(Box::pin(self.world.invoke(event))).await && (is_redriven || chance(60)) {
                    self.in_transit.borrow_mut().push((self.world.now() + TimeDelta::minutes(1), event.clone()));
                }
            };
            join_all(arrived.iter().map(deliver)).await;
            advance_seconds(if self.is_chaos_phase() { 40 } else { 600 }).await;
        }
    }

    /// Changes what the probes answer: resources settle or stop being stable, and people grant or revoke permissions.
    /// In the calm phase, every probe answers that its resource is ready.
    pub async fn vary_readiness(&self, stacks: &[StackId]) {
        use Readiness::{CannotTell, Down, NotYet, Ready};
        let answer_all = |draw: fn(Fault) -> Readiness| {
            for (id, fault) in stacks.iter().flat_map(|id| PROBED.map(|fault| (id, fault))) {
                self.world.set_readiness(id, fault, draw(fault));
            }
        };
        while self.is_chaos_phase() {
            answer_all(|fault| match fastrand::u8(..10) {
                0 if fault.0 == UNSTEADY.0 => Down,
                0..5 => NotYet,
                5..7 => CannotTell,
                _ => Ready,
            });
            advance_seconds(fastrand::u64(60..4_500)).await;
        }
        answer_all(|_| Ready);
    }

    /// Plays an operator who pauses one stack at a time, and sometimes lifts the pause early.
    pub async fn pause(&self, stacks: &[StackId]) {
        while chance(40) {
            advance_seconds(fastrand::u64(..2_400)).await;
            if !self.is_chaos_phase() {
                return;
            }
            let (stack, from, mutes) = (stacks[fastrand::usize(..stacks.len())].clone(), self.world.now(), chance(40));
            let until = from + TimeDelta::minutes(if chance(80) { fastrand::i64(1..40) } else { 10_000 });
            self.world.set_pauses(&[(stack.name(), until, mutes)]);
            advance_seconds(fastrand::u64(..3_600)).await;
            self.world.set_pauses(&[]);
            self.pauses.borrow_mut().push(PausePeriod { stack, from, until: until.min(self.world.now()), mutes });
        }
    }

    /// Runs the sweeps. Before each, it may change how AWS misbehaves, so an outage can last for several sweeps.
    pub async fn sweep(&self) {
        while !self.is_over() {
            if !self.is_chaos_phase() {
                self.world.misbehaviour.replace(self.conditions.baseline());
            } else if chance(50) {
                self.world.misbehaviour.replace(self.conditions.draw_chaos());
            }
            join_all((0..if chance(10) { 2 } else { 1 }).map(|_| self.invoke(self.world.sweep()))).await;
            advance_seconds(fastrand::u64(120..600)).await;
        }
    }
}
