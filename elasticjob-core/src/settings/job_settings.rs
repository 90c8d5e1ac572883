//! One job's settings, as text.

use std::fmt;

use litemap::LiteMap;

use super::keys::resolve;
use super::{
    MASK, MAX_SETTINGS_BYTES, Problem, SettingError, Storage, canonical_key, find_key,
    is_local_only,
};

/// More than can fit into [`MAX_SETTINGS_BYTES`]. It keeps a huge file from being slow to refuse.
const MAX_KEYS: usize = MAX_SETTINGS_BYTES / 16;

/// The settings that were given for one job: canonical keys and their values as typed, sorted by key.
///
/// Props are `props.<name>`, and lists are joined by commas. `Debug` hides secrets.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct JobSettings(pub(super) LiteMap<String, String>);

impl JobSettings {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Checks one value and sets it. `key` may be in any spelling; empty text means the default.
    pub fn set(&mut self, key: &str, value: impl AsRef<str>) -> Result<(), SettingError> {
        let (canonical, key) = resolve(key)?;
        let value = key.trim(value.as_ref());
        key.check(value).map_err(|problem| SettingError::new(&canonical, problem))?;
        if self.0.len() >= MAX_KEYS {
            let problem = Problem::TooLong { length: MAX_KEYS + 1, limit: MAX_KEYS, unit: "keys" };
            return Err(SettingError::new("all settings together", problem));
        }
        self.0.insert(canonical, value.to_owned());
        Ok(())
    }

    /// [`set`](Self::set), for chaining.
    pub fn with(mut self, key: &str, value: impl AsRef<str>) -> Result<Self, SettingError> {
        self.set(key, value).map(|()| self)
    }

    /// The value that was given for `key`, which may be in any spelling.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(&canonical_key(key).ok()?).map(String::as_str)
    }

    /// Unsets `key`, and returns the value that it had.
    pub fn remove(&mut self, key: &str) -> Option<String> {
        self.0.remove(&canonical_key(key).ok()?)
    }

    /// Every key that is set, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// [`iter`](Self::iter), with [`MASK`] for every value that may hold a secret.
    pub fn masked(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().map(|(key, value)| (key, if is_local_only(key, value) { MASK } else { value }))
    }

    /// Whether nothing is set.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes over everything that `stronger` sets.
    pub fn overlay(&mut self, stronger: &Self) {
        // The two keys are one setting, so a weaker `misfire: false` must not undo the choice.
        if stronger.0.contains_key("catchUp") {
            self.0.remove("misfire");
        }
        self.0.extend(stronger.0.clone());
    }

    /// What may be stored in the registry: all but `disabled`, `overwrite` and local-only props.
    pub fn shared(&self) -> Self {
        let mut shared = self.clone();
        shared.0.retain(|key, value| {
            !is_local_only(key, value) && find_key(key).is_none_or(|k| k.storage != Storage::Local)
        });
        shared
    }
}

#[cfg(feature = "runtime")]
impl serde::Serialize for JobSettings {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}

#[cfg(feature = "runtime")]
impl<'de> serde::Deserialize<'de> for JobSettings {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(std::collections::BTreeMap::deserialize(from)?.into_iter().collect()))
    }
}

impl fmt::Debug for JobSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.masked()).finish()
    }
}
