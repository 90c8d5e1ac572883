//! The one transaction that records this instance's results and claims its due shards.
//!
//! Assignment only says who should try. Catch-up and failover are one rule: a record that is
//! behind, released or held by a dead member is claimed by its shard's owner.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Scene,
    draft::{Change, Draft},
    plan,
    planner::Planner,
    runs,
    timers::Timers,
};
use crate::{
    fire::Millis,
    registry::Write,
    tree::{commit::PART_BYTES, paths::Slot, plan::Plan, record::Run, view::SlotView},
};

#[derive(Debug, Default)]
pub(crate) struct Pass {
    pub(crate) writes: Vec<Write>,
    /// Each with the position of its first write.
    pub(crate) changes: Vec<(Change, usize)>,
    /// The shards that wait for a free place, and since when.
    pub(crate) queued: BTreeMap<Slot, Millis>,
    bytes: usize,
}

impl Pass {
    /// What does not fit is left to the next pass.
    fn is_full(&self) -> bool {
        self.bytes >= PART_BYTES
    }

    fn add(&mut self, draft: Draft<'_>) {
        let (change, writes) = draft.finish();
        self.bytes += writes.iter().map(Write::size).sum::<usize>();
        self.changes.push((change, self.writes.len()));
        self.writes.extend(writes);
    }
}

pub(crate) fn pass(scene: Scene<'_>, timers: &mut Timers) -> Pass {
    let Scene { view, me, .. } = scene;
    let mut pass = Pass::default();
    let mut idle = Vec::new();
    for (&slot, stored) in &view.slots {
        let draft = match (me.runs.get(&slot), &stored.record.run) {
            (Some(local), _) => runs::account(scene, slot, stored, local),
            (None, Some(run)) if run.holder.as_ref() == Some(&me.member) => {
                Some(runs::unclaim(scene, Draft::new(scene, slot, stored), Run::clone(run)))
            }
            (None, _) => {
                idle.push((slot, &**stored));
                None
            }
        };
        if let Some(draft) = draft.filter(|_| !pass.is_full()) {
            pass.add(draft);
        }
    }
    let may_claim = me.merged
        && scene.is_willing()
        && view.config.is_some()
        && !view.is_from_newer_release()
        && !plan::is_changing(view);
    match view.plan().filter(|_| may_claim) {
        Some(plan) => claim(scene, plan, idle, timers, &mut pass),
        None => pass.queued.clone_from(&me.queued),
    }
    clear_news(scene, &mut pass);
    pass
}

/// Writes the records that have news and no other change. That is for their writer, or else for
/// their owner.
fn clear_news(scene: Scene<'_>, pass: &mut Pass) {
    let Scene { view, me, .. } = scene;
    let mut with_news =
        view.slots.iter().filter(|(_, stored)| !stored.record.news.is_empty()).peekable();
    if with_news.peek().is_none() {
        return;
    }
    let changed: BTreeSet<_> = pass.changes.iter().map(|(change, _)| change.slot).collect();
    for (slot, stored) in with_news.filter(|(slot, _)| !changed.contains(slot)) {
        let is_held = stored
            .record
            .holder()
            .is_some_and(|holder| *holder != me.member && view.members.contains_key(holder));
        let is_mine =
            me.told.contains_key(slot) || slot.shard().is_some_and(|item| scene.owns(item));
        if is_mine && !is_held && !pass.is_full() {
            pass.add(Draft::new(scene, *slot, stored));
        }
    }
}

fn claim<'a>(
    scene: Scene<'a>,
    plan: &'a Plan,
    mut idle: Vec<(Slot, &'a SlotView)>,
    timers: &mut Timers,
    pass: &mut Pass,
) {
    let Scene { me, now, .. } = scene;
    let mut planner = Planner::new(scene, plan, timers);
    let running = me.runs.keys().filter(|slot| slot.shard().is_some()).count();
    let cap = me.config.max_concurrent_shards.map_or(usize::MAX, |cap| cap.get() as usize);
    let mut places = cap.saturating_sub(running);
    let waiting_since = |slot| me.queued.get(&slot).copied().unwrap_or(now);
    if !me.queued.is_empty() {
        idle.sort_by_key(|(slot, _)| (waiting_since(*slot), !me.queued.contains_key(slot)));
    }
    let results = pass.changes.len();
    for (slot, stored) in idle {
        if pass.is_full() {
            pass.queued.extend(me.queued.get(&slot).map(|since| (slot, *since)));
            continue;
        }
        let Some(draft) = planner.next(slot, stored, waiting_since(slot)) else { continue };
        if draft.change.starts.is_some() && slot.shard().is_some() {
            if places == 0 {
                pass.queued.insert(slot, waiting_since(slot));
                continue;
            }
            places -= 1;
        }
        pass.add(draft);
    }
    if pass.changes.len() > results {
        pass.writes.extend([scene.plan_guard(), scene.member_guard()]);
    }
}
