//! Reading the status of jobs.

use super::{
    ActiveRun, Health, InstanceStatus, JobStatus, Operations, OpsError, Pause, ServerStatus,
    ShardStatus, glance::glance,
};
use crate::{
    decide::due,
    fire::{Millis, to_time},
    registry::{Error, Session},
    schedule::Zone,
    settings::{StoredConfig, check_job_name},
    tree::{
        commit::read_children,
        identity,
        paths::JobTree,
        view::{SlotView, View, version_of},
    },
};
use futures_util::future::join_all;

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
