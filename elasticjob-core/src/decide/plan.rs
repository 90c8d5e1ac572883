//! Bringing the plan in line with `/config`: seal, cut, wait for the shards, switch.
//!
//! Each step is one write at the plan's version, so anyone may take the next.

use std::{sync::Arc, time::Duration};

use super::{
    Chore, Note, Scene, due, java,
    timers::{Timers, Wait},
};
use crate::{
    fire::Millis,
    registry::Write,
    schedule::Zone,
    tree::{
        configured::Configured,
        paths::{JobTree, Slot, Spot},
        plan::{Cut, Plan, Recount, Terms},
        timeline::{Epoch, Pause, Timeline, Timing},
        view::{View, version_of},
    },
};

/// How long the others leave a change to the leader, which may be frozen.
const LEADERS_TURN: Duration = Duration::from_secs(1);

/// A new plan, which counts from the creation of its node, or from `since`.
pub(crate) fn first(
    tree: &JobTree,
    config: &Configured,
    host_zone: Zone,
    replacing: Option<(i32, Cut)>,
) -> Write {
    let after = replacing.map(|(_, after)| after).unwrap_or_default();
    let timeline = Timeline::new(Epoch::new(after.time, config.timing.clone(), host_zone));
    let plan = Plan { after, ..Plan::new(Arc::clone(&config.terms), timeline) };
    tree.store(&Spot::Plan, &plan, replacing.map(|(version, _)| version))
}

/// What the plan should say. While `/config` is malformed, that is what it last took in.
struct Wanted<'a> {
    terms: &'a Arc<Terms>,
    /// Its pause is replaced by `pause`.
    schedule: &'a Timing,
    pause: Option<Pause>,
    /// When the timing was set, on the registry's clock.
    since: Millis,
}

impl Wanted<'_> {
    fn has_timing(&self, timing: &Timing) -> bool {
        self.schedule.has_schedule_of(timing) && self.pause == timing.pause
    }
}

fn wanted<'a>(view: &'a View, plan: &'a Plan) -> Option<Wanted<'a>> {
    let current = &plan.timeline.current()?.timing;
    let by_operator = |timing: &Timing| timing.pause.filter(|pause| *pause == Pause::Operator);
    let (terms, schedule) = match view.configured() {
        Some(config) => (&config.terms, &config.timing),
        None => (plan.next.as_ref().unwrap_or(&plan.terms), current),
    };
    let mut pause = by_operator(schedule);
    let is_edited = !schedule.has_schedule_of(current) || pause != by_operator(current);
    let edited = view.config.as_ref().filter(|_| is_edited);
    let changes = |enabled| {
        let servers = view.servers.values().filter(move |server| server.value == enabled);
        servers.map(|server| server.stat.mtime)
    };
    let (first_enabled, last_disabled) = (changes(true).min(), changes(false).max());
    if first_enabled.is_none() && last_disabled.is_some() {
        pause.get_or_insert(Pause::AllServersDisabled);
    }
    let since = edited.map(|config| config.stat.mtime).or(first_enabled).or(last_disabled);
    Some(Wanted { terms, schedule, pause, since: since.unwrap_or(0) })
}

/// Whether the plan is sealed, or must be. Nothing may be claimed meanwhile.
pub(crate) fn is_changing(view: &View) -> bool {
    let Some(plan) = view.plan() else { return true };
    plan.sealed
        || wanted(view, plan).is_some_and(|wanted| {
            plan.timeline.current().is_some_and(|epoch| !wanted.has_timing(&epoch.timing))
                || wanted.terms != plan.next.as_ref().unwrap_or(&plan.terms)
        })
}

/// Whether this instance takes the next step.
pub(super) fn is_steward(scene: Scene<'_>, timers: &mut Timers) -> bool {
    if !is_changing(scene.view) {
        return scene.is_in_charge() && scene.view.plan().is_some_and(|plan| plan.next.is_some());
    }
    scene.is_in_charge() || !scene.me.merged || timers.has_lasted(Wait::PlanChange, LEADERS_TURN)
}

pub(super) fn chore(scene: Scene<'_>, timers: &mut Timers) -> Option<Chore> {
    let Scene { tree, view, me, now } = scene;
    if !is_steward(scene, timers) {
        return None;
    }
    let Some(write) = step(tree, view, me.host_zone, now) else {
        // Without a plan to fall back on, a malformed `/config` is replaced by the last good one.
        if view.plan().is_some() {
            return None;
        }
        return Some(match &me.stored {
            Some(config) => Chore::write(vec![
                scene.member_guard(),
                first(tree, config, me.host_zone, replacing(view, now)),
            ]),
            None => Chore::Refuse("its /config node is malformed: mend or delete it".to_owned()),
        });
    };
    let note = match view.plan {
        Some(_) if view.plan().is_none() => {
            Note::Problem("the job's plan was damaged, and starts anew")
        }
        _ => Note::None,
    };
    Some(Chore::Write(write, note))
}

fn replacing(view: &View, now: Millis) -> Option<(i32, Cut)> {
    version_of(view.plan.as_ref())
        .map(|version| (version, Cut { time: now, trigger: view.last_trigger() }))
}

/// The next step, if there is one and the view holds the records that it needs.
pub(crate) fn step(
    tree: &JobTree,
    view: &View,
    host_zone: Zone,
    now: Millis,
) -> Option<Vec<Write>> {
    let config_guard = tree.check(&Spot::Config, version_of(view.config.as_ref()));
    let Some(plan) = view.plan() else {
        let first = first(tree, view.configured()?, host_zone, replacing(view, now));
        return Some(vec![config_guard, first]);
    };
    let next = if plan.sealed {
        cut(view, plan, now)?
    } else if is_changing(view) {
        Plan { sealed: true, ..plan.clone() }
    } else {
        switch(view, plan, now)?
    };
    Some(vec![config_guard, tree.store(&Spot::Plan, &next, version_of(view.plan.as_ref()))])
}

pub(crate) fn all_slots(plan: &Plan) -> impl Iterator<Item = Slot> + use<> {
    (0..plan.terms.count).map(Slot::Shard).chain([Slot::FireStart, Slot::FireEnd])
}

fn has_all_records(view: &View, plan: &Plan) -> bool {
    all_slots(plan).all(|slot| view.slots.contains_key(&slot))
}

/// The records were read after the seal, so they hold every claim that will ever pass it.
fn cut(view: &View, plan: &Plan, now: Millis) -> Option<Plan> {
    let wanted = wanted(view, plan).filter(|_| has_all_records(view, plan))?;
    let position = |slot| due::cursor(plan, &view.slots[&slot], now).position();
    let cut = all_slots(plan).map(position).fold(plan.after, Cut::max);
    let mut next = Plan { sealed: false, ..plan.clone() };
    let current = plan.timeline.current()?;
    if !wanted.has_timing(&current.timing) {
        let after = wanted.since.max(cut.time).max(current.after);
        let slowest = (0..plan.terms.count).map(|item| position(Slot::Shard(item)).time).min();
        let timing = Timing { pause: wanted.pause, ..wanted.schedule.clone() };
        next.timeline.push(after, timing, slowest.unwrap_or(0));
    }
    next.next = (*wanted.terms != plan.terms).then(|| Arc::clone(wanted.terms));
    next.cut = (next.next.is_some() || next.is_paused()).then_some(cut);
    Some(next)
}

fn switch(view: &View, plan: &Plan, now: Millis) -> Option<Plan> {
    let (terms, cut) = (plan.next.clone()?, plan.cut?);
    let is_settled =
        |item| java::keeps_no_record(view, item) || due::has_reached(view, plan, item, cut, now);
    if !has_all_records(view, plan)
        || !view.open_fires.is_empty()
        || super::once::is_starting(view)
        || !(0..plan.terms.count).all(is_settled)
    {
        return None;
    }
    let mut next = Plan { next: None, cut: plan.is_paused().then_some(cut), ..plan.clone() };
    let attempts = view.slots.values().map(|slot| slot.record.top_attempt);
    next.top_attempt = attempts.fold(plan.top_attempt, u32::max);
    if terms.count != plan.terms.count {
        let shards = view.slots.iter().filter(|(slot, _)| slot.shard().is_some());
        let successes = shards.map(|(_, shard)| plan.last_success(&shard.record));
        let latest = successes.clone().max().flatten();
        let after = latest.max(plan.recount.map(|earlier| earlier.after)).unwrap_or(0);
        next.recount = Some(Recount { after, common_success: successes.min().flatten() });
    }
    next.switch(terms, cut);
    Some(next)
}
