//! The cluster in brief: a line for each job, and for each server and instance.

use std::{collections::BTreeMap, net::Ipv4Addr};

use chrono::{DateTime, Utc};
use elasticjob_core::{
    fire::FireId,
    ops::{Health, JobStatus, Operations, Pause, ShardStatus},
};
use serde::{Deserialize, Serialize};

use crate::{
    failure::{Failure, one_of},
    words,
};

/// What most needs an operator comes first.
pub(crate) const BY_URGENCY: [Health; 5] =
    [Health::Failing, Health::NoInstances, Health::Overdue, Health::Paused, Health::Ok];

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct JobFilter {
    /// Only jobs with this text in their name or description
    pub search: Option<String>,
    /// Only jobs that are failing, no-instances, overdue, paused or ok
    #[cfg_attr(feature = "cli", arg(long))]
    pub health: Option<String>,
}

impl JobFilter {
    pub fn health(&self) -> Result<Option<Health>, Failure> {
        let health = |name| one_of("health", name, &BY_URGENCY, Health::as_str);
        self.health.as_deref().map(health).transpose()
    }

    pub fn matches_search(&self, job: &JobStatus) -> bool {
        let Some(search) = &self.search else { return true };
        let description = job.settings.get("description").unwrap_or_default();
        let text = format!("{} {description}", job.name).to_lowercase();
        search.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }

    pub fn summaries<'a>(&self, jobs: &'a [JobStatus]) -> Result<Vec<JobSummary<'a>>, Failure> {
        let health = self.health()?;
        let jobs = jobs.iter().filter(|job| health.is_none_or(|health| job.health == health));
        Ok(jobs.filter(|job| self.matches_search(job)).map(JobSummary::of).collect())
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct JobSummary<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    pub health: Health,
    pub reason: Option<String>,
    pub cron: Option<&'a str>,
    pub zone: String,
    pub shards: usize,
    pub running: usize,
    pub instances: usize,
    pub last_fire: Option<FireId>,
    pub next_fire: Option<DateTime<Utc>>,
}

impl<'a> JobSummary<'a> {
    pub fn of(job: &'a JobStatus) -> Self {
        let fires = job.shards.iter().flat_map(|shard| {
            let (run, last) = (shard.run.as_ref(), shard.last.as_ref());
            run.map(|run| run.fire).max(last.map(|last| last.fire))
        });
        Self {
            name: &job.name,
            description: job.settings.get("description"),
            health: job.health,
            reason: reason(job),
            cron: job.settings.get("cron"),
            zone: job.zone.to_string(),
            shards: job.shards.len(),
            running: shards_where(job, |shard| shard.run.is_some() || shard.java_runner.is_some())
                .len(),
            instances: job.instances.len(),
            last_fire: fires.max(),
            next_fire: job.next_fire,
        }
    }
}

fn shards_where(job: &JobStatus, test: impl Fn(&ShardStatus) -> bool) -> Vec<u32> {
    job.shards.iter().filter(|shard| test(shard)).map(|shard| shard.item).collect()
}

/// What is behind a job's health.
fn reason(job: &JobStatus) -> Option<String> {
    let shards = |test: fn(&ShardStatus) -> bool, what: &str| {
        let items = shards_where(job, test);
        (!items.is_empty()).then(|| format!("{} {what}", words::some("shard", &items)))
    };
    let fixed = match job.health {
        Health::Paused if job.pause == Some(Pause::Operator) => "by an operator",
        Health::Paused => "all its servers are disabled",
        Health::NoInstances if job.instances.is_empty() => "no process runs it",
        Health::NoInstances => "its instances are disabled or stopping",
        Health::Failing if job.config_error.is_some() => "its stored settings are invalid",
        Health::Failing => return shards(ShardStatus::has_failed, "failed"),
        Health::Overdue => return shards(|shard| shard.overdue.is_some(), "not started"),
        Health::Ok => return shards(|shard| shard.disabled, "disabled"),
    };
    Some(fixed.to_owned())
}

pub(crate) async fn one_or_all(
    operations: &Operations,
    job: Option<&str>,
) -> Result<Vec<JobStatus>, Failure> {
    Ok(match job {
        Some(job) => vec![operations.get(job).await?],
        None => operations.list().await?,
    })
}

/// A host, across jobs.
#[derive(Debug, Default, Serialize)]
pub(crate) struct ServerSummary<'a> {
    pub address: &'a str,
    pub enabled_for: Vec<&'a str>,
    pub disabled_for: Vec<&'a str>,
    pub instances: Vec<InstanceSummary<'a>>,
}

/// A process, across jobs.
#[derive(Debug, Default, Serialize)]
pub(crate) struct InstanceSummary<'a> {
    pub id: &'a str,
    pub java: bool,
    /// It takes no shards of some job, though its server is enabled.
    pub aside: bool,
    pub jobs: Vec<&'a str>,
    pub leads: usize,
    pub shards: usize,
    pub running: usize,
}

impl ServerSummary<'_> {
    pub fn state(&self) -> String {
        match (&self.enabled_for[..], &self.disabled_for[..]) {
            (_, []) => "enabled".to_owned(),
            ([], _) => "disabled".to_owned(),
            (_, jobs) => format!("disabled for {}", words::some("job", jobs)),
        }
    }
}

pub(crate) fn servers(jobs: &[JobStatus]) -> Vec<ServerSummary<'_>> {
    let mut servers = BTreeMap::<&str, ServerSummary<'_>>::new();
    let mut instances = BTreeMap::<&str, (&str, InstanceSummary<'_>)>::new();
    for job in jobs {
        for server in &job.servers {
            let summary = servers.entry(&server.address).or_default();
            let jobs =
                if server.enabled { &mut summary.enabled_for } else { &mut summary.disabled_for };
            jobs.push(&job.name);
        }
        for instance in &job.instances {
            let (server, summary) = instances.entry(&instance.id).or_default();
            (*server, summary.id, summary.java) = (&instance.server, &instance.id, instance.java);
            summary.aside |= !instance.eligible
                && job.servers.iter().any(|on| on.enabled && on.address == instance.server);
            summary.jobs.push(&job.name);
            summary.leads += usize::from(job.leader.as_ref() == Some(&instance.id));
        }
        for shard in &job.shards {
            let runner = shard.run.as_ref().and_then(|run| run.instance.as_deref());
            if let Some((_, owner)) = shard.owner.as_deref().and_then(|id| instances.get_mut(id)) {
                owner.shards += 1;
            }
            let runner = runner.or(shard.java_runner.as_deref());
            if let Some((_, runner)) = runner.and_then(|id| instances.get_mut(id)) {
                runner.running += 1;
            }
        }
    }
    for (server, instance) in instances.into_values() {
        servers.entry(server).or_default().instances.push(instance);
    }
    let named = servers.into_iter().map(|(address, server)| ServerSummary { address, ..server });
    let mut servers: Vec<_> = named.collect();
    servers.sort_by_key(|server| server.address.parse::<Ipv4Addr>().ok());
    servers
}
