//! What an instance knows about its own part in a job, beyond the registry.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use crate::{
    fire::{Millis, Status},
    schedule::Zone,
    settings::{JobConfig, JobSettings},
    tree::{
        configured::Configured,
        paths::Slot,
        payload::Member,
        record::{News, Run},
    },
};

/// Where a job's settings come from.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    /// The application declares it, with settings that have this fingerprint.
    Declared { fingerprint: String },
    /// It was added at run time, for this function.
    Added { function: String },
}

#[derive(Debug)]
pub(crate) struct Me {
    pub(crate) instance: Arc<str>,
    pub(crate) host_zone: Zone,
    pub(crate) origin: Origin,
    pub(crate) class: Option<String>,
    pub(crate) settings: JobSettings,
    /// The local `disabled` and `overwrite`.
    pub(crate) disabled: bool,
    pub(crate) overwrite: Option<bool>,
    /// The names of the once-per-fire listeners that are linked here.
    pub(crate) once: Arc<[String]>,

    /// The last good `/config`.
    pub(crate) stored: Option<Arc<Configured>>,
    /// The same with the local-only settings, or the local settings until there is one.
    pub(crate) config: Arc<JobConfig>,

    pub(crate) session: i64,
    pub(crate) session_timeout: Duration,
    pub(crate) member: String,
    /// This session's member node was seen.
    pub(crate) joined: bool,
    /// The registry has lost its data since this instance last joined.
    pub(crate) registry_emptied: bool,
    /// Whether its server was enabled when last seen. `None` before the first join.
    pub(crate) server_enabled: Option<bool>,
    /// The start-up comparison of local and stored settings is done.
    pub(crate) merged: bool,
    pub(crate) leaving: bool,
    /// Its clock is further off than `maxTimeDiffSeconds`.
    pub(crate) clock_is_wrong: bool,
    /// The session has room for ephemeral `running` nodes.
    pub(crate) ephemeral_running: bool,

    pub(crate) runs: BTreeMap<Slot, Box<LocalRun>>,
    /// Shards that wait for `maxConcurrentShards`, and since when. Waiting is not missing a fire.
    pub(crate) queued: BTreeMap<Slot, Millis>,
    /// News that was reported here, and may still be in its record.
    pub(crate) told: BTreeMap<Slot, Box<News>>,
    /// As leader: what the current assignment was made from.
    pub(crate) sharded_for: Option<ShardingInput>,
    /// The trigger that this instance's last Java trigger node belonged to.
    pub(crate) relayed: Option<u64>,
}

impl Me {
    pub(crate) fn stands_aside(&self) -> bool {
        self.leaving || self.clock_is_wrong
    }

    pub(crate) fn fingerprint(&self) -> Option<&String> {
        match &self.origin {
            Origin::Declared { fingerprint } => Some(fingerprint),
            Origin::Added { .. } => None,
        }
    }

    pub(crate) fn as_member(&self) -> Member {
        Member {
            fingerprint: self.fingerprint().cloned(),
            aside: self.stands_aside(),
            once: self.once.to_vec(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ShardingInput {
    pub(crate) instances: Vec<String>,
    pub(crate) count: u32,
    pub(crate) strategy: Option<String>,
}

/// An attempt that this instance has claimed and not yet accounted for.
#[derive(Debug)]
pub(crate) struct LocalRun {
    pub(crate) claim: Run,
    pub(crate) state: Attempt,
    /// A checkpoint that waits to be stored.
    pub(crate) checkpoint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Attempt {
    Running,
    /// The handler was never entered: the claim's reply was lost, or the lease had lapsed.
    NotStarted,
    Ended(Ending),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ending {
    pub(crate) status: Status,
    pub(crate) message: Option<String>,
    pub(crate) at: Millis,
    /// Another attempt follows.
    pub(crate) again: bool,
}
