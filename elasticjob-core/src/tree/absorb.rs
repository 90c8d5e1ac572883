//! Takes nodes into a [`View`], decoding each by its place in the tree.

use super::{
    configured::{Configured, Malformed},
    identity,
    paths::{Dir, Mark, Slot, Spot},
    payload::{self, Unreadable},
    plan::Plan,
    record::{Cursor, Record},
    view::{Stored, View},
};
use crate::{registry::Node, settings::MAX_SHARDS};
use litemap::LiteMap;
use serde::de::DeserializeOwned;
use std::sync::Arc;

impl View {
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
