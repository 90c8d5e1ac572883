//! One job's nodes as last read, in typed form.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use litemap::LiteMap;

use super::{
    configured::{Configured, Malformed},
    identity,
    names::Names,
    paths::{Dir, Slot, Spot},
    payload::{Applied, Function, Member, OpenFire, QueueHead, Trigger, Unreadable},
    plan::{Cut, Plan},
    record::Record,
};
use crate::{fire::Millis, registry::Stat, settings::JobConfig};

#[derive(Clone, Debug)]
pub(crate) struct Stored<T> {
    pub(crate) value: T,
    pub(crate) stat: Stat,
}

pub(crate) fn version_of<T>(stored: Option<&Stored<T>>) -> Option<i32> {
    stored.map(|stored| stored.stat.version)
}

/// A slot's record and, for a shard, its marks.
#[derive(Clone, Debug, Default)]
pub(crate) struct SlotView {
    pub(crate) record: Record,
    /// `None` until the record is first written.
    pub(crate) stat: Option<Stat>,
    /// The instance that `running` names.
    pub(crate) running: Option<Stored<String>>,
    pub(crate) disabled: bool,
    /// The instance that runs a failover from Java's queue.
    pub(crate) java_failover: Option<String>,
    /// The same, in the node that outlives that instance.
    pub(crate) java_failovering: Option<String>,
    pub(crate) java_misfire: bool,
}

/// A process can hold thousands. So nodes that are usually absent are boxed, and what every job has
/// is in sorted vectors, since the least that a B-tree takes is room for eleven.
#[derive(Debug, Default)]
pub(crate) struct View {
    /// The class name in the root node.
    pub(crate) root: Option<Stored<String>>,
    pub(crate) config: Option<Stored<Result<Arc<Configured>, Malformed>>>,
    pub(crate) function: Option<Box<Stored<Option<Function>>>>,
    /// The inner `None` of these is a node that cannot be read.
    pub(crate) plan: Option<Stored<Option<Plan>>>,
    pub(crate) applied: Option<Stored<Option<Applied>>>,
    pub(crate) poke: Option<Box<Stat>>,

    pub(crate) instances: Names,
    pub(crate) members: LiteMap<String, Member>,
    /// Whether each server is enabled.
    pub(crate) servers: LiteMap<String, Stored<bool>>,
    /// Servers that their own `disabled` setting disabled, and not an operator.
    pub(crate) self_disabled: Names,

    pub(crate) leader: Option<Stored<String>>,
    pub(crate) reshard_necessary: Option<Box<Stat>>,
    pub(crate) reshard_processing: Option<Box<Stat>>,
    /// The children of `sharding`.
    pub(crate) shard_nodes: BTreeSet<u32>,
    pub(crate) owners: LiteMap<u32, Stored<String>>,
    pub(crate) has_java_owners: bool,
    /// When the flag of the reshard in progress was raised.
    pub(super) reshard_began: Option<Millis>,
    /// The transaction of the latest assignment, and when its reshard began. From then on no Java
    /// instance started a fire under an older one.
    pub(crate) assigned: (i64, Millis),
    /// Only the slots that concern this instance.
    pub(crate) slots: LiteMap<Slot, Box<SlotView>>,

    pub(crate) queue_head: Option<Box<Stored<QueueHead>>>,
    pub(crate) triggers: BTreeMap<u64, Stored<Trigger>>,
    pub(crate) open_fires: LiteMap<String, Stored<OpenFire>>,

    pub(crate) java_trigger_parent: Option<Box<Stat>>,
    pub(crate) java_triggers: LiteMap<String, Stat>,
    pub(crate) java_failovers: LiteMap<u32, Stored<String>>,
    pub(crate) java_failover_latch: bool,
    /// The last owner whose `running` node was seen empty, as only Java 3.0.1 leaves it.
    pub(crate) nameless_runner: Option<String>,

    pub(crate) unreadable: BTreeMap<Spot, Unreadable>,
}

impl View {
    pub(crate) fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()?.value.as_ref()
    }

    pub(crate) fn configured(&self) -> Option<&Arc<Configured>> {
        self.config.as_ref()?.value.as_ref().ok()
    }

    /// The payload of `/config`, sound or not.
    pub(crate) fn config_yaml(&self) -> Option<&[u8]> {
        Some(match &self.config.as_ref()?.value {
            Ok(configured) => &configured.yaml,
            Err(malformed) => &malformed.yaml,
        })
    }

    pub(crate) fn applied(&self) -> Option<&Applied> {
        self.applied.as_ref()?.value.as_ref()
    }

    pub(crate) fn owner(&self, item: u32) -> Option<&str> {
        self.owners.get(&item).map(|owner| owner.value.as_str())
    }

    pub(crate) fn member_of(&self, instance: &str) -> Option<&Member> {
        let is_before = |name: &str| name.bytes().lt(instance.bytes().chain([b'~']));
        let at = self.members.as_slice().partition_point(|(name, _)| is_before(name));
        let from = self.members.get_indexed(at);
        from.filter(|(name, _)| identity::instance_of(name) == instance).map(|(_, member)| member)
    }

    /// Whether an instance can be given shards.
    pub(crate) fn is_eligible(&self, instance: &str) -> bool {
        let server = self.servers.get(identity::server_of(instance));
        self.instances.contains(instance)
            && server.is_some_and(|enabled| enabled.value)
            && (identity::is_java(instance)
                || self.member_of(instance).is_some_and(|member| !member.aside))
    }

    /// In descending order, as strategies expect them.
    pub(crate) fn eligible(&self) -> impl Iterator<Item = &String> {
        self.instances.iter().rev().filter(|instance| self.is_eligible(instance))
    }

    pub(crate) fn has_java_instances(&self) -> bool {
        self.instances.iter().any(|instance| identity::is_java(instance))
    }

    pub(crate) fn is_resharding(&self) -> bool {
        self.reshard_necessary.is_some() || self.reshard_processing.is_some()
    }

    pub(crate) fn is_from_newer_release(&self) -> bool {
        self.unreadable.values().any(|why| *why == Unreadable::Newer)
    }

    /// The highest trigger number ever given out.
    pub(crate) fn last_trigger(&self) -> u64 {
        let head = self.queue_head.as_ref().map(|head| head.value.last);
        let queued = self.triggers.keys().next_back().copied();
        let settled = self.plan().map(|plan| plan.after.trigger);
        head.max(queued).max(settled).unwrap_or(0)
    }

    /// Holds one copy of what is equal. What is stored is usually what `local` says.
    pub(crate) fn share_with(&mut self, local: &Arc<JobConfig>) {
        let Some(Stored { value: Ok(configured), .. }) = &mut self.config else { return };
        if let Some(unshared) = Arc::get_mut(configured).filter(|stored| stored.job == *local) {
            unshared.job = Arc::clone(local);
        }
        if let Some(Stored { value: Some(plan), .. }) = &mut self.plan
            && plan.terms == configured.terms
        {
            plan.terms = Arc::clone(&configured.terms);
        }
    }

    pub(super) fn date_assignment(&mut self) {
        if self.is_resharding() {
            self.reshard_began = self.reshard_necessary.as_ref().map(|flag| flag.ctime);
            return;
        }
        let began = self.reshard_began.take();
        let latest = self.owners.values().map(|owner| (owner.stat.mzxid, owner.stat.mtime)).max();
        if let Some((zxid, written)) = latest.filter(|(zxid, _)| *zxid != self.assigned.0) {
            self.assigned = (zxid, began.unwrap_or(written));
        }
    }

    /// The names that the view holds under a listed node.
    pub(super) fn children(&self, dir: Dir) -> Vec<String> {
        fn names(keys: impl Iterator<Item = impl ToString>) -> Vec<String> {
            keys.map(|key| key.to_string()).collect()
        }
        match dir {
            Dir::Instances => names(self.instances.iter()),
            Dir::Servers => names(self.servers.keys()),
            Dir::Sharding => names(self.shard_nodes.iter()),
            Dir::JavaTriggers => names(self.java_triggers.keys()),
            Dir::JavaFailovers => names(self.java_failovers.keys()),
            Dir::Members => names(self.members.keys()),
            Dir::Triggers => names(self.triggers.keys()),
            Dir::OpenFires => names(self.open_fires.keys()),
            Dir::SelfDisabled => names(self.self_disabled.iter()),
        }
    }

    /// The place in the schedule and the queue at a time on the registry's clock.
    pub(crate) fn cut_at(&self, time: Millis) -> Cut {
        let last = self.triggers.iter().rfind(|(_, trigger)| trigger.stat.ctime <= time);
        Cut { time, trigger: last.map_or(0, |(number, _)| *number) }
    }
}
