//! A scenario's job: its settings, and how its runs behave.

use elasticjob_core::settings::{CatchUp, JobSettings};

use super::dice::{Dice, MAX_SHARDS};
use crate::time::{Ms, SECOND};

pub const LISTENER: &str = "audit";

#[derive(Debug)]
pub struct JobSpec {
    pub name: &'static str,
    cron: String,
    count: u32,
    pub catch_up: CatchUp,
    pub catch_up_window: Option<Ms>,
    pub failover: bool,
    pub retries: u32,
    pub retry_backoff: Ms,
    pub timeout: Option<Ms>,
    pub max_concurrent_shards: Option<usize>,
    pub max_time_diff: Option<Ms>,
    static_sharding: bool,
    pub has_listener: bool,
    /// Each run behaves in one of these ways.
    pub behaviours: Vec<Behaviour>,
}

#[derive(Clone, Copy, Debug)]
pub enum Behaviour {
    Short,
    /// Takes seconds, and stops when it is cancelled.
    Long,
    /// Takes seconds, and never looks at its cancellation.
    Deaf,
    Checkpointing,
    /// Goes on until it is asked to yield.
    Streaming,
    Failing,
    Panicking,
    /// Kills the process that runs it.
    Poisonous,
}

impl JobSpec {
    pub fn new(name: &'static str, dice: &mut Dice) -> Self {
        use Behaviour::*;
        let mut behaviours = vec![Short; dice.0.usize(1..=3)];
        let others = [Long, Deaf, Checkpointing, Streaming, Failing, Panicking];
        behaviours.extend((0..dice.span(0..=4)).map(|_| dice.pick(&others)));
        behaviours.extend(dice.one_in(25).then_some(Poisonous));
        Self {
            name,
            cron: dice.cron(),
            count: dice.count(),
            catch_up: dice.pick(&[CatchUp::Latest, CatchUp::Latest, CatchUp::All, CatchUp::None]),
            catch_up_window: dice.one_in(8).then_some(6 * SECOND),
            failover: !dice.one_in(6),
            retries: dice.pick(&[0, 0, 1, 2]),
            retry_backoff: dice.pick(&[50, 400]),
            timeout: dice.one_in(5).then(|| dice.span(500..=4 * SECOND)),
            max_concurrent_shards: dice.one_in(6).then(|| dice.0.usize(1..=2)),
            max_time_diff: dice.one_in(10).then_some(2 * SECOND),
            static_sharding: dice.one_in(10),
            has_listener: dice.one_in(6),
            behaviours,
        }
    }

    pub fn settings(&self) -> JobSettings {
        let millis = |span: Ms| format!("{span}ms");
        let values = [
            ("cron", Some(self.cron.clone())),
            ("timeZone", Some("UTC".into())),
            ("shardingTotalCount", Some(self.count.to_string())),
            ("shardingItemParameters", Some(item_parameters(0))),
            ("catchUp", Some(format!("{:?}", self.catch_up).to_lowercase())),
            ("catchUpWindow", self.catch_up_window.map(millis)),
            ("failover", Some(self.failover.to_string())),
            ("retries", Some(self.retries.to_string())),
            ("retryBackoff", Some(millis(self.retry_backoff))),
            ("timeout", self.timeout.map(millis)),
            ("maxConcurrentShards", self.max_concurrent_shards.map(|cap| cap.to_string())),
            ("maxTimeDiffSeconds", self.max_time_diff.map(|limit| (limit / SECOND).to_string())),
            ("staticSharding", Some(self.static_sharding.to_string())),
            ("jobListenerTypes", self.has_listener.then(|| LISTENER.into())),
        ];
        let given = values.into_iter().filter_map(|(key, value)| Some((key, value?)));
        given.fold(JobSettings::new(), |settings, (key, value)| {
            settings.with(key, value).expect("scenarios have valid settings")
        })
    }
}

/// All shards get the same text, so that any two can be compared.
pub fn item_parameters(tag: Ms) -> String {
    (0..MAX_SHARDS).map(|item| format!("{item}=i{tag}")).collect::<Vec<_>>().join(",")
}
