//! Registering a job, joining it and leaving it.

use std::{sync::Arc, time::Duration};

use super::{
    Chore, Note, Scene, edits, java,
    me::Origin,
    registration,
    timers::{Timers, Wait},
};
use crate::{
    registry::Write,
    settings::StoredConfig,
    tree::{
        configured::Configured,
        identity,
        paths::{Dir, Spot},
        payload::{self, SERVER_DISABLED, SERVER_ENABLED},
        view::version_of,
    },
};

/// Tools remove a job node by node, and must not be fought while they do.
const BEFORE_REPAIR: Duration = Duration::from_secs(2);

pub(super) fn chore(scene: Scene<'_>, timers: &mut Timers) -> Option<Chore> {
    let Scene { tree, view, me, .. } = scene;
    let listed = view.instances.contains(&me.instance);
    if !me.leaving && (me.joined && !listed || !me.joined && was_removed(scene)) {
        return Some(Chore::CheckDismissal);
    }
    let refusal = refusal(scene);
    if (me.leaving || refusal.is_some()) && me.runs.is_empty() {
        return match refusal {
            _ if scene.is_member() => leave(scene, timers),
            Some(reason) if !me.leaving => Some(Chore::Refuse(reason)),
            _ => Some(Chore::Exit),
        };
    }
    if let Some(published) = view.members.get(&me.member) {
        let member = me.as_member();
        if *published != member {
            let spot = Spot::child(Dir::Members, &me.member);
            return Some(Chore::write(vec![tree.overwrite(&spot, payload::encode(&member))]));
        }
    }
    let has_server = view.servers.contains_key(identity::server_of(&me.instance));
    if me.leaving || refusal.is_some() || scene.is_member() && has_server && view.config.is_some() {
        return None;
    }
    // A leader can prune a server node just as its instance joins.
    let lacks_only_server = scene.is_member() && view.config.is_some();
    if me.joined && !lacks_only_server && !timers.has_lasted(Wait::DamagedTree, BEFORE_REPAIR) {
        return None;
    }
    java::may_come_or_go(scene, timers).then(|| join(scene))
}

/// Whether a job that was added at run time is gone, or is now another function's.
fn was_removed(scene: Scene<'_>) -> bool {
    let Origin::Added { function } = &scene.me.origin else { return false };
    match &scene.view.function {
        Some(stored) => stored.value.as_ref().is_some_and(|stored| stored.name != *function),
        None => !scene.me.registry_emptied,
    }
}

fn refusal(scene: Scene<'_>) -> Option<String> {
    if scene.view.is_from_newer_release() {
        let reason = "its registry nodes were written by a later release of ElasticJob for Rust: \
                      upgrade this instance";
        return Some(reason.to_owned());
    }
    java::refusal(scene)
}

/// One transaction creates whatever is missing, so no one sees half a job or half a member.
fn join(scene: Scene<'_>) -> Chore {
    let Scene { tree, view, me, .. } = scene;
    let instance = Spot::child(Dir::Instances, &me.instance);
    let mut writes = Vec::new();
    if me.joined {
        writes.push(tree.check(&instance, None));
    }
    writes.extend(registration::root(tree, view, me.class.as_deref()));
    match &view.config {
        // Fails if the job was removed since it was read.
        Some(_) => writes.push(tree.check(&Spot::Config, None)),
        None => match register(scene) {
            Ok(registration) => writes.extend(registration),
            Err(reason) => return Chore::Refuse(reason),
        },
    }
    writes.extend(server(scene));
    if !scene.is_member() {
        if view.instances.contains(&me.instance) {
            writes.push(tree.delete(&instance));
        }
        writes.push(tree.create_ephemeral(&instance, payload::instance_yaml(&me.instance)));
        let member = Spot::child(Dir::Members, &me.member);
        writes.push(tree.create_ephemeral(&member, payload::encode(&me.as_member())));
        writes.extend(java::announce(scene));
    }
    let address = identity::server_of(&me.instance);
    let disables_others = me.disabled
        && me.server_enabled.is_none()
        && view.eligible().any(|other| identity::server_of(other) == address);
    let note = match disables_others {
        true => Note::Problem(
            "`disabled` is per host, so it also disables the other instances with this address: if \
             they are on other hosts, give each an address of its own",
        ),
        // It has just stored its own settings, so there is nothing to compare.
        false if view.config.is_none() && me.stored.is_none() => {
            Note::Merged { changed: false, masked: Vec::new() }
        }
        false => Note::Joined,
    };
    Chore::Write(writes, note)
}

/// Stores the job. On a registry that lost it, the last good configuration returns, pause and all.
fn register(scene: Scene<'_>) -> Result<Vec<Write>, String> {
    let Scene { tree, view, me, .. } = scene;
    let configured = match &me.stored {
        Some(stored) => Arc::clone(stored),
        None => {
            let first = StoredConfig::first(tree.name(), &me.settings, me.host_zone);
            Arc::new(Configured::parse(tree.name(), &first.to_bytes())?)
        }
    };
    let mut writes = registration::config(tree, view, &configured, me.host_zone);
    match &me.origin {
        Origin::Declared { fingerprint } => writes.push(edits::record_applied(scene, fingerprint)),
        Origin::Added { function } => writes.extend(registration::function(tree, view, function)),
    }
    Ok(writes)
}

/// The local `disabled` applies at start-up, and undoes only its own doing, never an operator's.
fn server(scene: Scene<'_>) -> Vec<Write> {
    let Scene { tree, view, me, .. } = scene;
    let address = identity::server_of(&me.instance);
    let (spot, mark) =
        (Spot::child(Dir::Servers, address), Spot::child(Dir::SelfDisabled, address));
    let stored = view.servers.get(address);
    let was_enabled = stored.map(|server| server.value);
    let marked = view.self_disabled.contains(address);
    let enabled = match me.server_enabled {
        Some(last_seen) => was_enabled.unwrap_or(last_seen),
        None => !me.disabled && (marked || was_enabled.unwrap_or(true)),
    };
    if was_enabled == Some(enabled) {
        return vec![tree.check(&spot, version_of(stored))];
    }
    let status = if enabled { SERVER_ENABLED } else { SERVER_DISABLED };
    let mut writes = vec![tree.put(&spot, status, version_of(stored))];
    match (!enabled && me.disabled, marked) {
        (true, false) => writes.push(tree.create(&mark, "")),
        (false, true) => writes.push(tree.delete(&mark)),
        _ => {}
    }
    writes
}

fn leave(scene: Scene<'_>, timers: &mut Timers) -> Option<Chore> {
    let Scene { tree, view, me, .. } = scene;
    if !java::may_come_or_go(scene, timers) {
        return None;
    }
    let mut writes = vec![tree.delete(&Spot::child(Dir::Members, &me.member))];
    if view.instances.contains(&me.instance) {
        writes.push(tree.delete(&Spot::child(Dir::Instances, &me.instance)));
    }
    writes.extend(super::leader::resignation(scene));
    writes.extend(java::announce(scene));
    Some(Chore::Leave(writes))
}
