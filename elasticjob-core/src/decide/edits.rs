//! When this instance's local settings are merged into `/config`.

use std::time::Duration;

use super::{
    Chore, Note, Scene, plan,
    timers::{Timers, Wait},
};
use crate::{
    registry::Write,
    settings::{Merged, StoredConfig, merge},
    tree::{
        paths::Spot,
        payload::Applied,
        view::{View, version_of},
    },
};

/// After an outage instances return one by one, and the first one back is not yet a consensus.
const AGREEMENT: Duration = Duration::from_secs(2);
const SUPERSEDED_KEPT: usize = 8;

pub(super) fn chore(scene: Scene<'_>, timers: &mut Timers) -> Option<Chore> {
    let Scene { view, me, .. } = scene;
    let fingerprint = me.fingerprint()?;
    // An earlier edit must reach the plan first, or it would count from this one.
    if me.leaving || plan::is_changing(view) {
        return None;
    }
    if !me.merged {
        if me.overwrite.is_none() && is_outdated(view, fingerprint) {
            return Some(Chore::Write(Vec::new(), Note::Outdated));
        }
        return Some(apply(scene, fingerprint));
    }
    let is_rollout_complete = scene.is_in_charge()
        && me.overwrite != Some(false)
        && view.configured().is_some()
        && view.applied().is_none_or(|applied| applied.fingerprint != *fingerprint)
        && view.members.values().all(|member| member.fingerprint.as_ref() == Some(fingerprint));
    // A rollback looks like a rollout whose only new instance is restarting.
    let is_rollback =
        view.applied().is_some_and(|applied| applied.superseded.contains(fingerprint));
    let patience = if is_rollback { AGREEMENT.max(me.session_timeout) } else { AGREEMENT };
    (is_rollout_complete && timers.has_lasted(Wait::Agreement, patience))
        .then(|| apply(scene, fingerprint))
}

/// Whether these settings were replaced by ones that a live instance still has.
fn is_outdated(view: &View, fingerprint: &String) -> bool {
    view.applied().is_some_and(|applied| {
        let mut live = view.members.values().filter_map(|member| member.fingerprint.as_ref());
        applied.superseded.contains(fingerprint) && live.any(|live| *live == applied.fingerprint)
    })
}

fn apply(scene: Scene<'_>, fingerprint: &String) -> Chore {
    let Scene { tree, view, me, .. } = scene;
    let stored = view.configured().and_then(|stored| StoredConfig::parse(&stored.yaml).ok());
    let base = view.applied().and_then(Applied::settings);
    let Merged { config, masked } = match &stored {
        Some(stored) => merge(stored, base.as_ref(), &me.settings, me.host_zone),
        None if me.overwrite == Some(true) => Merged {
            config: StoredConfig::first(tree.name(), &me.settings, me.host_zone),
            masked: Vec::new(),
        },
        // The leader merges once the payload is mended.
        None => {
            return Chore::Write(Vec::new(), Note::Merged { changed: false, masked: Vec::new() });
        }
    };
    let changed = stored.as_ref() != Some(&config);
    let is_new = view.applied().is_none_or(|applied| applied.fingerprint != *fingerprint);
    let mut writes = Vec::new();
    if me.overwrite != Some(false) && (changed || is_new) {
        let version = version_of(view.config.as_ref());
        writes.push(match changed {
            true => tree.put(&Spot::Config, config.to_bytes(), version),
            false => tree.check(&Spot::Config, version),
        });
        writes.push(record_applied(scene, fingerprint));
    }
    Chore::Write(writes, Note::Merged { changed, masked })
}

/// Makes the local settings the base of the next merge.
pub(super) fn record_applied(scene: Scene<'_>, fingerprint: &String) -> Write {
    let earlier = scene.view.applied().into_iter();
    let mut superseded: Vec<_> = earlier
        .flat_map(|applied| applied.superseded.iter().chain([&applied.fingerprint]))
        .filter(|earlier| *earlier != fingerprint)
        .cloned()
        .collect();
    superseded.drain(..superseded.len().saturating_sub(SUPERSEDED_KEPT));
    let applied = Applied::new(&scene.me.settings.shared(), fingerprint.clone(), superseded);
    scene.tree.store(&Spot::Applied, &applied, version_of(scene.view.applied.as_ref()))
}
