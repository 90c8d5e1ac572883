//! When it is safe to make a leader reshard, and to reshard as leader.
//!
//! Around a fire there is a stir, in which some instances have passed the flag and others have not.
//! Raising the flag then would have a moved shard run twice.

use std::collections::BTreeSet;

use super::{Turn, has_java_leader, shards};
use crate::{
    decide::{Chore, Scene, timers::Timers},
    fire::{Millis, to_time},
    registry::{Stat, Write},
    settings::JAVA_STRATEGIES,
    tree::{identity, paths::Spot, plan::Plan},
};

/// A stir takes one part in five before a fire and three after it. The last part is quiet.
const LONGEST_PART: Millis = 1_000;

fn next_fire(scene: Scene<'_>, after: Millis) -> Option<Millis> {
    Some(scene.me.config.schedule.as_ref()?.next_after(to_time(after))?.timestamp_millis())
}

/// When the stir ends, if `time` is in one.
fn stir_until(scene: Scene<'_>, time: Millis) -> Option<Millis> {
    let first = next_fire(scene, time - 3 * LONGEST_PART);
    let near = std::iter::successors(first, |fire| next_fire(scene, *fire))
        .take_while(|fire| *fire <= time + LONGEST_PART);
    let stirs = near.map(|fire| {
        let gap = next_fire(scene, fire).map_or(Millis::MAX, |next| next - fire);
        let part = (gap / 5).min(LONGEST_PART);
        fire - part..fire + 3 * part
    });
    stirs.filter(|stir| stir.contains(&time)).map(|stir| stir.end).max()
}

/// Whether the stir that `time` was in, if any, is over.
fn has_calmed(scene: Scene<'_>, time: Millis, timers: &mut Timers) -> bool {
    stir_until(scene, time).is_none_or(|end| timers.has_come(end))
}

/// A Java leader lists the instances as it fires, and misses any that come or go from then until it
/// has resharded. The shards of one that went would stay unowned.
pub(in crate::decide) fn may_come_or_go(scene: Scene<'_>, timers: &mut Timers) -> bool {
    let view = scene.view;
    if !view.has_java_instances() {
        return true;
    }
    let has_fired =
        |flag: &Stat| next_fire(scene, flag.ctime).is_some_and(|fire| fire <= scene.now);
    let is_resharding = has_java_leader(view)
        && (view.reshard_processing.is_some()
            || view.reshard_necessary.as_deref().is_some_and(has_fired));
    (!is_resharding || Turn::Reshard.is_over(timers)) && has_calmed(scene, scene.now, timers)
}

/// Raises the flag with a join or a leave, in case no leader is there to see it.
pub(in crate::decide) fn announce(scene: Scene<'_>) -> Option<Write> {
    flag(scene).filter(|_| !scene.me.config.static_sharding)
}

fn flag(Scene { tree, view, .. }: Scene<'_>) -> Option<Write> {
    (view.has_java_instances() && view.reshard_necessary.is_none())
        .then(|| tree.create(&Spot::ReshardNecessary, ""))
}

pub(in crate::decide) fn raise_flag(scene: Scene<'_>, timers: &mut Timers) -> Option<Chore> {
    let flag = flag(scene).filter(|_| has_calmed(scene, scene.now, timers))?;
    Some(Chore::write(vec![scene.member_guard(), flag]))
}

/// Beside Java the flag goes up first, and the reshard waits until nothing runs.
pub(in crate::decide) fn may_reshard(scene: Scene<'_>, timers: &mut Timers) -> bool {
    let view = scene.view;
    if !view.has_java_instances() {
        return true;
    }
    let is_idle = shards(view).all(|(_, shard)| {
        shard.running.is_none()
            && shard.record.holder().is_none_or(|holder| !view.members.contains_key(holder))
    });
    view.reshard_necessary.as_ref().is_some_and(|flag| {
        is_idle && Turn::Start.is_over(timers) && has_calmed(scene, flag.ctime, timers)
    })
}

/// Raises the flag for a change that a Java leader missed while it was resharding.
pub(super) fn repair(scene: Scene<'_>, plan: &Plan, timers: &mut Timers) -> Option<Chore> {
    let Scene { view, me, .. } = scene;
    let is_available = |owner: &str| {
        view.instances.contains(owner)
            && view.servers.get(identity::server_of(owner)).is_some_and(|enabled| enabled.value)
    };
    let count = plan.terms.count.min(me.config.sharding_total_count);
    let is_neglected = !view.is_resharding()
        && !me.config.static_sharding
        && view.eligible().next().is_some()
        && ((0..count).any(|item| !view.owner(item).is_some_and(is_available))
            || was_passed_over(scene))
        && Turn::Flag.is_over(timers);
    is_neglected.then(|| raise_flag(scene, timers))?
}

/// Java's own strategies give no instance a second shard while another has none.
fn was_passed_over(Scene { view, me, .. }: Scene<'_>) -> bool {
    let is_even = me.config.strategy.as_deref().is_none_or(|name| JAVA_STRATEGIES.contains(&name));
    let owners: BTreeSet<_> = view.owners.values().map(|owner| &owner.value).collect();
    has_java_leader(view)
        && is_even
        && owners.len() < view.owners.len()
        && view.eligible().any(|instance| !owners.contains(instance))
}
