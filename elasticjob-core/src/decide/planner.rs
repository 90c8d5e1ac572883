//! What comes next for a slot that has no attempt here: a failover, a retry, a fire or a skip.

use super::{
    Scene,
    draft::Draft,
    due::{self, Choice, ON_TIME},
    java, once,
    timers::Timers,
};
use crate::{
    fire::{FireId, Millis, SkipReason, Status},
    job::{RunSource, control::Cause},
    settings::CatchUp,
    tree::{
        paths::Slot,
        plan::Plan,
        record::{Cursor, Run},
        view::SlotView,
    },
};
use std::collections::BTreeMap;

const CRASH_LIMIT: usize = 3;
/// The longest that a rerun waits for the fire itself to be due here.
const RERUN_WAIT: Millis = 60_000;

pub(super) struct Planner<'a, 't> {
    scene: Scene<'a>,
    plan: &'a Plan,
    timers: &'t mut Timers,
    gate: Option<once::Gate<'a>>,
    peers: java::Peers<'a>,
    /// Most shards share a cursor, and cron arithmetic is the dear part of a pass.
    choices: BTreeMap<(Millis, Millis, Millis), Choice>,
}

impl<'a, 't> Planner<'a, 't> {
    pub(super) fn new(scene: Scene<'a>, plan: &'a Plan, timers: &'t mut Timers) -> Self {
        let (gate, peers) = (once::Gate::of(scene), java::Peers::of(scene, plan, timers));
        Self { scene, plan, timers, gate, peers, choices: BTreeMap::new() }
    }

    pub(super) fn next(
        &mut self,
        slot: Slot,
        stored: &'a SlotView,
        as_of: Millis,
    ) -> Option<Draft<'a>> {
        let scene = self.scene;
        if stored.record.holder().is_some_and(|holder| scene.view.members.contains_key(holder)) {
            return None;
        }
        let is_mine = match slot {
            Slot::Shard(item) => match self.peers.intervene(item, stored, self.timers) {
                java::Ruling::Proceed => scene.owns(item),
                java::Ruling::Wait => false,
                java::Ruling::Instead(draft) => return Some(*draft),
            },
            _ => self.gate.as_ref().is_some_and(|gate| gate.is_mine),
        };
        if !is_mine {
            return None;
        }
        match (&stored.record.run, slot) {
            (Some(run), _) => self.resume(slot, stored, run),
            (None, Slot::FireEnd) => once::next_end(scene, self.plan, stored),
            (None, _) => self.begin(slot, stored, as_of),
        }
    }

    /// Carries on with a run that was released, or whose holder is dead.
    fn resume(&mut self, slot: Slot, stored: &'a SlotView, run: &Run) -> Option<Draft<'a>> {
        let Scene { view, me, .. } = self.scene;
        let crashed = run.holder.is_some();
        let mut run = run.clone();
        run.crashes.extend(run.holder.clone());
        let draft = Draft::new(self.scene, slot, stored);
        let (status, reason) = if run.cancelled {
            (Status::Failed, Cause::Operator.to_string())
        } else if crashed && !me.config.failover && slot.shard().is_some() {
            (Status::Interrupted, "its instance died, and failover is off".into())
        } else if run.crashes.len() >= CRASH_LIMIT {
            (
                Status::Failed,
                format!("{CRASH_LIMIT} instances in a row died during it, with no new checkpoint"),
            )
        } else if stored.disabled {
            (Status::Skipped, SkipReason::ShardDisabled.to_string())
        } else if run.trigger.is_some_and(|number| !view.triggers.contains_key(&number)) {
            (Status::Failed, "its trigger was deleted".into())
        } else {
            let source = match run.retry_at {
                Some(time) if !self.timers.has_come(time) => return None,
                Some(_) => RunSource::Retry,
                None if run.attempt == 0 && run.trigger.is_some() => RunSource::Manual,
                None if run.attempt == 0 => RunSource::Scheduled,
                None => RunSource::Failover,
            };
            return Some(draft.claim(run, source));
        };
        Some(draft.close(&run, status, reason))
    }

    /// Takes the slot's next fire: the earlier of the scheduled one and the first in the queue.
    fn begin(&mut self, slot: Slot, stored: &'a SlotView, as_of: Millis) -> Option<Draft<'a>> {
        let (scene, plan) = (self.scene, self.plan);
        let mut cursor = due::cursor(plan, stored, scene.now);
        if slot == Slot::FireStart {
            cursor = once::start_cursor(scene, plan, cursor);
        }
        let floor = self.peers.floor();
        let left_to_java = (cursor.scheduled < floor.time)
            .then(|| {
                due::skip(&plan.timeline, cursor.scheduled, floor.time, SkipReason::BesideJava)
            })
            .flatten();
        cursor.trigger = cursor.advanced_to(floor).trigger;
        let choice = match left_to_java {
            Some(skip) => Choice { skip: Some(skip), fire: None },
            None => self.scheduled(slot, stored, cursor.scheduled, as_of),
        };
        let only_skips = choice.skip.is_some() && choice.fire.is_none();
        let trigger = self.queued_run(slot, stored, cursor).filter(|(run, _)| {
            !only_skips && choice.fire.is_none_or(|fire| run.fire.millis < fire)
        });
        if trigger.is_none() && choice == Choice::default() {
            return None;
        }
        let mut draft = Draft::new(scene, slot, stored);
        draft.change.record.cursor = cursor;
        if let Some((run, source)) = trigger {
            draft.change.record.cursor.trigger = (run.trigger?, run.item);
            return Some(match stored.disabled {
                true => draft.close(&run, Status::Skipped, SkipReason::ShardDisabled),
                false => draft.claim(run, source),
            });
        }
        if let Some(skip) = choice.skip {
            draft.skip(skip);
            if slot == Slot::FireStart && (only_skips || skip.reason == SkipReason::TooOld) {
                draft.extra.extend(once::open(scene, &Run::new(skip.last, 0, None, as_of), true));
            }
        }
        let Some(fire) = choice.fire else { return Some(draft) };
        draft.change.record.cursor.scheduled = fire;
        let is_late = as_of - fire > ON_TIME || was_busy(stored, fire);
        let source = if is_late { RunSource::CatchUp } else { RunSource::Scheduled };
        Some(
            draft.claim(Run::new(FireId::at(fire), slot.shard().unwrap_or(0), None, as_of), source),
        )
    }

    fn scheduled(&mut self, slot: Slot, stored: &SlotView, after: Millis, as_of: Millis) -> Choice {
        let (timeline, config) = (&self.plan.timeline, &self.scene.me.config);
        let limit = self.plan.limit().time;
        let (until, as_of) = match self.gate.as_ref().filter(|_| slot.shard().is_some()) {
            Some(gate) => gate.window(config, after, as_of),
            None => (as_of, as_of),
        };
        let until = until.min(limit);
        let choice = *self.choices.entry((after, until, as_of)).or_insert_with(|| {
            if let Some(next) = timeline.between(after, limit).next() {
                self.timers.has_come(next);
            }
            due::choose(timeline, config, (after, until), as_of)
        });
        let Some(fire) = choice.fire else { return choice };
        let reason = if stored.disabled {
            SkipReason::ShardDisabled
        } else if config.catch_up == CatchUp::None && was_busy(stored, fire) {
            SkipReason::Missed
        } else {
            return choice;
        };
        Choice { skip: due::skip(timeline, after, until, reason), fire: None }
    }

    fn queued_run(
        &self,
        slot: Slot,
        stored: &SlotView,
        cursor: Cursor,
    ) -> Option<(Run, RunSource)> {
        let (scene, plan) = (self.scene, self.plan);
        let (number, item, trigger) = match slot.shard() {
            Some(shard) => due::next_trigger(scene.view, plan, shard, cursor, plan.limit().trigger)
                .filter(|(number, ..)| {
                    self.gate.as_ref().is_none_or(|gate| gate.admits(*number))
                })?,
            None => once::next_start_trigger(scene, plan, cursor)?,
        };
        // On a slow clock, a rerun could otherwise overtake the fire itself.
        let original = trigger.fire.millis.min(plan.limit().time).min(scene.now + RERUN_WAIT);
        let pending = plan.timeline.latest(cursor.scheduled, original);
        if !trigger.fire.is_manual() && pending == Some(trigger.fire.millis) {
            return None;
        }
        let run = Run::new(trigger.fire, item, Some(number), scene.now);
        Some(match trigger.rerun {
            Some(_) => {
                let attempt = plan.attempts_before_rerun(&stored.record);
                (Run { attempt, ..run }, RunSource::Rerun)
            }
            None => (run, RunSource::Manual),
        })
    }
}

fn was_busy(stored: &SlotView, time: Millis) -> bool {
    let last = stored.record.last.as_ref();
    last.is_some_and(|last| last.attempt > 0 && last.ended.timestamp_millis() > time)
}
