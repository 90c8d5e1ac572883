//! What an operator can do. Commands, forms and the JSON API all come down to an [`Action`].

use std::{collections::BTreeMap, time::Duration};

use elasticjob_core::{
    fire::{FireId, Outcome},
    ops::{Operations, Rerun, Triggered},
    settings::canonical_key,
};
use serde::{Deserialize, Serialize};

use crate::{
    failure::{Failure, Kind},
    words,
};

/// A misspelled field is refused, since `cancel` without its shard would cancel them all.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Action {
    Trigger { job: String, parameter: Option<String> },
    Rerun { job: String, fire: FireId, shards: Option<Vec<u32>>, shard_count: Option<u32> },
    Pause { job: String },
    Resume { job: String },
    Edit { job: String, settings: BTreeMap<String, Option<String>>, version: Option<i32> },
    Cancel { job: String, shard: Option<u32> },
    EnableShard { job: String, shard: u32 },
    DisableShard { job: String, shard: u32 },
    EnableServer { job: Option<String>, server: String },
    DisableServer { job: Option<String>, server: String },
    Shutdown { job: Option<String>, instance: String },
    Remove { job: String },
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Done {
    pub message: String,
    #[serde(flatten)]
    pub triggered: Option<Triggered>,
    /// The jobs that a change to a server or an instance applied to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<String>,
    /// The shards whose runs were cancelled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<u32>,
    /// How each shard ended, after a wait.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outcomes: Vec<Outcome>,
    /// Why a wait gave no outcomes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
}

impl Done {
    /// The fire is queued whatever becomes of the wait, so an error would invite a second one.
    pub async fn wait(&mut self, operations: &Operations, limit: Duration) {
        let Some(triggered) = &self.triggered else { return };
        match tokio::time::timeout(limit, operations.wait(triggered)).await {
            Ok(Ok(outcomes)) => self.outcomes = outcomes,
            Ok(Err(error)) => self.unfinished = Some(error.to_string()),
            Err(_) => self.unfinished = Some("the wait timed out, and the fire goes on".to_owned()),
        }
    }
}

/// What to ask before an action that does harm when it is a slip.
pub(crate) struct Question {
    pub title: String,
    pub consequence: &'static str,
    pub is_destructive: bool,
}

impl Action {
    pub fn rerun(job: &str, fire: FireId, shards: Option<Vec<u32>>) -> Self {
        Self::Rerun { job: job.to_owned(), fire, shards, shard_count: None }
    }

    pub fn job(&self) -> Option<&str> {
        use Action::*;
        match self {
            Trigger { job, .. } | Rerun { job, .. } | Edit { job, .. } => Some(job),
            Pause { job } | Resume { job } | Remove { job } | Cancel { job, .. } => Some(job),
            EnableShard { job, .. } | DisableShard { job, .. } => Some(job),
            EnableServer { job, .. } | DisableServer { job, .. } | Shutdown { job, .. } => {
                job.as_deref()
            }
        }
    }

    pub fn question(&self) -> Option<Question> {
        let job = self.job().unwrap_or("all jobs");
        let (title, consequence) = match self {
            Self::Trigger { .. } => (
                format!("Trigger {job}?"),
                "Every shard runs once, now or after its run in progress. The schedule stays.",
            ),
            Self::Rerun { .. } => (
                format!("Rerun a fire of {job}?"),
                "The shards run again with that fire's time and parameters, so their side effects \
                 can repeat.",
            ),
            Self::Pause { .. } => (
                format!("Pause {job}?"),
                "Runs in progress finish. Fires during the pause are not made up for, and the \
                 pause outlasts restarts.",
            ),
            Self::Cancel { shard, .. } => (
                match shard {
                    Some(shard) => format!("Cancel the run of shard {shard} of {job}?"),
                    None => format!("Cancel all runs of {job}?"),
                },
                "A cancelled run stops where it is, counts as failed and is not retried.",
            ),
            Self::DisableShard { shard, .. } => (
                format!("Disable shard {shard} of {job}?"),
                "The shard skips every fire until it is enabled. No other shard does its work.",
            ),
            Self::DisableServer { server, .. } => (
                format!("Disable server {server} for {job}?"),
                "Its shards move to the other servers. A job with no enabled server is paused.",
            ),
            Self::Shutdown { instance, .. } => (
                format!("Shut down {job} on instance {instance}?"),
                "Running shards get the shutdown timeout to finish, and the others move at once. \
                 Only a restart of the process brings the instance back.",
            ),
            Self::Remove { .. } => (
                format!("Remove {job}?"),
                "Its runs are cancelled, and its settings and records are deleted for good. If an \
                 application declares the job, it returns when that application next starts.",
            ),
            Self::Resume { .. } | Self::Edit { .. } => return None,
            Self::EnableShard { .. } | Self::EnableServer { .. } => return None,
        };
        let is_destructive =
            !matches!(self, Self::Trigger { .. } | Self::Rerun { .. } | Self::Pause { .. });
        Some(Question { title, consequence, is_destructive })
    }

    pub async fn perform(&self, operations: &Operations) -> Result<Done, Failure> {
        let said = |message| Done { message, ..Done::default() };
        let enabled = matches!(self, Self::EnableShard { .. } | Self::EnableServer { .. });
        let switched = if enabled { "Enabled" } else { "Disabled" };
        Ok(match self {
            Self::Trigger { job, parameter } => {
                let triggered = operations.trigger(job, parameter.as_deref()).await?;
                let message = format!("Triggered {job} as fire {}.", triggered.fire);
                Done { triggered: Some(triggered), ..said(message) }
            }
            Self::Rerun { job, fire, shards, shard_count } => {
                let which = match shards.as_deref() {
                    None => "all shards".to_owned(),
                    Some([]) => {
                        return Err(Kind::Invalid.because("name a shard, or leave out `shards`"));
                    }
                    Some(shards) => words::some("shard", shards),
                };
                let items = shards.iter().flatten().copied().collect();
                let rerun = Rerun { fire: *fire, items, count: *shard_count };
                let triggered = Some(operations.rerun(job, &rerun).await?);
                Done { triggered, ..said(format!("Queued a rerun of {job} {fire} on {which}.")) }
            }
            Self::Pause { job } => {
                operations.pause(job).await?;
                said(format!("Paused {job}."))
            }
            Self::Resume { job } => {
                operations.resume(job).await?;
                said(format!("Resumed {job}."))
            }
            Self::Edit { job, settings, version } => {
                let keys = canonical_keys(settings.keys())?;
                let changes = settings.iter().map(|(key, value)| (&**key, value.as_deref()));
                operations.edit(job, &changes.collect::<Vec<_>>(), *version).await?;
                said(format!("Saved {} of {job}.", keys.join(", ")))
            }
            Self::Cancel { job, shard } => {
                let shards = operations.cancel(job, *shard).await?;
                let message = format!("Cancelled {} of {job}.", words::some("shard", &shards));
                Done { shards, ..said(message) }
            }
            Self::EnableShard { job, shard } | Self::DisableShard { job, shard } => {
                operations.set_shard_enabled(job, *shard, enabled).await?;
                said(format!("{switched} shard {shard} of {job}."))
            }
            Self::EnableServer { job, server } | Self::DisableServer { job, server } => {
                let jobs = operations.set_server_enabled(job.as_deref(), server, enabled).await?;
                let message = format!("{switched} {server} for {}.", words::some("job", &jobs));
                Done { jobs, ..said(message) }
            }
            Self::Shutdown { job, instance } => {
                let jobs = operations.shut_down_instance(job.as_deref(), instance).await?;
                let message = format!("Shutting down {} on {instance}.", words::some("job", &jobs));
                Done { jobs, ..said(message) }
            }
            Self::Remove { job } => {
                operations.remove(job).await?;
                said(format!("Removed {job}."))
            }
        })
    }
}

/// The keys of an edit, which must name at least one setting and none twice.
pub(crate) fn canonical_keys<'a>(
    keys: impl Iterator<Item = &'a String>,
) -> Result<Vec<String>, Failure> {
    let mut canonical = Vec::new();
    for key in keys {
        let key = canonical_key(key).map_err(Failure::invalid)?;
        if canonical.contains(&key) {
            return Err(Kind::Invalid.because(format_args!("{key} is given twice: keep one")));
        }
        canonical.push(key);
    }
    match canonical.is_empty() {
        true => Err(Kind::Invalid.because("no setting was changed")),
        false => Ok(canonical),
    }
}
