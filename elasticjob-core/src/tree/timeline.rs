//! Which instants were due: a job's schedules and pauses over time.

use serde::{Deserialize, Serialize};

use super::payload::is_default;
use crate::{
    fire::{Millis, to_time},
    schedule::{Schedule, ScheduleError, Zone},
};

/// Why no fires are due.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pause {
    /// An operator paused the job.
    Operator,
    /// Every server of the job is disabled.
    AllServersDisabled,
}

/// A schedule as configured.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Timing {
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) cron: Option<String>,
    /// `None` in a configuration from Java that leaves the zone to the host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) zone: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) pause: Option<Pause>,
}

impl Timing {
    pub(crate) fn has_schedule_of(&self, other: &Self) -> bool {
        self.cron == other.cron && self.zone == other.zone
    }
}

/// A timing and the instant after which it counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Epoch {
    pub(crate) after: Millis,
    #[serde(flatten)]
    pub(crate) timing: Timing,
    /// Stands in for an unset zone, so that hosts in different zones agree.
    #[serde(default, skip_serializing_if = "is_default")]
    host_zone: Option<String>,
    #[serde(skip)]
    schedule: Option<Schedule>,
}

impl Epoch {
    pub(crate) fn new(after: Millis, timing: Timing, host_zone: Zone) -> Self {
        let host_zone = timing.zone.is_none().then(|| host_zone.to_string());
        Self { after, timing, host_zone, schedule: None }
    }

    fn zone(&self) -> Option<&str> {
        self.timing.zone.as_deref().or(self.host_zone.as_deref())
    }
}

/// Epochs in order. Each one ends where the next begins.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Timeline(Vec<Epoch>);

impl Timeline {
    /// Epochs that no shard still needs are kept up to this number, for reruns.
    const KEPT: usize = 16;
    /// The oldest epochs go beyond this number even so, to bound the node.
    const LIMIT: usize = 100;

    pub(crate) fn new(first: Epoch) -> Self {
        Self(vec![first])
    }

    /// Makes a decoded timeline usable. An epoch stored with time 0 counts from `created`.
    pub(crate) fn prepare(&mut self, created: Millis) -> Result<(), ScheduleError> {
        self.0.shrink_to_fit();
        for epoch in &mut self.0 {
            if epoch.after == 0 {
                epoch.after = created;
            }
            if let (Some(cron), None) = (&epoch.timing.cron, epoch.timing.pause) {
                epoch.schedule = Some(Schedule::new(cron, epoch.zone())?);
            }
        }
        Ok(())
    }

    pub(crate) fn current(&self) -> Option<&Epoch> {
        self.0.last()
    }

    /// Adds an epoch. Every shard has dealt with the fires up to `settled`.
    pub(crate) fn push(&mut self, after: Millis, timing: Timing, settled: Millis) {
        // An unset zone stays what it was, whichever host takes in the edit.
        let zone = self.current().and_then(|epoch| epoch.zone()?.parse().ok());
        self.0.push(Epoch::new(after, timing, zone.unwrap_or(Zone::UTC)));
        while self.0.len() > Self::LIMIT || self.0.len() > Self::KEPT && self.0[1].after <= settled
        {
            self.0.remove(0);
        }
    }

    pub(crate) fn zone_at(&self, time: Millis) -> Option<Zone> {
        let epoch = self.0.iter().rfind(|epoch| epoch.after < time).or(self.0.first())?;
        epoch.zone()?.parse().ok()
    }

    /// The first fire after `time`.
    pub(crate) fn next_after(&self, time: Millis) -> Option<Millis> {
        let ends = self.0.iter().skip(1).map(|next| next.after).chain([Millis::MAX]);
        self.0.iter().zip(ends).filter(|(_, end)| time < *end).find_map(|(epoch, end)| {
            let fire = epoch.schedule.as_ref()?.next_after(to_time(time.max(epoch.after)))?;
            Some(fire.timestamp_millis()).filter(|fire| *fire <= end)
        })
    }

    /// The fires in `(after, until]`.
    pub(crate) fn between(&self, after: Millis, until: Millis) -> impl Iterator<Item = Millis> {
        std::iter::successors(self.next_after(after), |fire| self.next_after(*fire))
            .take_while(move |fire| *fire <= until)
    }

    /// The last fire in `(after, until]`, by bisection, since there can be millions.
    pub(crate) fn latest(&self, after: Millis, mut until: Millis) -> Option<Millis> {
        let mut latest = self.between(after, until).next()?;
        while let Some(next) = self.between(latest, until).next() {
            let middle = next.midpoint(until);
            latest = self.between(middle, until).next().unwrap_or_else(|| {
                until = middle;
                next
            });
        }
        Some(latest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timeline(epochs: &[(Millis, &str, Option<Pause>)]) -> Timeline {
        let epochs = epochs.iter().map(|&(after, cron, pause)| {
            let timing = Timing { cron: Some(cron.into()), zone: Some("UTC".into()), pause };
            Epoch::new(after, timing, Zone::host())
        });
        let mut timeline = Timeline(epochs.collect());
        timeline.prepare(1).unwrap();
        timeline
    }

    #[test]
    fn edits_and_pauses_bound_the_fires() {
        let timeline = timeline(&[
            (1_000, "0/2 * * * * ?", None),
            (6_000, "0/5 * * * * ?", None),
            (16_000, "0/5 * * * * ?", Some(Pause::Operator)),
            (31_000, "0/5 * * * * ?", None),
        ]);
        let fires: Vec<_> = timeline.between(0, 40_000).collect();
        assert_eq!(fires, [2_000, 4_000, 6_000, 10_000, 15_000, 35_000, 40_000]);
        for after in (0..42_000).step_by(500) {
            for until in (after..42_000).step_by(500) {
                assert_eq!(timeline.latest(after, until), timeline.between(after, until).last());
            }
        }
    }

    #[test]
    fn the_latest_of_years_of_fires_is_found() {
        let timeline = timeline(&[(1, "* * * * * ?", None)]);
        assert_eq!(timeline.latest(0, 1_800_000_000_999), Some(1_800_000_000_000));
    }
}
