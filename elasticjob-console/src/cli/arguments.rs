//! The commands and their options. The doc comments are the help text.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use chrono::{DateTime, Utc};
use clap::{Args, Parser, Subcommand};
use elasticjob_core::{fire::FireId, settings::parse_duration};

use crate::{
    action::{Action, canonical_keys},
    explain::DEFAULT_FIRES,
    failure::Failure,
    history::HistoryFilter,
    overview::JobFilter,
};

/// See and steer an ElasticJob cluster
///
/// It finds the cluster as an application does: in application.yml and in ELASTICJOB_* variables.
#[derive(Debug, Parser)]
#[command(name = "elasticjob", version)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub source: Source,
    /// Print JSON, for scripts
    #[arg(long, global = true, help_heading = GLOBAL)]
    pub json: bool,
}

const GLOBAL: &str = "Global options";

#[derive(Debug, Args)]
#[command(next_help_heading = GLOBAL)]
pub(super) struct Source {
    /// Read this file, or application.yml in this directory
    #[arg(long, short, global = true, value_name = "PATH")]
    pub config: Option<PathBuf>,
    /// ZooKeeper's addresses, in place of elasticjob.regcenter.serverlists
    #[arg(long, global = true, value_name = "HOST:PORT,...")]
    pub servers: Option<String>,
    /// In place of elasticjob.regcenter.namespace
    #[arg(long, short, global = true)]
    pub namespace: Option<String>,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    #[command(flatten)]
    Look(Look),
    /// List past attempts, newest first, from the history database
    History(HistoryFilter),
    #[command(flatten)]
    Steer(Steer),
    /// Explain a cron line, and list its next fires
    Cron {
        /// The line, in quotes
        line: String,
        /// Its time zone [default: this host's]
        #[arg(long, short)]
        zone: Option<String>,
        /// List the fires after this time, such as 2027-01-02T10:00:00Z [default: now]
        #[arg(long, value_name = "TIME")]
        after: Option<DateTime<Utc>>,
        /// How many fires to list
        #[arg(long, default_value_t = DEFAULT_FIRES)]
        count: usize,
    },
    /// Serve the web console
    Console(Serve),
    /// Run three instances and the console in this process, with no ZooKeeper
    Demo(Serve),
    /// Print the script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, Subcommand)]
pub(super) enum Look {
    /// List the jobs, with their health and next fire
    List(JobFilter),
    /// Show a job: its shards, their owners and last outcomes, and its settings
    Show { job: String },
    /// List the servers and their instances
    Instances {
        /// Only those of this job
        #[arg(long)]
        job: Option<String>,
    },
    /// Print the registry's nodes, with secrets masked
    Dump {
        /// Only those of this job
        job: Option<String>,
    },
}

#[derive(Debug, Subcommand)]
pub(super) enum Steer {
    /// Fire a job now, on every shard
    Trigger {
        job: String,
        /// Replaces jobParameter for this fire
        #[arg(long, short, allow_hyphen_values = true)]
        parameter: Option<String>,
        #[command(flatten)]
        wait: Wait,
    },
    /// Run a past fire again, or some of its shards
    Rerun {
        job: String,
        /// Its time with an offset, such as 2027-01-02T10:00:00+08:00, or its id from `show`
        fire: FireId,
        /// Only these shards, separated by commas
        #[arg(long = "shard", short, value_name = "SHARD", value_delimiter = ',')]
        shards: Option<Vec<u32>>,
        /// How many shards the fire had, if the job has no record of it
        #[arg(long, value_name = "COUNT")]
        shard_count: Option<u32>,
        #[command(flatten)]
        wait: Wait,
    },
    /// Stop a job from firing, on every instance
    Pause { job: String },
    /// Let a paused job fire again
    Resume { job: String },
    /// Take a server or a shard out of service
    #[command(subcommand)]
    Disable(Part),
    /// Put a server or a shard back into service
    #[command(subcommand)]
    Enable(Part),
    /// Cancel a job's runs in progress
    Cancel {
        job: String,
        /// Only the run of this shard
        #[arg(long, short)]
        shard: Option<u32>,
    },
    /// Change a job's settings, for the whole cluster
    Edit {
        job: String,
        /// Such as 'cron=0 0 9 * * ?' or shardingTotalCount=4
        #[arg(value_name = "KEY=VALUE", value_parser = assignment)]
        #[arg(required_unless_present = "unset")]
        settings: Vec<(String, String)>,
        /// Restore this key's default
        #[arg(long, value_name = "KEY")]
        unset: Vec<String>,
        /// Refuse if the job was edited since `show` gave this version
        #[arg(long, value_name = "VERSION")]
        if_version: Option<i32>,
    },
    /// Stop the jobs of an instance, until its process restarts
    Shutdown {
        /// Its id, from `instances`
        instance: String,
        /// Only this job
        #[arg(long)]
        job: Option<String>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Delete a job from the registry
    Remove {
        job: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Debug, Subcommand)]
pub(super) enum Part {
    /// A host, with all instances on it
    Server {
        /// Its address, from `instances`
        address: String,
        /// Only for this job
        #[arg(long)]
        job: Option<String>,
    },
    /// One shard of a job
    Shard { job: String, shard: u32 },
}

#[derive(Clone, Copy, Debug, Default, Args)]
pub(super) struct Wait {
    /// Wait for every shard, and fail unless all succeed
    #[arg(long, short)]
    pub wait: bool,
    /// Stop waiting after this long, such as 30s or 5m. The runs go on
    #[arg(long, requires = "wait", value_parser = parse_duration, value_name = "DURATION")]
    pub timeout: Option<Duration>,
}

#[derive(Debug, Args)]
pub(super) struct Serve {
    /// The IP address to listen on. Any but loopback needs a password [default: 127.0.0.1]
    #[arg(long)]
    pub address: Option<String>,
    /// The port to listen on; 0 takes a free one [default: 8899]
    #[arg(long, short)]
    pub port: Option<u16>,
    /// Refuse every change
    #[arg(long)]
    pub read_only: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("write KEY=VALUE, in quotes if the value has spaces, as in 'cron=0 0 9 * * ?'")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

impl Steer {
    pub fn wait(&self) -> Wait {
        match self {
            Self::Trigger { wait, .. } | Self::Rerun { wait, .. } => *wait,
            _ => Wait::default(),
        }
    }

    /// Only what no other command undoes is asked about.
    pub fn must_ask(&self) -> bool {
        matches!(self, Self::Shutdown { yes: false, .. } | Self::Remove { yes: false, .. })
    }

    pub fn into_action(self) -> Result<Action, Failure> {
        Ok(match self {
            Self::Trigger { job, parameter, .. } => Action::Trigger { job, parameter },
            Self::Rerun { job, fire, shards, shard_count, .. } => {
                Action::Rerun { job, fire, shards, shard_count }
            }
            Self::Pause { job } => Action::Pause { job },
            Self::Resume { job } => Action::Resume { job },
            Self::Disable(Part::Shard { job, shard }) => Action::DisableShard { job, shard },
            Self::Enable(Part::Shard { job, shard }) => Action::EnableShard { job, shard },
            Self::Disable(Part::Server { address, job }) => {
                Action::DisableServer { job, server: address }
            }
            Self::Enable(Part::Server { address, job }) => {
                Action::EnableServer { job, server: address }
            }
            Self::Cancel { job, shard } => Action::Cancel { job, shard },
            Self::Edit { job, settings, unset, if_version } => {
                // A map would hide a key that is given twice.
                canonical_keys(settings.iter().map(|(key, _)| key).chain(&unset))?;
                let set = settings.into_iter().map(|(key, value)| (key, Some(value)));
                let settings =
                    BTreeMap::from_iter(set.chain(unset.into_iter().map(|key| (key, None))));
                Action::Edit { job, settings, version: if_version }
            }
            Self::Shutdown { instance, job, .. } => Action::Shutdown { job, instance },
            Self::Remove { job, .. } => Action::Remove { job },
        })
    }
}
