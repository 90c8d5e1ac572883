//! What is known of an attempt before it starts.

use crate::{fire::FireId, schedule::Zone, settings::JobConfig, tree::identity};
use chrono::{DateTime, Utc};
use std::sync::Arc;

/// The facts of one attempt at one shard of one fire.
#[derive(Clone, Debug)]
pub struct RunInfo {
    /// The job's configuration. For the count and the parameters of this fire, use the fields here.
    pub job: Arc<JobConfig>,
    /// The id of the instance that runs it.
    pub instance: Arc<str>,
    /// The fire.
    pub fire: FireId,
    /// The shard.
    pub item: u32,
    /// How many shards the fire has.
    pub total: u32,
    /// The shard's entry in `shardingItemParameters`.
    pub item_parameter: Option<String>,
    /// `jobParameter`, or the trigger's parameter.
    pub job_parameter: Arc<str>,
    /// The attempt, from 1.
    pub attempt: u32,
    /// Why it starts.
    pub source: RunSource,
    /// See [`ShardingContext::fencing_token`](super::ShardingContext::fencing_token).
    pub fencing_token: u64,
    /// The latest fire that this shard ran with success.
    pub last_success: Option<DateTime<Utc>>,
    /// The zone of the job's schedule.
    pub zone: Zone,
}

impl RunInfo {
    /// The task id in Java's format.
    pub fn task_id(&self) -> String {
        format!("{}@-@{}@-@READY@-@{}", self.job.name, self.item, self.instance)
    }

    /// The address that the instance advertises.
    pub fn server(&self) -> &str {
        identity::server_of(&self.instance)
    }
}

/// Why an attempt starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunSource {
    /// Its time has come.
    Scheduled,
    /// Its time was missed.
    CatchUp,
    /// A manual trigger.
    Manual,
    /// An operator redoes a past fire.
    Rerun,
    /// An earlier attempt was interrupted.
    Failover,
    /// An earlier attempt failed.
    Retry,
}

impl RunSource {
    /// The kebab-case name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Scheduled => "scheduled",
            Self::CatchUp => "catch-up",
            Self::Manual => "manual",
            Self::Rerun => "rerun",
            Self::Failover => "failover",
            Self::Retry => "retry",
        }
    }
}
