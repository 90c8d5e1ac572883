//! A parsed cron line, and the wall-clock times that it names.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime};

use super::days::Days;
use super::dialect::{DAY_OF_MONTH, DAY_OF_WEEK, quartz_fields};
use super::field::{Field, HOURS, MINUTES, MONTHS, SECONDS, Set, YEARS};

/// Every calendar that a year can have comes round within this many years.
const CALENDAR_CYCLE_YEARS: i32 = 40;

static IN_USE: Mutex<InUse> = Mutex::new(InUse { lines: BTreeMap::new(), sweep_at: 0 });

struct InUse {
    lines: BTreeMap<Box<str>, Weak<Line>>,
    /// The number of entries at which those of dropped lines are cleared out.
    sweep_at: usize,
}

pub(super) struct Line {
    pub quartz: Box<str>,
    pub seconds: Set,
    pub minutes: Set,
    pub hours: Set,
    pub days: Days,
    pub months: Set,
    /// Sorted. `None` is every year.
    pub years: Option<Box<[u32]>>,
    pub never_fires: bool,
    /// Steps through the times of a day. It knows no `L`, `W` or `#`, so dates are found here.
    times: cron::Schedule,
}

impl Line {
    /// A line is large and slow to read, and stands in a job's settings, its plan and many other
    /// jobs. So all who hold the same text hold one copy.
    pub fn shared(text: &str) -> Result<Arc<Self>, String> {
        let InUse { lines, sweep_at } = &mut *IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(line) = lines.get(text).and_then(Weak::upgrade) {
            return Ok(line);
        }
        let line = Arc::new(Self::parse(text)?);
        if lines.len() >= *sweep_at {
            lines.retain(|_, line| line.strong_count() > 0);
            *sweep_at = 2 * lines.len();
        }
        lines.insert(text.into(), Arc::downgrade(&line));
        Ok(line)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let quartz = quartz_fields(text)?.join(" ");
        let upper = quartz.to_ascii_uppercase();
        let fields: Vec<&str> = upper.split(' ').collect();
        let seconds = SECONDS.set(fields[0])?;
        let minutes = MINUTES.set(fields[1])?;
        let hours = HOURS.set(fields[2])?;
        let months = MONTHS.set(fields[4])?;
        let days = match fields[DAY_OF_MONTH] {
            "?" => Days::of_week(fields[DAY_OF_WEEK])?,
            days => Days::of_month(days)?,
        };
        let years = fields.get(6).filter(|years| **years != "*");
        let years = years.map(|years| YEARS.values(years)).transpose()?.map(Vec::into_boxed_slice);
        let times = [(SECONDS, seconds), (MINUTES, minutes), (HOURS, hours)].map(plain_list);
        let times = format!("{} * * *", times.join(" "));
        let mut line = Self {
            times: times.parse().map_err(|error: cron::error::Error| error.to_string())?,
            quartz: quartz.into(),
            never_fires: false,
            seconds,
            minutes,
            hours,
            days,
            months,
            years,
        };
        line.never_fires = line.first_date_from(DateTime::UNIX_EPOCH.date_naive()).is_none();
        Ok(line)
    }

    pub fn covers_every_hour(&self) -> bool {
        HOURS.is_all(self.hours)
    }

    /// The first wall-clock time of the line that is strictly after `after`.
    pub fn next_after(&self, after: NaiveDateTime) -> Option<NaiveDateTime> {
        let mut date = self.first_date_from(after.date())?;
        if date == after.date() {
            let time = self.time_after(after.time())?;
            if time > after.time() {
                return Some(date.and_time(time));
            }
            date = self.first_date_from(date.succ_opt()?)?;
        }
        Some(date.and_time(self.time_after(NaiveTime::from_hms_opt(23, 59, 59)?)?))
    }

    /// The next time of day, wrapping at midnight.
    fn time_after(&self, time: NaiveTime) -> Option<NaiveTime> {
        let on_any_day = NaiveDate::from_ymd_opt(2000, 1, 1)?.and_time(time).and_utc();
        Some(self.times.after(&on_any_day).next()?.time())
    }

    fn first_date_from(&self, mut from: NaiveDate) -> Option<NaiveDate> {
        let give_up = from.year() + CALENDAR_CYCLE_YEARS;
        loop {
            let year = match &self.years {
                Some(years) => years.iter().map(|y| *y as i32).find(|y| *y >= from.year())?,
                None if from.year() > give_up => return None,
                None => from.year().max(YEARS.min as i32),
            };
            if year > from.year() {
                from = NaiveDate::from_ymd_opt(year, 1, 1)?;
            }
            if let Some(date) = self.days.first_from(from, self.months) {
                return Some(date);
            }
            from = from.with_day(1)?.checked_add_months(Months::new(1))?;
        }
    }
}

/// A field in the syntax that every cron dialect reads alike.
fn plain_list((field, set): (Field, Set)) -> String {
    if field.is_all(set) {
        return "*".to_owned();
    }
    set.values().iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_shared_while_in_use_and_forgotten_afterwards() {
        let kept = Line::shared("1 2 3 4 5 ?").unwrap();
        let dropped = Arc::downgrade(&Line::shared("1 2 3 4 6 ?").unwrap());
        for year in 2000..2099 {
            Line::shared(&format!("0 0 0 1 1 ? {year}")).unwrap();
        }
        assert!(Arc::ptr_eq(&kept, &Line::shared("1 2 3 4 5 ?").unwrap()));
        assert!(dropped.upgrade().is_none());
        assert!(IN_USE.lock().unwrap().lines.len() < 50);
    }
}
