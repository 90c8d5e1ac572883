//! Which fire the shards of this instance owe next.

use chrono::{DateTime, TimeDelta, Utc};
use elasticjob_core::{fire::FireId, ops::JobStatus, schedule::Schedule, settings::JobConfig};
use litemap::LiteMap;

/// A fire that is later than this is checked with the registry. It must exceed the few seconds for
/// which the registry's reader still counts a fire as on time.
pub(super) const GRACE: TimeDelta = TimeDelta::seconds(10);

#[derive(Default)]
pub(super) struct Due {
    /// `None` while the job is paused or has no cron line.
    schedule: Option<Schedule>,
    /// Each owned shard has dealt with the fires up to its time.
    dealt_with: LiteMap<u32, DateTime<Utc>>,
}

impl Due {
    pub fn owned(&self) -> usize {
        self.dealt_with.len()
    }

    pub fn next(&self) -> Option<DateTime<Utc>> {
        self.schedule.as_ref()?.next_after(*self.dealt_with.values().min()?)
    }

    pub fn configure(&mut self, job: &JobConfig, now: DateTime<Utc>) {
        let schedule = job.schedule.clone().filter(|_| !job.disabled);
        if schedule != self.schedule {
            self.schedule = schedule;
            self.dealt_with.iter_mut().for_each(|(_, time)| *time = now);
        }
    }

    pub fn assign(&mut self, items: &[u32], now: DateTime<Utc>) {
        let since = |item| self.dealt_with.get(item).copied().unwrap_or(now);
        self.dealt_with = items.iter().map(|item| (*item, since(item))).collect();
    }

    pub fn deal_with(&mut self, item: u32, fire: FireId) {
        if let Some(time) = self.dealt_with.get_mut(&item).filter(|_| !fire.is_manual()) {
            *time = fire.time().max(*time);
        }
    }

    /// Events miss what other instances did, such as a former owner that ran the fire.
    pub fn correct(&mut self, status: &JobStatus, asked: DateTime<Utc>) {
        for shard in &status.shards {
            if let Some(time) = self.dealt_with.get_mut(&shard.item) {
                let overdue = shard.overdue.filter(|_| status.pause.is_none());
                let known = overdue.map_or(asked - GRACE, |fire| fire - TimeDelta::milliseconds(1));
                *time = known.max(*time);
            }
        }
    }
}
