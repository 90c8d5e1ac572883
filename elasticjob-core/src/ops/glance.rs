//! Reads only the nodes that a job's status shows. A mirror reads about twice as many, most of them
//! absent, which a list of a thousand jobs would feel.

use crate::{
    registry::{Error, Read, Session},
    tree::{
        identity,
        paths::{Dir, JobTree, Mark, Slot, Spot},
        view::View,
    },
};

const FIRST: [Spot; 5] = [Spot::Root, Spot::Config, Spot::Function, Spot::Plan, Spot::Leader];
const LISTED: [Dir; 3] = [Dir::Instances, Dir::Servers, Dir::Members];

/// A view in two round trips. It is good for showing, and not for deciding.
pub(super) async fn glance(session: &dyn Session, tree: &JobTree) -> Result<View, Error> {
    let data = |spot: &Spot| Read::Data(tree.path(spot));
    let lists = LISTED.map(|dir| Read::Children(tree.path(&Spot::Dir(dir))));
    let reads: Vec<_> = FIRST.iter().map(data).chain(lists).collect();
    let mut found = session.read(&reads).await?.into_iter();
    let mut view = View::default();
    for (spot, found) in FIRST.iter().zip(&mut found) {
        view.absorb(tree.name(), spot, found.node());
    }
    let mut spots = Vec::new();
    for (dir, found) in LISTED.into_iter().zip(found) {
        match dir {
            Dir::Instances => {
                found.children().iter().for_each(|id| view.instances.include(id, true))
            }
            _ => spots.extend(found.children().into_iter().map(|name| Spot::Child(dir, name))),
        }
    }

    let planned = view.plan().map(|plan| plan.terms.count);
    let count = planned.or(view.configured().map(|config| config.terms.count)).unwrap_or(0);
    // Only Java's runs have no record to show them.
    let beside_java = view.instances.iter().any(|id| identity::is_java(id));
    for item in 0..count {
        view.slots.insert(Slot::Shard(item), Box::default());
        spots.push(Spot::Ledger(Slot::Shard(item)));
        spots.extend([Mark::Owner, Mark::Disabled].map(|mark| Spot::Mark(item, mark)));
        spots.extend(beside_java.then_some(Spot::Mark(item, Mark::Running)));
    }
    let reads: Vec<_> = spots.iter().map(data).collect();
    for (spot, found) in spots.iter().zip(session.read(&reads).await?) {
        view.absorb(tree.name(), spot, found.node());
    }
    Ok(view)
}
