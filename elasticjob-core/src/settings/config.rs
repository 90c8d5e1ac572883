//! One job's settings, typed and with the defaults filled in.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use super::names::is_local_prop;
use super::{
    ItemParameters, JobSettings, KEYS, Kind, MASK, MAX_SETTINGS_BYTES, PROPS_PREFIX, Problem,
    SettingError, check_job_name, value,
};
use crate::schedule::{Schedule, Zone};

/// Which missed fires run late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CatchUp {
    /// The most recent one.
    #[default]
    Latest,
    /// Each of them, oldest first.
    All,
    /// None of them.
    None,
}

/// Which runs are written to the history database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum History {
    /// Every run.
    #[default]
    All,
    /// Runs that did not succeed.
    Failures,
    /// No run.
    None,
}

/// What a job's settings mean. `Debug` hides secrets.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobConfig {
    /// The job's name.
    pub name: String,
    /// The cron line in Quartz's spelling. `None` for a job that runs only when triggered.
    pub cron: Option<String>,
    /// The job's time zone.
    pub zone: Zone,
    /// `cron` in `zone`.
    pub schedule: Option<Schedule>,
    /// How many shards each fire has.
    pub sharding_total_count: u32,
    /// A parameter for each shard.
    pub sharding_item_parameters: ItemParameters,
    /// The parameter that every shard receives.
    pub job_parameter: String,
    /// What the job is for.
    pub description: String,
    /// Whether an interrupted run starts again.
    pub failover: bool,
    /// Which missed fires run late. [`CatchUp::None`] whenever `misfire` is false.
    pub catch_up: CatchUp,
    /// Missed fires older than this are skipped.
    pub catch_up_window: Option<Duration>,
    /// Whether Java instances mark their running shards.
    pub monitor_execution: bool,
    /// From local settings, that this host stays out. From `/config`, that the job is paused.
    pub disabled: bool,
    /// Whether local settings replace stored ones: all of them, none, or those that changed.
    pub overwrite: Option<bool>,
    /// Whether shards keep their owners when instances join and leave.
    pub static_sharding: bool,
    /// How far this host's clock may be from the registry's.
    pub max_time_diff: Option<Duration>,
    /// How often the assignment is checked without cause.
    pub reconcile_interval: Option<Duration>,
    /// The sharding strategy's name. `None` is the default strategy.
    pub strategy: Option<String>,
    /// The error handler's name. `None` logs.
    pub error_handler: Option<String>,
    /// The listeners' names.
    pub listeners: Vec<String>,
    /// How long a run may take.
    pub timeout: Option<Duration>,
    /// How many more times a failed run is tried.
    pub retries: u32,
    /// The wait before the first retry.
    pub retry_backoff: Duration,
    /// The most shards that one instance runs at a time.
    pub max_concurrent_shards: Option<NonZeroU32>,
    /// Which runs are written to the history database.
    pub history: History,
    /// The user's props, without `props.` before their names.
    pub props: BTreeMap<String, String>,
}

/// The values in their normal spelling, which is known to parse.
struct Normal {
    values: BTreeMap<&'static str, String>,
    /// Kept parsed, since a cron line costs more to read than all the other values.
    schedule: Option<Schedule>,
}

impl Normal {
    fn read(job_name: &str, settings: &JobSettings) -> Result<Self, Vec<SettingError>> {
        let mut errors = Vec::from_iter(check_job_name(job_name).err());
        let mut values = BTreeMap::new();
        for key in KEYS.iter().filter(|key| key.kind != Kind::Cron) {
            match key.normalize(settings.0.get(key.name).map_or("", String::as_str)) {
                Ok(value) => drop(values.insert(key.name, value)),
                Err(problem) => errors.push(SettingError::new(key.name, problem)),
            }
        }
        let zone = values.get("timeZone").filter(|zone| !zone.is_empty());
        let zone = zone.and_then(|zone| zone.parse().ok());
        let cron = settings.get("cron").unwrap_or_default().trim();
        let schedule = value::schedule(cron, zone.unwrap_or_else(Zone::host))
            .map_err(|problem| errors.push(SettingError::new("cron", problem)))
            .unwrap_or_default();
        let bytes =
            settings.iter().map(|(key, value)| stored_bytes(key) + stored_bytes(value)).sum();
        if let Err(problem) = Problem::check_bytes(bytes, MAX_SETTINGS_BYTES) {
            errors.push(SettingError::new("all settings together", problem));
        }
        if errors.is_empty() { Ok(Self { values, schedule }) } else { Err(errors) }
    }

    fn text(&self, key: &str) -> &str {
        &self.values[key]
    }

    /// `None` if the value is unset, or is a negative number that stands for "off".
    fn get<T: FromStr>(&self, key: &str) -> Option<T> {
        Some(self.text(key)).filter(|text| !text.is_empty())?.parse().ok()
    }

    fn value<T: FromStr + Default>(&self, key: &str) -> T {
        self.get(key).unwrap_or_default()
    }

    fn duration(&self, key: &str) -> Option<Duration> {
        self.get::<humantime::Duration>(key).map(Into::into)
    }
}

/// The most that text takes once it is quoted and escaped, as YAML or as JSON.
fn stored_bytes(text: &str) -> usize {
    const PUNCTUATION: usize = 6;
    let escaped = |character: char| match character {
        '"' | '\\' | '\n' => 2,
        ' '..='~' => 1,
        '\u{a0}'..='\u{2027}' | '\u{202a}'..='\u{d7ff}' => character.len_utf8(),
        ..='\u{ffff}' => 6,
        _ => 12,
    };
    PUNCTUATION + text.chars().map(escaped).sum::<usize>()
}

impl JobConfig {
    /// Fills in the built-in defaults, or returns everything that is wrong.
    pub fn from_settings(
        job_name: &str,
        settings: &JobSettings,
    ) -> Result<Self, Vec<SettingError>> {
        let normal = Normal::read(job_name, settings)?;
        Ok(Self {
            name: job_name.to_owned(),
            cron: normal.schedule.as_ref().map(|schedule| schedule.cron().to_owned()),
            zone: normal.get("timeZone").unwrap_or_else(Zone::host),
            schedule: normal.schedule.clone(),
            sharding_total_count: normal.value("shardingTotalCount"),
            sharding_item_parameters: normal.value("shardingItemParameters"),
            job_parameter: normal.value("jobParameter"),
            description: normal.value("description"),
            failover: normal.value("failover"),
            catch_up: match (normal.value("misfire"), normal.text("catchUp")) {
                (false, _) | (_, "none") => CatchUp::None,
                (true, "all") => CatchUp::All,
                (true, _) => CatchUp::Latest,
            },
            catch_up_window: normal.duration("catchUpWindow"),
            monitor_execution: normal.value("monitorExecution"),
            disabled: normal.value("disabled"),
            overwrite: normal.get("overwrite"),
            static_sharding: normal.value("staticSharding"),
            max_time_diff: normal.get("maxTimeDiffSeconds").map(Duration::from_secs),
            reconcile_interval: normal
                .get::<NonZeroU32>("reconcileIntervalMinutes")
                .map(|minutes| Duration::from_mins(minutes.get().into())),
            strategy: normal.get("jobShardingStrategyType"),
            error_handler: normal.get("jobErrorHandlerType"),
            listeners: value::list(normal.text("jobListenerTypes")).map(str::to_owned).collect(),
            timeout: normal.duration("timeout").filter(|timeout| !timeout.is_zero()),
            retries: normal.value("retries"),
            retry_backoff: normal.duration("retryBackoff").unwrap_or_default(),
            max_concurrent_shards: value::concurrency(normal.text("maxConcurrentShards"))
                .unwrap_or_default(),
            history: match normal.text("history") {
                "failures" => History::Failures,
                "none" => History::None,
                _ => History::All,
            },
            props: props(settings).collect(),
        })
    }

    /// Replaces the local-only props, which the registry is not trusted with, by those of `local`.
    #[must_use]
    pub fn with_local(mut self: Arc<Self>, local: &JobSettings) -> Arc<Self> {
        let shared = self.props.clone().into_iter().filter(|(k, v)| !is_local_prop(k, v));
        let props = shared.chain(props(local).filter(|(k, v)| is_local_prop(k, v))).collect();
        if props != self.props {
            Arc::make_mut(&mut self).props = props;
        }
        self
    }
}

fn props(settings: &JobSettings) -> impl Iterator<Item = (String, String)> {
    let prop = |(key, value): (&str, &str)| {
        Some((key.strip_prefix(PROPS_PREFIX)?.to_owned(), value.to_owned()))
    };
    settings.iter().filter_map(prop)
}

impl fmt::Debug for JobConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let props = self.props.iter();
        let props = props.map(|(k, v)| (k, if is_local_prop(k, v) { MASK } else { v.as_str() }));
        f.debug_struct("JobConfig")
            .field("name", &self.name)
            .field("schedule", &self.schedule)
            .field("sharding_total_count", &self.sharding_total_count)
            .field("sharding_item_parameters", &self.sharding_item_parameters)
            .field("job_parameter", &self.job_parameter)
            .field("failover", &self.failover)
            .field("catch_up", &self.catch_up)
            .field("disabled", &self.disabled)
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .field("props", &props.collect::<BTreeMap<_, _>>())
            .finish_non_exhaustive()
    }
}
