//! Cron schedules in Quartz's dialect, read in a time zone.
//!
//! ```
//! use elasticjob_core::schedule::Schedule;
//!
//! let schedule = Schedule::new("0 0 18 LW * ?", Some("Asia/Shanghai"))?;
//! let next = schedule.next_after("2029-06-20T00:00:00Z".parse()?);
//! assert_eq!(next, Some("2029-06-29T10:00:00Z".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod days;
mod describe;
mod dialect;
mod field;
mod line;
mod zone;

use std::fmt;
use std::sync::Arc;

use chrono::{DateTime, MappedLocalTime, NaiveDateTime, TimeDelta, TimeZone, Utc};

use line::Line;
pub use zone::{Zone, ZoneOffset};

/// The longest cron line, in bytes.
const MAX_CRON_BYTES: usize = 1024;

const SECOND: TimeDelta = TimeDelta::seconds(1);
/// A day before the earliest fire in any zone, and the start of the year 9999.
const SEARCHED_TIMESTAMPS: std::ops::Range<i64> = -172_800..253_370_764_800;

/// Why a cron line or a time zone was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ScheduleError {
    /// The cron line is malformed, or can be read in more than one way.
    #[error("invalid cron {line:?}: {reason}")]
    Cron {
        /// The line, shortened if it is long.
        line: String,
        /// What is wrong, and what to write instead.
        reason: String,
    },
    /// The time zone is not known.
    #[error("unknown time zone {name:?}: {hint}")]
    Zone {
        /// The name, shortened if it is long.
        name: String,
        /// What to write instead.
        hint: String,
    },
}

/// The instants that a cron line names in one time zone. Clones share their data.
///
/// When the clocks change, a fixed time in a gap fires at the first instant after it, a fixed time
/// in a repeated hour fires once, and a line that covers every hour keeps its spacing.
#[derive(Clone)]
pub struct Schedule {
    line: Arc<Line>,
    zone: Zone,
}

impl Schedule {
    /// Reads `cron` in `zone`, an IANA name or a form such as `GMT+8`. `None` is the host's zone.
    pub fn new(cron: &str, zone: Option<&str>) -> Result<Self, ScheduleError> {
        Self::in_zone(cron, zone.map_or_else(|| Ok(Zone::host()), str::parse)?)
    }

    /// Reads `cron` in a zone that is already known.
    pub fn in_zone(cron: &str, zone: Zone) -> Result<Self, ScheduleError> {
        let line = Line::shared(cron)
            .map_err(|reason| ScheduleError::Cron { line: crate::text::shorten(cron), reason })?;
        Ok(Self { line, zone })
    }

    /// The line as Quartz spells it: single spaces, and `?` in one of the two day fields.
    pub fn cron(&self) -> &str {
        &self.line.quartz
    }

    /// The zone in which the line is read.
    pub fn zone(&self) -> Zone {
        self.zone
    }

    /// Whether the line names only dates that do not exist, such as 30 February.
    pub fn never_fires(&self) -> bool {
        self.line.never_fires
    }

    /// The line in plain words, such as `at 09:00, on Monday to Friday`. The zone is left out.
    pub fn describe(&self) -> String {
        describe::describe(&self.line)
    }

    /// The first fire strictly after `after`, or `None` if there are no more.
    pub fn next_after(&self, after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        if self.never_fires() || after.timestamp() >= SEARCHED_TIMESTAMPS.end {
            return None;
        }
        let timestamp = after.timestamp().max(SEARCHED_TIMESTAMPS.start);
        let after = DateTime::from_timestamp(timestamp, 0)?;
        if self.line.covers_every_hour() {
            self.next_keeping_spacing(after)
        } else {
            self.next_fixed_time(after)
        }
    }

    /// Each wall-clock time fires once: on its first occurrence, or at the end of its gap.
    fn next_fixed_time(&self, after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        // In the second pass of a repeated hour, all of that hour has had its turn.
        let seen = match self.zone.setback_around(after) {
            Some(setback) if setback <= after => setback - SECOND,
            _ => after,
        };
        let local = self.line.next_after(self.wall_clock(seen))?;
        match self.zone.from_local_datetime(&local).earliest() {
            Some(fire) => Some(fire.to_utc()),
            None => self.zone.end_of_gap(local),
        }
    }

    /// Every instant whose wall-clock time matches fires, so a repeated hour fires in both passes.
    fn next_keeping_spacing(&self, after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let next = self.next_match(self.wall_clock(after), after);
        match self.zone.setback_around(after) {
            Some(setback) if after < setback && next.is_none_or(|next| next >= setback) => {
                self.next_match(self.wall_clock(setback) - SECOND, setback - SECOND)
            }
            _ => next,
        }
    }

    /// The first matching wall-clock time past `local` that exists, as an instant past `after`.
    fn next_match(&self, mut local: NaiveDateTime, after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        loop {
            local = self.line.next_after(local)?;
            match self.zone.from_local_datetime(&local) {
                MappedLocalTime::Single(fire) => return Some(fire.to_utc()),
                MappedLocalTime::Ambiguous(first, second) => {
                    return Some(if first > after { first } else { second }.to_utc());
                }
                MappedLocalTime::None => {
                    local = self.wall_clock(self.zone.end_of_gap(local)?) - SECOND;
                }
            }
        }
    }

    fn wall_clock(&self, instant: DateTime<Utc>) -> NaiveDateTime {
        instant.with_timezone(&self.zone).naive_local()
    }
}

impl PartialEq for Schedule {
    fn eq(&self, other: &Self) -> bool {
        self.cron() == other.cron() && self.zone == other.zone
    }
}

impl Eq for Schedule {}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schedule({:?} in {})", self.cron(), self.zone)
    }
}
