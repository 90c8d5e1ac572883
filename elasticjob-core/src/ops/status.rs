//! The state of jobs, as operators see it.

use chrono::{DateTime, Utc};
use futures_util::future::join_all;
use serde::Serialize;

use super::{Operations, OpsError, Pause, glance::glance};
use crate::{
    decide::due,
    fire::{FireId, Millis, Outcome, Skip, Status, to_time},
    registry::{Error, Session},
    schedule::Zone,
    settings::{JobSettings, StoredConfig, check_job_name},
    tree::{
        commit::read_children,
        identity,
        paths::JobTree,
        view::{SlotView, View, version_of},
    },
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
    /// For [`Operations::edit`].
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

impl Operations {
    /// The names of all jobs, sorted.
    pub async fn job_names(&self) -> Result<Vec<String>, OpsError> {
        self.names(&self.connector.synced().await?.session).await
    }

    async fn names(&self, session: &dyn Session) -> Result<Vec<String>, OpsError> {
        let mut names = read_children(session, self.namespace.to_string()).await?;
        names.retain(|name| check_job_name(name).is_ok());
        names.sort_unstable();
        Ok(names)
    }

    /// All jobs, sorted by name.
    pub async fn list(&self) -> Result<Vec<JobStatus>, OpsError> {
        let link = self.connector.synced().await?;
        let names = self.names(&link.session).await?;
        let reads: Vec<_> = names.iter().map(|name| self.status(&link.session, name)).collect();
        let (mut jobs, mut denied) = (Vec::new(), None);
        for status in join_all(reads).await {
            match status {
                // Applications with different digests can share a namespace.
                Err(error @ OpsError::Registry(Error::Denied { .. })) => {
                    tracing::warn!(%error, "a job is left out of the list");
                    denied = Some(error);
                }
                status => jobs.extend(status?),
            }
        }
        denied.filter(|_| jobs.is_empty()).map_or(Ok(jobs), Err)
    }

    /// One job.
    pub async fn get(&self, job: &str) -> Result<JobStatus, OpsError> {
        match self.status(&self.connector.synced().await?.session, job).await? {
            Some(status) => Ok(status),
            None => Err(self.no_such_job(job).await),
        }
    }

    async fn status(
        &self,
        session: &dyn Session,
        job: &str,
    ) -> Result<Option<JobStatus>, OpsError> {
        let tree = self.tree(job)?;
        Ok(describe(&tree, &glance(session, &tree).await?, self.now()))
    }
}

pub(super) fn pause_of(view: &View) -> Option<Pause> {
    let by_operator = view.configured().is_some_and(|config| config.job.disabled);
    let all_disabled = !view.servers.is_empty() && view.servers.values().all(|on| !on.value);
    by_operator.then_some(Pause::Operator).or(all_disabled.then_some(Pause::AllServersDisabled))
}

fn describe(tree: &JobTree, view: &View, now: Millis) -> Option<JobStatus> {
    let stored = StoredConfig::parse(view.config_yaml()?).ok();
    let config = view.configured().map(|config| &config.job);
    let pause = pause_of(view);
    let next_fire = match (config, view.plan()) {
        (_, Some(plan)) if !crate::decide::plan::is_changing(view) => {
            plan.timeline.next_after(now).map(to_time)
        }
        (config, _) => config.and_then(|config| config.schedule.as_ref()?.next_after(to_time(now))),
    };
    let shards = view
        .slots
        .iter()
        .filter_map(|(slot, shard)| Some(describe_shard(view, slot.shard()?, shard, now)));
    let shards: Vec<_> = shards.collect();
    let health = if pause.is_some() {
        Health::Paused
    } else if view.eligible().next().is_none() {
        Health::NoInstances
    } else if config.is_none() || shards.iter().any(ShardStatus::has_failed) {
        Health::Failing
    } else if shards.iter().any(|shard| shard.overdue.is_some()) {
        Health::Overdue
    } else {
        Health::Ok
    };
    let instance = |id: &String| InstanceStatus {
        id: id.clone(),
        server: identity::server_of(id).to_owned(),
        java: identity::is_java(id),
        eligible: view.is_eligible(id),
    };
    let servers = view.servers.iter();
    Some(JobStatus {
        name: tree.name().to_owned(),
        function: view
            .function
            .as_ref()
            .and_then(|stored| Some(stored.value.as_ref()?.name.clone())),
        class: view.root.as_ref().map(|root| root.value.clone()).filter(|class| !class.is_empty()),
        health,
        settings: stored.map(|stored| stored.settings()).unwrap_or_default(),
        zone: (view.plan().and_then(|plan| plan.timeline.zone_at(Millis::MAX)))
            .or(config.map(|config| config.zone))
            .unwrap_or_else(Zone::host),
        version: version_of(view.config.as_ref())?,
        config_error: view
            .config
            .as_ref()?
            .value
            .as_ref()
            .err()
            .map(|malformed| malformed.reason.clone()),
        pause,
        next_fire: next_fire.filter(|_| pause.is_none()),
        change_pending: view.plan().is_some_and(|plan| plan.next.is_some()),
        leader: view.leader.as_ref().map(|leader| leader.value.clone()),
        instances: view.instances.iter().map(instance).collect(),
        servers: servers
            .map(|(address, on)| ServerStatus { address: address.clone(), enabled: on.value })
            .collect(),
        shards,
    })
}

fn describe_shard(view: &View, item: u32, shard: &SlotView, now: Millis) -> ShardStatus {
    let record = &shard.record;
    let owner = view.owner(item);
    let run = record.run.as_ref().map(|run| ActiveRun {
        fire: run.fire,
        attempt: run.attempt,
        started: to_time(run.started),
        instance: (record.holder().filter(|holder| view.members.contains_key(*holder)))
            .map(|holder| identity::instance_of(holder).to_owned()),
        retry_at: run.retry_at.map(to_time),
        cancelled: run.cancelled,
    });
    // Java's shards have no record to judge by.
    let plan = view.plan().filter(|_| !shard.disabled && !owner.is_some_and(identity::is_java));
    let overdue = plan.and_then(|plan| {
        plan.timeline.between(due::cursor(plan, shard, now).scheduled, now - due::ON_TIME).next()
    });
    ShardStatus {
        item,
        owner: owner.filter(|owner| view.instances.contains(owner)).map(str::to_owned),
        disabled: shard.disabled,
        run,
        java_runner: shard
            .running
            .as_ref()
            .map(|mark| mark.value.clone())
            .filter(|id| identity::is_java(id)),
        last: record.last.clone(),
        last_success: record.last_success.map(to_time),
        skipped: record.skipped,
        overdue: overdue.map(to_time),
    }
}
