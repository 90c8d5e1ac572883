//! The queue of manual fires: adding to it, and sweeping it.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use super::{
    Chore, Note, Scene,
    timers::{Timers, Wait},
};
use crate::{
    fire::{FireId, Millis},
    registry::Write,
    tree::{
        paths::{Dir, JobTree, Spot},
        payload::{QueueHead, Relayed, Trigger},
        view::{View, version_of},
    },
};

/// The most triggers that a job holds, waiting or recently finished.
pub(crate) const MAX_TRIGGERS: usize = 1000;
/// The latest triggers stay with their outcomes, for whoever asks later or reruns one.
const KEPT: usize = 10;
const SWEEP_INTERVAL: Duration = Duration::from_secs(15);
/// Java creates the nodes of one trigger one by one, within this time.
const RELAY_SPREAD: Millis = 10_000;
/// Java's shards report no outcomes, so beside Java a trigger is swept by age.
const JAVA_AGE: Millis = 600_000;

/// The next place in the queue, and the manual fire that would take it.
pub(crate) fn next_fire(view: &View, now: Millis) -> (u64, FireId) {
    let number = view.last_trigger().saturating_add(1);
    (number, FireId { millis: now, trigger: Some(number) })
}

pub(crate) fn enqueue(
    tree: &JobTree,
    view: &View,
    number: u64,
    trigger: &Trigger,
    relayed: Option<Relayed>,
) -> Vec<Write> {
    let earlier = view.queue_head.as_ref().and_then(|head| head.value.relayed);
    let head = QueueHead { last: number, relayed: relayed.or(earlier) };
    vec![
        tree.store(&Spot::Dir(Dir::Triggers), &head, version_of(view.queue_head.as_deref())),
        tree.store(&Spot::child(Dir::Triggers, number), trigger, None),
        tree.create(&Spot::Results(number), ""),
    ]
}

pub(crate) fn manual(fire: FireId, parameter: Option<Arc<str>>) -> Trigger {
    Trigger { fire, parameter, rerun: None, items: BTreeSet::new() }
}

/// Turns Java's trigger, one node for each instance, into one queued fire.
pub(super) fn relay(scene: Scene<'_>, _: &mut Timers) -> Option<Chore> {
    let Scene { tree, view, me, now } = scene;
    let node = view.java_triggers.get(&*me.instance)?;
    let parent_czxid = view.java_trigger_parent.as_ref()?.czxid;
    // The node may have been replaced by a later call's since it was read, and then this fire
    // stands for both.
    let mut writes = vec![tree.delete(&Spot::child(Dir::JavaTriggers, &me.instance))];
    let same_call = view.queue_head.as_ref().and_then(|head| head.value.relayed).filter(|last| {
        last.parent_czxid == parent_czxid
            && me.relayed != Some(last.number)
            && node.ctime - last.at < RELAY_SPREAD
    });
    let note = if let Some(last) = same_call {
        Note::Relayed(last.number)
    } else if view.plan()?.is_paused() {
        Note::Problem("a trigger was refused, since the job is paused: resume it first")
    } else if view.triggers.len() >= MAX_TRIGGERS {
        Note::Problem("a trigger was refused, since the job's queue is full")
    } else {
        let (number, fire) = next_fire(view, now);
        let relayed = Relayed { number, parent_czxid, at: node.ctime };
        writes.extend(enqueue(tree, view, number, &manual(fire, None), Some(relayed)));
        Note::Relayed(number)
    };
    Some(Chore::Write(writes, note))
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sweepable {
    pub(crate) number: u64,
    /// It is finished once it has this many outcomes.
    pub(crate) outcomes: usize,
}

pub(super) fn sweep(scene: Scene<'_>, timers: &mut Timers) -> Option<Chore> {
    let Scene { view, now, .. } = scene;
    let plan = view.plan()?;
    let surplus = view.triggers.len().checked_sub(KEPT).filter(|surplus| *surplus > 0)?;
    if !scene.is_in_charge() || !timers.has_lasted(Wait::Sweep, SWEEP_INTERVAL) {
        return None;
    }
    let open: BTreeSet<_> =
        view.open_fires.values().filter_map(|open| open.value.trigger).collect();
    let old = view.triggers.iter().take(surplus).filter(|(number, _)| !open.contains(number));
    let sweepable = old.map(|(&number, trigger)| {
        let is_over = number <= plan.after.trigger.max(plan.java_until.trigger)
            || plan.beside_java && now - trigger.stat.ctime > JAVA_AGE;
        Sweepable {
            number,
            outcomes: if is_over { 0 } else { trigger.value.size(plan.terms.count) },
        }
    });
    Some(Chore::Sweep(sweepable.collect()))
}
