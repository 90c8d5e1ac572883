//! What a cron line means, and when it fires next.

use chrono::{DateTime, FixedOffset, Utc};
use elasticjob_core::schedule::Schedule;
use serde::Serialize;

use crate::failure::{Failure, Kind};

pub(crate) const DEFAULT_FIRES: usize = 5;
const MAX_FIRES: usize = 1000;

#[derive(Debug, Serialize)]
pub(crate) struct Explanation {
    pub cron: String,
    pub zone: String,
    pub meaning: String,
    /// With the zone's offset at each of them.
    pub next_fires: Vec<DateTime<FixedOffset>>,
}

impl Explanation {
    pub fn new(
        cron: &str,
        zone: Option<&str>,
        after: DateTime<Utc>,
        count: usize,
    ) -> Result<Self, Failure> {
        if count > MAX_FIRES {
            return Err(Kind::Invalid.because(format_args!("ask for at most {MAX_FIRES} fires")));
        }
        let schedule = Schedule::new(cron, zone).map_err(Failure::invalid)?;
        let fires =
            std::iter::successors(schedule.next_after(after), |fire| schedule.next_after(*fire));
        let in_zone = |fire: DateTime<Utc>| fire.with_timezone(&schedule.zone()).fixed_offset();
        Ok(Self {
            cron: schedule.cron().to_owned(),
            zone: schedule.zone().to_string(),
            meaning: schedule.describe(),
            next_fires: fires.take(count).map(in_zone).collect(),
        })
    }
}

/// The line in words, if it is one.
pub(crate) fn meaning(cron: &str) -> Option<String> {
    Schedule::new(cron, None).ok().map(|schedule| schedule.describe())
}
