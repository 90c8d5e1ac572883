//! The writes that store a new job, for an instance that declares it or an operator who adds it.

use super::plan;
use crate::{
    registry::Write,
    schedule::Zone,
    tree::{
        configured::Configured,
        paths::{JobTree, Spot},
        payload::Function,
        view::{View, version_of},
    },
};

/// The job's root, with its class and the parents that its first fire needs.
pub(crate) fn root(tree: &JobTree, view: &View, class: Option<&str>) -> Vec<Write> {
    match (&view.root, class) {
        (None, _) => {
            let root = tree.create(&Spot::Root, class.unwrap_or_default());
            [root].into_iter().chain(tree.skeleton()).collect()
        }
        (Some(root), Some(class)) if root.value.is_empty() => {
            vec![tree.put(&Spot::Root, class, Some(root.stat.version))]
        }
        (Some(_), _) => Vec::new(),
    }
}

/// `/config`, and a plan unless one is left.
pub(crate) fn config(
    tree: &JobTree,
    view: &View,
    config: &Configured,
    host_zone: Zone,
) -> Vec<Write> {
    let mut writes = vec![tree.create(&Spot::Config, config.yaml.clone())];
    writes.extend(view.plan.is_none().then(|| plan::first(tree, config, host_zone, None)));
    writes
}

/// Marks the job as added at run time, and tells the instances that have its function.
pub(crate) fn function(tree: &JobTree, view: &View, name: &str) -> [Write; 2] {
    let (function, version) =
        (Function { name: name.to_owned() }, version_of(view.function.as_deref()));
    [tree.store(&Spot::Function, &function, version), tree.announce_added_job()]
}
