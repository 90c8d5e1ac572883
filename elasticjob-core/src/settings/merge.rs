//! How edits of local settings reach `/config` without undoing an operator's.

use std::collections::BTreeSet;
use std::fmt;
use std::hash::Hasher;

use super::keys::resolve;
use super::{JobSettings, PROPS_PREFIX, StoredConfig, parse_bool};
use crate::schedule::Zone;
use crate::text::shorten;

/// The outcome of [`merge`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Merged {
    /// What `/config` should hold. Equal to what it held if there is nothing to write.
    pub config: StoredConfig,
    /// The local values that are not in force in `config`.
    pub masked: Vec<Difference>,
}

/// A local value that a stored one masks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The canonical key.
    pub key: String,
    /// The local value.
    pub local: String,
    /// The value in force. Empty if the setting is unset.
    pub stored: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (stored, local) = (shorten(&self.stored), shorten(&self.local));
        write!(f, "{} is {stored:?} in the registry, which masks the local {local:?}", self.key)
    }
}

/// Applies `local` to `stored`. `base` is the local settings that were last applied, if any were.
///
/// | `overwrite` in `local` | Written |
/// |---|---|
/// | unset | what differs from `base`; a setting that was deleted returns to its default |
/// | `true` | every setting, those that are unset as their defaults unless Java stored the job |
/// | `false` | nothing |
pub fn merge(
    stored: &StoredConfig,
    base: Option<&JobSettings>,
    local: &JobSettings,
    host_zone: Zone,
) -> Merged {
    let wanted = local.normalized();
    let base = base.map(JobSettings::normalized).unwrap_or_default();
    let overwrite = local.overwrite();
    let mut config = stored.clone();
    if overwrite != Some(false) {
        let before = stored.settings();
        let mut unset: BTreeSet<&String> = base.0.keys().collect();
        if overwrite == Some(true) && stored.is_ours() {
            // The pause is the operator's, and hosts in different zones must not take turns.
            unset
                .extend(before.0.keys().filter(|key| !["disabled", "timeZone"].contains(&&***key)));
        }
        for key in unset.into_iter().filter(|key| !wanted.0.contains_key(*key)) {
            config.write(key, None, host_zone);
        }
        let current = config.settings();
        for (key, value) in &wanted.0 {
            let is_due = overwrite == Some(true) || base.0.get(key) != Some(value);
            if is_due && current.in_force(key).as_ref() != Some(value) {
                config.write(key, Some(value), host_zone);
            }
        }
    }
    let after = config.settings();
    let differences = wanted.0.into_iter().filter_map(|(key, local)| {
        let stored = after.in_force(&key).unwrap_or_default();
        (stored != local).then_some(Difference { key, local, stored })
    });
    Merged { masked: differences.collect(), config }
}

impl JobSettings {
    /// A short hash of [`shared`](Self::shared) and `overwrite`. It is the same in every process
    /// and version, and for every way to spell the same values.
    pub fn fingerprint(&self) -> String {
        let mut hasher = fnv::FnvHasher::default();
        let overwrite = self.overwrite().map(|overwrite| overwrite.to_string());
        let normalized = self.normalized();
        for (key, value) in normalized.iter().chain(overwrite.as_deref().map(|v| ("overwrite", v)))
        {
            hasher.write(format!("{key}={}:{value}", value.len()).as_bytes());
        }
        format!("{:016x}", hasher.finish())
    }

    /// The shared settings in their normal spelling, with at most one of `misfire` and `catchUp`.
    pub(super) fn normalized(&self) -> Self {
        let normal = |(key, _): (String, _)| self.in_force(&key).map(|value| (key, value));
        let mut normalized = Self(self.shared().0.into_iter().filter_map(normal).collect());
        if normalized.get("misfire") == Some("false") {
            normalized.0.insert("catchUp".to_owned(), "none".to_owned());
        }
        if normalized.0.contains_key("catchUp") {
            normalized.0.remove("misfire");
        }
        normalized.0.retain(|key, value| key != "timeZone" || !value.is_empty());
        normalized
    }

    /// The value of `key` or its default, in its normal spelling if it has one.
    fn in_force(&self, key: &str) -> Option<String> {
        let value = self.0.get(key);
        if key.starts_with(PROPS_PREFIX) {
            return value.cloned();
        }
        let (_, key) = resolve(key).ok()?;
        key.normalize(value.map_or("", String::as_str)).ok().or_else(|| value.cloned())
    }

    fn overwrite(&self) -> Option<bool> {
        parse_bool(self.get("overwrite")?).ok()
    }
}
