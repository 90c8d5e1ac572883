//! Keeps a [`View`] current by reading what is known to have changed.

use std::collections::BTreeSet;

use super::{
    paths::{Dir, JobTree, Mark, Slot, Spot},
    view::View,
};
use crate::registry::{Error, Found, Node, Read, Session, Stat};

const CONTROL_SPOTS: [Spot; 10] = [
    Spot::Root,
    Spot::Config,
    Spot::Function,
    Spot::Leader,
    Spot::ReshardNecessary,
    Spot::ReshardProcessing,
    Spot::Plan,
    Spot::Applied,
    Spot::Poke,
    Spot::JavaFailoverLatch,
];

#[derive(Debug)]
pub(crate) struct Mirror {
    pub(crate) tree: JobTree,
    pub(crate) view: View,
    stale: BTreeSet<Spot>,
    stale_lists: BTreeSet<Dir>,
    stale_owners: bool,
    /// Read after the control nodes, so that a record is never older than the plan beside it.
    stale_slots: BTreeSet<Spot>,
    all_stale: bool,
}

impl Mirror {
    pub(crate) fn new(tree: JobTree) -> Self {
        Self {
            tree,
            view: View::default(),
            stale: BTreeSet::new(),
            stale_lists: BTreeSet::new(),
            stale_owners: false,
            stale_slots: BTreeSet::new(),
            all_stale: true,
        }
    }

    /// Takes the empty view of a new mirror as read.
    pub(crate) fn assume_absent(&mut self) {
        self.all_stale = false;
    }

    pub(crate) fn invalidate_all(&mut self) {
        self.all_stale = true;
    }

    pub(crate) fn invalidate_path(&mut self, path: &str) {
        if let Some(spot) = self.tree.spot(path) {
            self.invalidate(spot);
        }
    }

    pub(crate) fn invalidate(&mut self, spot: Spot) {
        // Owners are not watched. Every reshard passes through these flags.
        self.stale_owners |= matches!(spot, Spot::ReshardNecessary | Spot::ReshardProcessing);
        match spot {
            Spot::Mark(_, Mark::Owner) | Spot::Child(Dir::Sharding, _) => self.stale_owners = true,
            Spot::Ledger(slot) => self.invalidate_slot(slot),
            Spot::Mark(item, _) => self.invalidate_slot(Slot::Shard(item)),
            // Only a listing shows the queue without gaps, which a cursor would jump.
            Spot::Child(Dir::Triggers, _) => _ = self.stale_lists.insert(Dir::Triggers),
            Spot::Dir(Dir::Triggers | Dir::JavaTriggers) | Spot::Child(..) => {
                self.stale.insert(spot);
            }
            Spot::Dir(_) | Spot::SystemTime | Spot::Results(_) | Spot::Result(..) => {}
            control => _ = self.stale.insert(control),
        }
    }

    pub(crate) fn invalidate_slots(&mut self) {
        for slot in self.view.slots.keys().copied().collect::<Vec<_>>() {
            self.invalidate_slot(slot);
        }
    }

    fn invalidate_slot(&mut self, slot: Slot) {
        if !self.view.slots.contains_key(&slot) {
            return;
        }
        self.stale_slots.insert(Spot::Ledger(slot));
        let Slot::Shard(item) = slot else { return };
        let beside_java = self.view.plan().is_some_and(|plan| plan.beside_java);
        let java_marks = [Mark::JavaFailover, Mark::JavaFailovering, Mark::JavaMisfire].into_iter();
        let marks = java_marks.filter(|_| beside_java).chain([Mark::Running, Mark::Disabled]);
        self.stale_slots.extend(marks.map(|mark| Spot::Mark(item, mark)));
    }

    /// From now on the view holds exactly these slots.
    pub(crate) fn track(&mut self, slots: &BTreeSet<Slot>) {
        self.view.slots.retain(|slot, _| slots.contains(slot));
        self.view.unreadable.retain(|spot, _| match spot {
            Spot::Ledger(slot) => slots.contains(slot),
            _ => true,
        });
        for &slot in slots {
            if let litemap::Entry::Vacant(entry) = self.view.slots.entry(slot) {
                entry.insert(Default::default());
                self.invalidate_slot(slot);
            }
        }
    }

    pub(crate) fn is_stale(&self) -> bool {
        let listed = self.stale.len() + self.stale_lists.len() + self.stale_slots.len();
        self.all_stale || listed > 0 || self.owners_due()
    }

    /// Owners are in flux while a reshard is being written.
    fn owners_due(&self) -> bool {
        self.stale_owners && self.view.reshard_processing.is_none()
    }

    /// Reads all that is stale. After an error, everything is.
    pub(crate) async fn refresh(&mut self, session: &dyn Session) -> Result<(), Error> {
        let result = match self.refresh_control(session).await {
            Ok(()) => self.refresh_slots(session).await,
            error => error,
        };
        self.all_stale |= result.is_err();
        result
    }

    async fn refresh_control(&mut self, session: &dyn Session) -> Result<(), Error> {
        let versions = |view: &View| {
            (view.plan.as_ref().map(|plan| plan.stat), view.poke.as_ref().map(|poke| poke.mzxid))
        };
        let before = versions(&self.view);
        let everything = std::mem::take(&mut self.all_stale);
        if everything {
            self.stale.extend(CONTROL_SPOTS);
            self.stale.extend([Dir::Triggers, Dir::JavaTriggers].map(Spot::Dir));
            self.stale_lists.extend(Dir::ALL);
            self.view.triggers.clear();
            self.view.reshard_began = None;
        }
        self.read_stale(session).await?;
        self.view.date_assignment();
        if everything || versions(&self.view) != before {
            self.invalidate_slots();
        }
        Ok(())
    }

    async fn read_stale(&mut self, session: &dyn Session) -> Result<(), Error> {
        loop {
            if self.owners_due() {
                self.stale_lists.insert(Dir::Sharding);
            }
            let lists = std::mem::take(&mut self.stale_lists);
            let spots = std::mem::take(&mut self.stale);
            if lists.is_empty() && spots.is_empty() {
                return Ok(());
            }
            self.read(session, spots, lists).await?;
        }
    }

    async fn refresh_slots(&mut self, session: &dyn Session) -> Result<(), Error> {
        let spots = std::mem::take(&mut self.stale_slots);
        if spots.is_empty() {
            return Ok(());
        }
        let slots: Vec<_> = spots
            .iter()
            .filter_map(|spot| if let Spot::Ledger(slot) = spot { Some(*slot) } else { None })
            .collect();
        self.read(session, spots, BTreeSet::new()).await?;
        // A record can name a member or a trigger that is newer than the view. Only a read after
        // the record's shows that it is really gone.
        let view = &self.view;
        let mut unknown = BTreeSet::new();
        for shard in slots.iter().filter_map(|slot| view.slots.get(slot)) {
            let holder = shard.record.holder().filter(|name| !view.members.contains_key(*name));
            unknown.extend(holder.map(|name| Spot::child(Dir::Members, name)));
            let trigger = shard.record.run.as_ref().and_then(|run| run.trigger);
            let trigger = trigger.filter(|number| !view.triggers.contains_key(number));
            unknown.extend(trigger.map(|number| Spot::child(Dir::Triggers, number)));
            // Or a plan could switch past a trigger that other shards have yet to run.
            let passed = shard.record.cursor.trigger.0;
            let is_news = passed > 0 && view.triggers.range(passed..).next().is_none();
            unknown.extend(is_news.then(|| Spot::child(Dir::Triggers, passed)));
            let runner = shard.running.as_ref().map(|running| &running.value);
            let runner = runner.filter(|name| !view.instances.contains(name));
            unknown.extend(runner.map(|name| Spot::child(Dir::Instances, name)));
        }
        unknown.retain(|spot| matches!(spot, Spot::Child(_, name) if is_node_name(name)));
        unknown.into_iter().for_each(|spot| self.invalidate(spot));
        self.read_stale(session).await
    }

    async fn read(
        &mut self,
        session: &dyn Session,
        spots: BTreeSet<Spot>,
        lists: BTreeSet<Dir>,
    ) -> Result<(), Error> {
        let data = spots.iter().map(|spot| Read::Data(self.tree.path(spot)));
        let children = lists.iter().map(|dir| Read::Children(self.tree.path(&Spot::Dir(*dir))));
        let reads: Vec<_> = data.chain(children).collect();
        let mut found = session.read(&reads).await?.into_iter();
        for (spot, found) in spots.iter().zip(&mut found) {
            self.view.absorb(self.tree.name(), spot, found.node());
        }
        for (dir, found) in lists.into_iter().zip(found) {
            self.absorb_list(dir, found);
        }
        Ok(())
    }

    fn absorb_list(&mut self, dir: Dir, found: Found) {
        let mut listed: BTreeSet<_> = found.children().into_iter().collect();
        let job = self.tree.name();
        for known in self.view.children(dir) {
            if !listed.contains(&known) {
                self.view.absorb(job, &Spot::Child(dir, known), None);
            } else if dir == Dir::Triggers {
                // They never change.
                listed.remove(&known);
            }
        }
        self.view.unreadable.retain(|spot, _| !matches!(spot, Spot::Child(of, _) if *of == dir));
        for spot in listed.into_iter().map(|name| Spot::Child(dir, name)) {
            if matches!(dir, Dir::Instances | Dir::Sharding | Dir::SelfDisabled) {
                // The name is all that matters.
                self.view.absorb(
                    job,
                    &spot,
                    Some(Node { data: Vec::new(), stat: Stat::default() }),
                );
            } else {
                self.stale.insert(spot);
            }
        }
        if dir == Dir::Sharding {
            // During a reshard they are read again when it ends.
            self.stale_owners = self.view.reshard_processing.is_some();
            self.view.owners.clear();
            self.view.has_java_owners = false;
            self.stale
                .extend(self.view.shard_nodes.iter().map(|item| Spot::Mark(*item, Mark::Owner)));
        }
    }
}

/// Whether text from a payload can be the last part of a path.
fn is_node_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.bytes().all(|b| b.is_ascii_graphic() && b != b'/')
}
