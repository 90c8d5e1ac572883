//! Election, and the leader's duties: assigning shards and clearing litter.

use std::time::Duration;

use super::{
    Chore, Scene, java,
    me::ShardingInput,
    timers::{Timers, Wait},
};
use crate::{
    fire::Millis,
    registry::Write,
    strategy::{ShardingRequest, Strategy, StrategyError},
    tree::{
        identity,
        paths::{Dir, Mark, Spot},
        view::version_of,
    },
};

/// Candidates after the first wait this long, and a little more each, so that one write suffices.
const FIRST_CANDIDATES_TURN: Duration = Duration::from_millis(500);
const LATER_CANDIDATES_TURN: Duration = Duration::from_millis(50);
const ABSENT_LEADER: Duration = Duration::from_secs(5);
/// Java creates its server node a moment before its instance node.
const LITTER_AGE: Millis = 5_000;
const LITTER_PER_PASS: usize = 500;

/// Creating the node is the election. Java does the same under a latch, which it needs only
/// because its check and its write are two steps.
pub(super) fn elect(scene: Scene<'_>, timers: &mut Timers) -> Option<Chore> {
    let Scene { tree, view, me, .. } = scene;
    if !scene.is_willing() || !scene.is_leader() && is_processing_here(scene) {
        let writes = resignation(scene);
        return (!writes.is_empty()).then(|| Chore::write(writes));
    }
    if let Some(leader) = &view.leader {
        let is_absent = !view.instances.contains(&leader.value)
            && timers.has_lasted(Wait::AbsentLeader, ABSENT_LEADER);
        return is_absent.then(|| Chore::write(vec![tree.delete(&Spot::Leader)]));
    }
    let candidates = view.eligible().filter(|instance| !identity::is_java(instance));
    let rank = candidates.take_while(|instance| ***instance != *me.instance).count() as u32;
    let turn = FIRST_CANDIDATES_TURN + LATER_CANDIDATES_TURN * rank;
    (rank == 0 || timers.has_lasted(Wait::NoLeader, turn)).then(|| {
        Chore::write(vec![
            scene.member_guard(),
            tree.create_ephemeral(&Spot::Leader, &*me.instance),
        ])
    })
}

fn is_processing_here(scene: Scene<'_>) -> bool {
    scene
        .view
        .reshard_processing
        .as_ref()
        .is_some_and(|flag| flag.ephemeral_owner == scene.me.session)
}

pub(super) fn resignation(scene: Scene<'_>) -> Vec<Write> {
    let held =
        [(Spot::Leader, scene.is_leader()), (Spot::ReshardProcessing, is_processing_here(scene))];
    held.iter().filter(|(_, held)| *held).map(|(spot, _)| scene.tree.delete(spot)).collect()
}

/// A new assignment. It takes one transaction unless it is very large or Java is watching.
#[derive(Debug)]
pub(crate) struct Reshard {
    pub(crate) input: ShardingInput,
    /// Why the configured strategy was replaced by the default one.
    pub(crate) problem: Option<StrategyError>,
    /// For each transaction.
    pub(crate) guards: Vec<Write>,
    /// Raises the flags. Empty if nothing changes.
    pub(crate) opening: Vec<Write>,
    /// Whether the opening must be committed before the rest.
    pub(crate) in_two_steps: bool,
    /// The paths of shards beyond the count, to delete with all below them.
    pub(crate) surplus: Vec<String>,
    /// Writes the owners and lowers the flags.
    pub(crate) closing: Vec<Write>,
}

pub(super) fn reshard(scene: Scene<'_>, timers: &mut Timers) -> Option<Chore> {
    let Scene { tree, view, me, .. } = scene;
    let is_anothers_turn = view.reshard_processing.is_some() && !is_processing_here(scene);
    if !scene.is_leader() || !scene.is_willing() || is_anothers_turn {
        return None;
    }
    let count = view.plan()?.terms.count;
    let instances: Vec<_> = view.eligible().cloned().collect();
    let input = ShardingInput { instances, count, strategy: me.config.strategy.clone() };
    if me.sharded_for.as_ref() == Some(&input) && !view.is_resharding() {
        return None;
    }
    let (owners, problem) = assign(scene, &input);
    let surplus: Vec<_> = (view.shard_nodes.range(count..))
        .map(|item| tree.path(&Spot::child(Dir::Sharding, item)))
        .collect();
    let moves = |(item, owner): &(u32, &str)| view.owner(*item) != Some(owner);
    let changes =
        !surplus.is_empty() || (0..).zip(owners.iter().copied()).any(|shard| moves(&shard));
    let (mut opening, mut closing) = (Vec::new(), Vec::new());
    let in_two_steps = view.has_java_instances();
    if changes || view.is_resharding() {
        if !java::may_reshard(scene, timers) {
            return java::raise_flag(scene, timers);
        }
        if view.reshard_necessary.is_none() {
            opening.push(tree.create(&Spot::ReshardNecessary, ""));
        }
        if view.reshard_processing.is_none() {
            opening.push(tree.create_ephemeral(&Spot::ReshardProcessing, ""));
        }
        for (item, owner) in (0..).zip(owners).filter(moves) {
            let spot = Spot::Mark(item, Mark::Owner);
            if !view.shard_nodes.contains(&item) {
                closing.push(tree.create(&Spot::child(Dir::Sharding, item), ""));
            }
            let mut version = version_of(view.owners.get(&item));
            // Java reads owners from a cache, which lags less after a deletion than after a write.
            if in_two_steps && version.take().is_some() {
                opening.push(tree.delete(&spot));
            }
            closing.push(tree.put(&spot, owner, version));
        }
        closing.extend(
            [Spot::ReshardNecessary, Spot::ReshardProcessing].map(|flag| tree.delete(&flag)),
        );
    }
    let guards = vec![scene.member_guard(), scene.plan_guard(), tree.check(&Spot::Leader, None)];
    let input = input.clone();
    Some(Chore::Reshard(Reshard {
        input,
        problem,
        guards,
        opening,
        in_two_steps,
        surplus,
        closing,
    }))
}

/// The owner of each shard. A strategy that fails must not stop the job.
fn assign<'a>(scene: Scene<'a>, input: &'a ShardingInput) -> (Vec<&'a str>, Option<StrategyError>) {
    let Scene { tree, view, me, .. } = scene;
    let request =
        ShardingRequest { job: tree.name(), instances: &input.instances, total: input.count };
    let by = |name| Strategy::find(name)?.owners(&request);
    let (positions, problem) = match by(input.strategy.as_deref()) {
        Ok(positions) => (positions, None),
        Err(problem) => (by(None).unwrap_or_default(), Some(problem)),
    };
    // A static job moves only the shards that would otherwise not run.
    let is_static = me.config.static_sharding && view.shard_nodes.len() == input.count as usize;
    let kept = |item| view.owner(item).filter(|owner| is_static && view.is_eligible(owner));
    let owners = (0..).zip(positions).map(|(item, at)| kept(item).unwrap_or(&input.instances[at]));
    (owners.collect(), problem)
}

/// Deletes what dead instances left. An operator's `DISABLED` stays.
pub(super) fn prune(scene: Scene<'_>, timers: &mut Timers) -> Option<Chore> {
    let Scene { tree, view, .. } = scene;
    if !scene.is_leader() {
        return None;
    }
    let mut writes = Vec::new();
    let may_go = !java::needs_servers(scene, timers);
    for (address, server) in &view.servers {
        let (spot, version) = (Spot::child(Dir::Servers, address), Some(server.stat.version));
        let is_marked = view.self_disabled.contains(address);
        let is_litter = may_go
            && (server.value || is_marked)
            && !view.instances.any_starts_with(&format!("{address}@"))
            && timers.has_come(server.stat.mtime + LITTER_AGE);
        if is_litter {
            writes.push(Write::Delete { path: tree.path(&spot), version });
        }
        if is_marked && (is_litter || server.value) {
            writes.extend((!is_litter).then(|| tree.check(&spot, version)));
            writes.push(tree.delete(&Spot::child(Dir::SelfDisabled, address)));
        }
        if writes.len() >= LITTER_PER_PASS {
            break;
        }
    }
    let unclaimed = view.java_triggers.iter().filter(|(instance, stat)| {
        !view.instances.contains(instance) && timers.has_come(stat.ctime + LITTER_AGE)
    });
    let unclaimed = unclaimed.map(|(instance, _)| Spot::child(Dir::JavaTriggers, instance));
    writes.extend(unclaimed.take(LITTER_PER_PASS).map(|spot| tree.delete(&spot)));
    (!writes.is_empty()).then(|| Chore::write(writes))
}
