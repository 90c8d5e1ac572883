//! One job's nodes as last read, in typed form.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use litemap::LiteMap;
use serde::de::DeserializeOwned;

use super::{
    identity,
    names::Names,
    paths::{Dir, Mark, Slot, Spot},
    payload::{self, Applied, Function, Member, OpenFire, QueueHead, Trigger, Unreadable},
    plan::{Cut, Plan, Terms},
    record::{Cursor, Record},
    timeline::{Pause, Timing},
};
use crate::{
    fire::Millis,
    registry::{Node, Stat},
    settings::{JobConfig, MAX_SHARDS, StoredConfig},
};

#[derive(Clone, Debug)]
pub(crate) struct Stored<T> {
    pub(crate) value: T,
    pub(crate) stat: Stat,
}

pub(crate) fn version_of<T>(stored: Option<&Stored<T>>) -> Option<i32> {
    stored.map(|stored| stored.stat.version)
}

/// A `/config` payload that makes sense.
#[derive(Debug)]
pub(crate) struct Configured {
    pub(crate) yaml: Box<[u8]>,
    pub(crate) job: Arc<JobConfig>,
    pub(crate) terms: Arc<Terms>,
    pub(crate) timing: Timing,
}

impl Configured {
    pub(crate) fn parse(job_name: &str, yaml: &[u8]) -> Result<Self, String> {
        let stored = StoredConfig::parse(yaml).map_err(|error| error.to_string())?;
        let job = stored.config(job_name).map_err(|error| error.to_string())?;
        let timing = Timing {
            cron: job.cron.clone(),
            zone: stored.has_zone().then(|| job.zone.to_string()),
            pause: job.disabled.then_some(Pause::Operator),
        };
        Ok(Self { yaml: yaml.into(), terms: Arc::new(Terms::of(&job)), job: Arc::new(job), timing })
    }
}

#[derive(Debug)]
pub(crate) struct Malformed {
    yaml: Vec<u8>,
    pub(crate) reason: String,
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

    /// Takes in a node as read; `None` if it does not exist.
    pub(crate) fn absorb(&mut self, job_name: &str, spot: &Spot, node: Option<Node>) {
        self.unreadable.remove(spot);
        let flag = || node.as_ref().map(|node| Box::new(node.stat));
        match spot {
            Spot::Root => self.root = node.map(text),
            Spot::Config => self.absorb_config(job_name, node),
            Spot::Leader => self.leader = node.map(text),
            Spot::ReshardNecessary => self.reshard_necessary = flag(),
            Spot::ReshardProcessing => self.reshard_processing = flag(),
            Spot::JavaFailoverLatch => self.java_failover_latch = node.is_some(),
            Spot::Plan => self.absorb_plan(node),
            Spot::Applied => self.applied = self.decode(spot, node),
            Spot::Function => self.function = self.decode(spot, node).map(Box::new),
            Spot::Poke => self.poke = flag(),
            Spot::Dir(Dir::JavaTriggers) => self.java_trigger_parent = flag(),
            Spot::Dir(Dir::Triggers) => {
                // It starts out empty, as any parent does.
                let head = |node: Node| payload::decode(&node.data).unwrap_or_default();
                self.queue_head =
                    node.map(|node| Box::new(Stored { stat: node.stat, value: head(node) }));
            }
            Spot::Child(dir, name) => self.absorb_child(spot, *dir, name, node),
            Spot::Ledger(slot) => self.absorb_record(*slot, node),
            Spot::Mark(item, Mark::Owner) => {
                let owner = node.map(text);
                self.has_java_owners |=
                    owner.as_ref().is_some_and(|id| identity::is_java(&id.value));
                put(&mut self.owners, *item, owner);
            }
            Spot::Mark(item, mark) => {
                let Some(shard) = self.slots.get_mut(&Slot::Shard(*item)) else { return };
                let node = node.map(text);
                match mark {
                    Mark::Running => {
                        if node.as_ref().is_some_and(|node| node.value.is_empty()) {
                            self.nameless_runner = self.owners.get(item).map(|id| id.value.clone());
                        }
                        shard.running = node;
                    }
                    Mark::JavaMisfire => shard.java_misfire = node.is_some(),
                    Mark::JavaFailover => shard.java_failover = node.map(|node| node.value),
                    Mark::JavaFailovering => shard.java_failovering = node.map(|node| node.value),
                    Mark::Disabled | Mark::Owner => shard.disabled = node.is_some(),
                }
            }
            Spot::Dir(_) | Spot::SystemTime | Spot::Results(_) | Spot::Result(..) => {}
        }
    }

    fn absorb_child(&mut self, spot: &Spot, dir: Dir, name: &str, node: Option<Node>) {
        let stat = node.as_ref().map(|node| node.stat);
        match dir {
            Dir::Instances => self.instances.include(name, node.is_some()),
            Dir::SelfDisabled => self.self_disabled.include(name, node.is_some()),
            Dir::Sharding => {
                let Ok(item) = name.parse() else { return };
                match node {
                    Some(_) => self.shard_nodes.insert(item),
                    None => self.shard_nodes.remove(&item),
                };
            }
            Dir::Servers => {
                let enabled = |node: Node| node.data == payload::SERVER_ENABLED.as_bytes();
                let server = node.map(|node| Stored { stat: node.stat, value: enabled(node) });
                put(&mut self.servers, name.to_owned(), server);
            }
            Dir::JavaTriggers => put(&mut self.java_triggers, name.to_owned(), stat),
            Dir::JavaFailovers => {
                let Ok(item) = name.parse() else { return };
                put(&mut self.java_failovers, item, node.map(text));
            }
            Dir::Members => {
                let member = self.decode(spot, node).map(|member| member.value.unwrap_or_default());
                put(&mut self.members, name.to_owned(), member);
            }
            Dir::Triggers => {
                let Ok(number) = name.parse() else { return };
                match self.decode(spot, node).and_then(readable) {
                    Some(trigger) => self.triggers.insert(number, trigger),
                    None => self.triggers.remove(&number),
                };
            }
            Dir::OpenFires => {
                let open = self.decode(spot, node).and_then(readable);
                put(&mut self.open_fires, name.to_owned(), open);
            }
        }
    }

    fn absorb_config(&mut self, job_name: &str, node: Option<Node>) {
        self.config = node.map(|Node { data, stat }| {
            let unchanged = self.configured().filter(|known| *known.yaml == *data).cloned();
            let parse = || match Configured::parse(job_name, &data) {
                Ok(configured) => Ok(Arc::new(configured)),
                Err(reason) => Err(Malformed { yaml: data, reason }),
            };
            Stored { value: unchanged.map_or_else(parse, Ok), stat }
        });
    }

    fn absorb_plan(&mut self, node: Option<Node>) {
        self.plan = self.decode::<Plan>(&Spot::Plan, node);
        let Some(Stored { value, stat }) = &mut self.plan else { return };
        let Some(plan) = value else { return };
        if plan.after.time == 0 {
            plan.after.time = stat.ctime;
        }
        let sound = (1..=MAX_SHARDS).contains(&plan.terms.count)
            && plan.timeline.current().is_some()
            && plan.timeline.prepare(stat.ctime).is_ok();
        if !sound {
            *value = None;
            self.unreadable.insert(Spot::Plan, Unreadable::Corrupt);
        }
    }

    fn absorb_record(&mut self, slot: Slot, node: Option<Node>) {
        if !self.slots.contains_key(&slot) {
            return;
        }
        let stored = self.decode::<Record>(&Spot::Ledger(slot), node);
        let stat = stored.as_ref().map(|stored| stored.stat);
        let record = stored.map_or_else(Record::default, |Stored { value, stat }| {
            // What a damaged record said is unknown, and to repeat a fire is the worse guess.
            value.unwrap_or_else(|| Record {
                cursor: Cursor::default().advanced_to(self.cut_at(stat.mtime)),
                ..Record::default()
            })
        });
        self.slots.entry(slot).and_modify(|view| (view.record, view.stat) = (record, stat));
    }

    /// The place in the schedule and the queue at a time on the registry's clock.
    pub(crate) fn cut_at(&self, time: Millis) -> Cut {
        let last = self.triggers.iter().rfind(|(_, trigger)| trigger.stat.ctime <= time);
        Cut { time, trigger: last.map_or(0, |(number, _)| *number) }
    }

    fn decode<T: DeserializeOwned>(
        &mut self,
        spot: &Spot,
        node: Option<Node>,
    ) -> Option<Stored<Option<T>>> {
        let Node { data, stat } = node?;
        let value = payload::decode(&data).map_err(|why| self.unreadable.insert(spot.clone(), why));
        Some(Stored { value: value.ok(), stat })
    }
}

fn text(node: Node) -> Stored<String> {
    Stored { value: String::from_utf8_lossy(&node.data).into_owned(), stat: node.stat }
}

fn readable<T>(stored: Stored<Option<T>>) -> Option<Stored<T>> {
    Some(Stored { value: stored.value?, stat: stored.stat })
}

fn put<K: Ord, V>(map: &mut LiteMap<K, V>, key: K, value: Option<V>) {
    match value {
        // Or it would make room for four.
        Some(value) if map.is_empty() => {
            *map = LiteMap::from_sorted_store_unchecked(vec![(key, value)])
        }
        Some(value) => _ = map.insert(key, value),
        None => _ = map.remove(&key),
    }
}
