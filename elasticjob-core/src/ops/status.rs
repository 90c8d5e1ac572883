//! The state of jobs, as operators see it.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Pause;
use crate::{
    fire::{FireId, Outcome, Skip, Status},
    schedule::Zone,
    settings::JobSettings,
};

/// A job across the cluster.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct JobStatus {
    /// Its name.
    pub name: String,
    /// The function that it runs, if it was added at run time.
    pub function: Option<String>,
    /// Its Java class or job type.
    pub class: Option<String>,
    /// The worst that applies.
    pub health: Health,
    /// The stored settings.
    pub settings: JobSettings,
    /// The zone of its schedule.
    #[serde(serialize_with = "as_text")]
    pub zone: Zone,
    /// For [`Operations::edit`](super::Operations::edit).
    pub version: i32,
    /// Why the stored configuration is ignored, if it is malformed.
    pub config_error: Option<String>,
    /// Why no fires are due, if that is so.
    pub pause: Option<Pause>,
    /// The next scheduled fire.
    pub next_fire: Option<DateTime<Utc>>,
    /// Whether a new count or new parameters wait for running shards.
    pub change_pending: bool,
    /// The leading instance.
    pub leader: Option<String>,
    /// The live instances.
    pub instances: Vec<InstanceStatus>,
    /// The hosts, with those that are disabled and have no instance.
    pub servers: Vec<ServerStatus>,
    /// The shards.
    pub shards: Vec<ShardStatus>,
}

fn as_text<S: serde::Serializer>(zone: &Zone, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(zone)
}

/// A job's state in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    /// It is paused, or all its servers are disabled.
    Paused,
    /// No instance can run it.
    NoInstances,
    /// A shard's last run did not succeed, or the configuration is malformed.
    Failing,
    /// A shard has not started a fire that is due.
    Overdue,
    /// None of these.
    Ok,
}

impl Health {
    /// The kebab-case name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Paused => "paused",
            Self::NoInstances => "no-instances",
            Self::Failing => "failing",
            Self::Overdue => "overdue",
            Self::Ok => "ok",
        }
    }
}

/// A live instance of a job.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InstanceStatus {
    /// Its id.
    pub id: String,
    /// Its host's address.
    pub server: String,
    /// Whether it is Java ElasticJob.
    pub java: bool,
    /// Whether it can be given shards: it is enabled, not shutting down, and its clock is right.
    pub eligible: bool,
}

/// A host of a job.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ServerStatus {
    /// Its address.
    pub address: String,
    /// Whether its instances get shards.
    pub enabled: bool,
}

/// One shard of a job.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ShardStatus {
    /// Its number.
    pub item: u32,
    /// The live instance that it is assigned to.
    pub owner: Option<String>,
    /// Whether an operator disabled it.
    pub disabled: bool,
    /// The run that has begun and not ended for good.
    pub run: Option<ActiveRun>,
    /// The Java instance that is running it.
    pub java_runner: Option<String>,
    /// How its latest run ended.
    pub last: Option<Outcome>,
    /// The latest fire that it ran with success.
    pub last_success: Option<DateTime<Utc>>,
    /// The latest fires that it skipped.
    pub skipped: Option<Skip>,
    /// The earliest fire that is due and has been neither started nor skipped.
    pub overdue: Option<DateTime<Utc>>,
}

impl ShardStatus {
    /// Whether its latest run failed, or was cut off and left.
    pub fn has_failed(&self) -> bool {
        let status = self.last.as_ref().map(|last| last.status);
        matches!(status, Some(Status::Failed | Status::Interrupted))
    }
}

/// A run in progress, or between two attempts.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ActiveRun {
    /// Its fire.
    pub fire: FireId,
    /// The current or latest attempt.
    pub attempt: u32,
    /// When that attempt began.
    pub started: DateTime<Utc>,
    /// The live instance that runs it. None while it waits for a failover or a retry.
    pub instance: Option<String>,
    /// When the retry is due.
    pub retry_at: Option<DateTime<Utc>>,
    /// Whether an operator has cancelled it.
    pub cancelled: bool,
}
