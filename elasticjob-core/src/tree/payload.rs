//! The versioned encoding of our own nodes, and the small payloads.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::{RawValue, to_raw_value};

use super::{identity, plan::Terms};
use crate::{
    fire::{FireId, Millis},
    settings::JobSettings,
};

/// Raise this only for a change that an older release must not act on. New fields need no raise.
const FORMAT: u32 = 1;

pub(crate) const SERVER_ENABLED: &str = "ENABLED";
pub(crate) const SERVER_DISABLED: &str = "DISABLED";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    /// Written by a later release, and so to be left alone.
    Newer,
    /// Not ours any more, and so to be replaced.
    Corrupt,
}

/// A JSON object whose first field is the format's version.
pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        v: u32,
        #[serde(flatten)]
        value: &'a T,
    }
    serde_json::to_vec(&Versioned { v: FORMAT, value }).expect("payloads are structs of plain data")
}

pub(crate) fn decode<T: DeserializeOwned>(data: &[u8]) -> Result<T, Unreadable> {
    #[derive(Deserialize)]
    struct Version {
        v: u32,
    }
    match serde_json::from_slice(data) {
        Ok(Version { v: FORMAT }) => serde_json::from_slice(data).map_err(|_| Unreadable::Corrupt),
        Ok(Version { v }) if v > FORMAT => Err(Unreadable::Newer),
        _ => Err(Unreadable::Corrupt),
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Java's payload for an instance node.
pub(crate) fn instance_yaml(instance: &str) -> String {
    format!("jobInstanceId: {instance}\nserverIp: {}\n", identity::server_of(instance))
}

/// What an instance says about itself during one session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Member {
    /// Of its local settings. A job added at run time has none.
    pub(crate) fingerprint: Option<String>,
    /// It is shutting down, or its clock is too far off: give it no shards.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) aside: bool,
    /// The once-per-fire listeners that it can run.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) once: Vec<String>,
}

/// The local settings that were last merged into `/config`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Applied {
    /// Left as JSON, which is a quarter of the size, since only a merge reads it.
    settings: Box<RawValue>,
    pub(crate) fingerprint: String,
    /// Fingerprints that were applied before, latest last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) superseded: Vec<String>,
}

impl Applied {
    pub(crate) fn new(
        settings: &JobSettings,
        fingerprint: String,
        superseded: Vec<String>,
    ) -> Self {
        let settings = to_raw_value(settings).expect("settings are a map of strings");
        Self { settings, fingerprint, superseded }
    }

    pub(crate) fn settings(&self) -> Option<JobSettings> {
        serde_json::from_str(self.settings.get()).ok()
    }
}

/// Marks a job that was added at run time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Function {
    pub(crate) name: String,
}

/// The payload of the trigger queue's parent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct QueueHead {
    pub(crate) last: u64,
    /// The latest trigger that came through Java's nodes.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) relayed: Option<Relayed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Relayed {
    pub(crate) number: u64,
    /// Java recreates the parent of its trigger nodes on each call.
    pub(crate) parent_czxid: i64,
    pub(crate) at: Millis,
}

/// A queued manual fire or rerun.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Trigger {
    pub(crate) fire: FireId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) parameter: Option<Arc<str>>,
    /// Set for a rerun: the terms of the original fire.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) rerun: Option<Arc<Terms>>,
    /// The shards to run; all if empty.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) items: BTreeSet<u32>,
}

impl Trigger {
    /// The items that `shard` runs while the job has `count` shards. A rerun can have more items
    /// than the job has shards now, and those take turns.
    pub(crate) fn items_of(&self, shard: u32, count: u32) -> impl Iterator<Item = u32> {
        (shard..self.total(count))
            .step_by(count.max(1) as usize)
            .filter(|item| self.items.is_empty() || self.items.contains(item))
    }

    /// How many outcomes it will have.
    pub(crate) fn size(&self, count: u32) -> usize {
        if self.items.is_empty() { self.total(count) as usize } else { self.items.len() }
    }

    pub(crate) fn total(&self, count: u32) -> u32 {
        self.rerun.as_ref().map_or(count, |terms| terms.count)
    }
}

/// A fire whose start listeners have run and whose end listeners have not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OpenFire {
    pub(crate) fire: FireId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) trigger: Option<u64>,
    /// The start was missed, so the shards skip the fire too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) skipped: bool,
}

impl OpenFire {
    pub(crate) fn name_of(fire: FireId, trigger: Option<u64>) -> String {
        trigger.map_or_else(|| format!("at-{}", fire.millis), |number| format!("trigger-{number}"))
    }
}
