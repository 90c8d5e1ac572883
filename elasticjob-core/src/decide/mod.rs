//! Every decision of the protocol, as plain functions from a view and the time to writes.
//!
//! Nothing here reads a clock or does I/O. A view can be out of date, so whatever must not happen
//! on stale facts is guarded by a version in the same transaction.

pub(crate) mod draft;
pub(crate) mod due;
mod edits;
pub(crate) mod interest;
pub(crate) mod java;
pub(crate) mod leader;
pub(crate) mod ledger;
pub(crate) mod me;
mod membership;
pub(crate) mod once;
pub(crate) mod plan;
mod planner;
pub(crate) mod registration;
pub(crate) mod runs;
pub(crate) mod timers;
pub(crate) mod triggers;

use std::collections::BTreeMap;

use self::{me::Me, timers::Timers};
use crate::{
    fire::Millis,
    registry::Write,
    settings::Difference,
    tree::{
        paths::{Dir, JobTree, Spot},
        view::{View, version_of},
    },
};

/// All that a decision may look at.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub(crate) tree: &'a JobTree,
    pub(crate) view: &'a View,
    pub(crate) me: &'a Me,
    /// The wall clock, held back to near the registry's.
    pub(crate) now: Millis,
}

impl Scene<'_> {
    pub(crate) fn is_leader(&self) -> bool {
        self.view.leader.as_ref().is_some_and(|leader| *leader.value == *self.me.instance)
    }

    /// Whether the upkeep of our own nodes falls to this instance.
    fn is_in_charge(&self) -> bool {
        self.is_leader() || java::stands_in_for_leader(*self)
    }

    pub(crate) fn is_member(&self) -> bool {
        self.view.members.contains_key(&self.me.member)
    }

    /// Whether this instance may take on work.
    fn is_willing(&self) -> bool {
        !self.me.stands_aside() && self.is_member() && self.view.is_eligible(&self.me.instance)
    }

    pub(crate) fn owns(&self, item: u32) -> bool {
        self.view.owner(item) == Some(&self.me.instance)
            && self.view.plan().is_some_and(|plan| item < plan.terms.count)
    }

    /// Fails a transaction once the job was removed.
    fn member_guard(&self) -> Write {
        self.tree.check(&Spot::child(Dir::Members, &self.me.member), None)
    }

    fn plan_guard(&self) -> Write {
        self.tree.check(&Spot::Plan, version_of(self.view.plan.as_ref()))
    }
}

/// Upkeep: anything but the ledger.
#[derive(Debug)]
pub(crate) enum Chore {
    /// One transaction, or none if there is only the note to take.
    Write(Vec<Write>, Note),
    Leave(Vec<Write>),
    Reshard(leader::Reshard),
    /// Deletes those of these triggers whose outcomes are all in.
    Sweep(Vec<triggers::Sweepable>),
    /// The instance node is gone. If the session still lives, that is an order to stop.
    CheckDismissal,
    /// The job cannot run here for now, and why.
    Refuse(String),
    /// Nothing is left to do here.
    Exit,
}

impl Chore {
    fn write(writes: Vec<Write>) -> Self {
        Self::Write(writes, Note::None)
    }
}

/// What to remember or tell once a chore is done.
#[derive(Debug)]
pub(crate) enum Note {
    None,
    Joined,
    /// The local settings were compared with the stored ones, and these differ still.
    Merged {
        changed: bool,
        masked: Vec<Difference>,
    },
    /// The local settings are older than those that other instances run.
    Outdated,
    Relayed(u64),
    Info(&'static str),
    Problem(&'static str),
}

/// A B-tree keeps its last node when it is emptied, which adds up over thousands of idle jobs.
pub(crate) fn free_if_empty<K, V>(map: &mut BTreeMap<K, V>) {
    if map.is_empty() {
        map.clear();
    }
}

/// The most urgent chore.
pub(crate) fn chore(scene: Scene<'_>, timers: &mut Timers) -> Option<Chore> {
    if let Some(chore) = membership::chore(scene, timers) {
        return Some(chore);
    }
    // A tree without these is being removed or restored.
    let intact = scene.is_member() && scene.view.config.is_some();
    if !intact || scene.view.is_from_newer_release() {
        return None;
    }
    let chores = [
        plan::chore,
        edits::chore,
        leader::elect,
        // The plan must show that Java was here before a reshard overwrites its last trace.
        java::chore,
        leader::reshard,
        triggers::relay,
        once::tidy,
        triggers::sweep,
        leader::prune,
    ];
    chores.into_iter().find_map(|decide| decide(scene, timers))
}
