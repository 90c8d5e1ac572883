//! Java's failover queue, and the marks that go with it.

use super::{Turn, shards};
use crate::{
    decide::{
        Chore, Scene,
        draft::{Change, Draft},
        timers::Timers,
    },
    fire::FireId,
    job::RunSource,
    registry::Write,
    tree::{
        identity,
        paths::{Dir, Mark, Slot, Spot},
        plan::Plan,
        record::Run,
        view::{SlotView, View},
    },
};

fn queued(item: u32) -> Spot {
    Spot::child(Dir::JavaFailovers, item)
}

pub(super) fn chore(scene: Scene<'_>, plan: &Plan, timers: &mut Timers) -> Option<Chore> {
    let Scene { tree, view, me, .. } = scene;
    let count = plan.terms.count.max(me.config.sharding_total_count);
    let is_void = |item: &&u32| !me.config.failover || **item >= count;
    if let Some(item) = view.java_failovers.keys().find(is_void) {
        return Some(Chore::write(vec![tree.delete(&queued(*item))]));
    }
    // All of them in one round, or each would wait out a turn of its own.
    let orphans = shards(view).filter_map(|(item, shard)| queue_orphan(scene, item, shard, timers));
    orphans.reduce(|first, _| first).map(Chore::write)
}

/// The dead instance that Java's nodes show as running a shard.
fn orphaned_by<'a>(view: &View, shard: &'a SlotView) -> Option<&'a str> {
    let named = match &shard.running {
        // Java 3.0.1 names no one, and its node is ephemeral.
        Some(running) => Some(running.value.as_str()).filter(|name| !name.is_empty()),
        None => shard.java_failovering.as_deref(),
    };
    named
        .filter(|instance| !view.instances.contains(instance) && view.member_of(instance).is_none())
}

/// Moves a dead instance's run to the queue. A `running` node left behind would block resharding.
fn queue_orphan(
    scene: Scene<'_>,
    item: u32,
    shard: &SlotView,
    timers: &mut Timers,
) -> Option<Vec<Write>> {
    let Scene { tree, view, me, .. } = scene;
    let is_queued = view.java_failovers.contains_key(&item);
    let dead = orphaned_by(view, shard)?;
    if view.has_java_instances() {
        Turn::Queue(item).is_over(timers).then_some(())?;
    } else if shard.record.holder().map(identity::instance_of) == Some(dead) && !is_queued {
        // The ledger's own failover keeps the checkpoint.
        return None;
    }
    // Marks are deleted and created anew, so only the record tells that one is not another's by now.
    let ledger = Spot::Ledger(Slot::Shard(item));
    let mut writes = vec![scene.member_guard()];
    writes.push(match shard.stat {
        Some(stat) => tree.check(&ledger, Some(stat.version)),
        None => tree.store(&ledger, &shard.record, None),
    });
    writes.extend(shard.running.as_ref().map(|_| tree.delete(&Spot::Mark(item, Mark::Running))));
    if shard.java_failovering.as_deref() == Some(dead) {
        writes.push(tree.delete(&Spot::Mark(item, Mark::JavaFailovering)));
    }
    if me.config.failover && !is_queued && shard.java_failover.is_none() {
        let began = shard.running.as_ref().map(|mark| mark.stat.ctime.to_string());
        writes.push(tree.create(&queued(item), began.unwrap_or_default()));
    }
    Some(writes)
}

/// Offers a run that is given up to Java too, since the shard may move there.
pub(in crate::decide) fn queue_released(scene: Scene<'_>, slot: Slot) -> Option<Write> {
    let Scene { tree, view, me, .. } = scene;
    let item = slot.shard().filter(|item| !view.java_failovers.contains_key(item))?;
    let shard = view.slots.get(&slot)?;
    // Java takes the marks away when it fails over the run of an instance that was only cut off.
    let marks = [shard.running.as_ref().map(|mark| &mark.value), shard.java_failovering.as_ref()];
    let is_taken =
        me.config.monitor_execution && !marks.into_iter().flatten().any(|id| **id == *me.instance);
    (view.has_java_instances() && me.config.failover && !is_taken)
        .then(|| tree.create(&queued(item), ""))
}

/// Claims a shard from the queue.
pub(super) fn take<'a>(scene: Scene<'a>, plan: &Plan, item: u32, shard: &'a SlotView) -> Draft<'a> {
    let Scene { tree, view, me, now } = scene;
    let mut draft = Draft::new(scene, Slot::Shard(item), shard);
    // Java holds the latch by a child node, so this fails while Java is taking an item.
    let latch = [tree.delete(&Spot::JavaFailoverLatch), tree.create(&Spot::JavaFailoverLatch, "")];
    draft.extra.extend(latch.into_iter().skip(usize::from(!view.java_failover_latch)));
    draft.extra.push(tree.delete(&queued(item)));
    if view.has_java_instances() {
        draft.extra.extend([
            tree.create_ephemeral(&Spot::Mark(item, Mark::JavaFailover), &*me.instance),
            tree.create(&Spot::Mark(item, Mark::JavaFailovering), &*me.instance),
        ]);
    }
    let run = shard.record.run.as_deref().cloned().unwrap_or_else(|| {
        // Java does not say which fire it was, only when it began or was found dead.
        let entry = &view.java_failovers[&item];
        let began = entry.value.parse().unwrap_or(entry.stat.ctime).clamp(0, now);
        let fire = plan.timeline.latest(0, began).unwrap_or(began - began % 1000);
        let cursor = &mut draft.change.record.cursor;
        cursor.scheduled = cursor.scheduled.max(fire);
        Run { attempt: 1, ..Run::new(FireId::at(fire), item, None, now) }
    });
    draft.claim(run, RunSource::Failover)
}

/// Whether Java would wait forever on a `running` node that outlived this instance. It never clears
/// that of a failover, and 3.0.1 clears none.
pub(in crate::decide) fn needs_ephemeral_running(view: &View, item: u32) -> bool {
    view.java_failovers.contains_key(&item) && view.has_java_instances()
        || view.nameless_runner.as_ref().is_some_and(|runner| view.instances.contains(runner))
}

/// Deletes the failover marks of a record's last holder.
pub(in crate::decide) fn clear_marks(
    scene: Scene<'_>,
    item: u32,
    before: &SlotView,
    change: &Change,
) -> Vec<Write> {
    let holder = before.record.holder().map(identity::instance_of);
    [(Mark::JavaFailover, &before.java_failover), (Mark::JavaFailovering, &before.java_failovering)]
        .into_iter()
        .filter(|(_, named)| {
            named.is_some() && (change.starts.is_some() || named.as_deref() == holder)
        })
        .map(|(mark, _)| scene.tree.delete(&Spot::Mark(item, mark)))
        .collect()
}
