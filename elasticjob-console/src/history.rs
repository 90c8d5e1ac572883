//! Questions to the history database, as the command, the page and the API ask them.

use chrono::{DateTime, NaiveDateTime, TimeDelta, TimeZone, Utc};
use elasticjob_core::{
    fire::{FireId, Status},
    schedule::Zone,
    settings::parse_duration,
};
use elasticjob_starter::history::{History, HistoryError, Query};
use serde::{Deserialize, Serialize};

use crate::{
    failure::{Failure, Kind, one_of},
    runs::Run,
};

pub(crate) const STATUSES: [Status; 4] =
    [Status::Succeeded, Status::Failed, Status::Interrupted, Status::Skipped];

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct HistoryFilter {
    /// Only this job
    pub job: Option<String>,
    /// Only attempts that succeeded, failed, were interrupted or were skipped
    #[cfg_attr(feature = "cli", arg(long))]
    pub status: Option<String>,
    /// Only this shard
    #[cfg_attr(feature = "cli", arg(long, short))]
    pub shard: Option<u32>,
    /// Only this fire
    #[cfg_attr(feature = "cli", arg(long))]
    pub fire: Option<FireId>,
    /// From this time on: 2h for two hours ago, or a date or time such as '2027-01-02 10:00'
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub since: Option<String>,
    /// Before this time
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME"))]
    pub until: Option<String>,
    /// How many to list [default: 50]
    #[cfg_attr(feature = "cli", arg(long))]
    pub limit: Option<usize>,
    /// Go on where an earlier page ended
    #[cfg_attr(feature = "cli", arg(long, allow_hyphen_values = true))]
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct HistoryPage {
    pub runs: Vec<Run>,
    pub next: Option<String>,
}

impl HistoryFilter {
    pub async fn page(&self, history: Option<&History>) -> Result<HistoryPage, Failure> {
        let history = history.ok_or_else(|| {
            Kind::NotFound.because(
                "there is no history database: set elasticjob.tracing.dataSource.url, here and \
                 for the instances",
            )
        })?;
        let status = |name| one_of("status", name, &STATUSES, Status::as_str);
        let query = Query {
            job: self.job.clone(),
            status: self.status.as_deref().map(status).transpose()?,
            item: self.shard,
            fire: self.fire,
            since: self.since.as_deref().map(|text| time(text, Zone::host())).transpose()?,
            until: self.until.as_deref().map(|text| time(text, Zone::host())).transpose()?,
            cursor: self.cursor.clone(),
            limit: self.limit,
        };
        let page = history.page(&query).await?;
        Ok(HistoryPage { runs: page.rows.into_iter().map(Run::from).collect(), next: page.next })
    }
}

impl From<HistoryError> for Failure {
    fn from(error: HistoryError) -> Self {
        let is_invalid = matches!(error, HistoryError::BadQuery(_));
        if is_invalid { Kind::Invalid } else { Kind::Unreachable }.because(error)
    }
}

/// A time with an offset, a date or time in `zone`, or an age.
fn time(text: &str, zone: Zone) -> Result<DateTime<Utc>, Failure> {
    let text = text.trim();
    let local = || {
        let completed = ["", ":00", "T00:00:00"].map(|rest| text.replacen(' ', "T", 1) + rest);
        let local = completed.iter().find_map(|text| text.parse::<NaiveDateTime>().ok())?;
        Some(zone.from_local_datetime(&local).earliest()?.to_utc())
    };
    let ago =
        || Utc::now().checked_sub_signed(TimeDelta::from_std(parse_duration(text).ok()?).ok()?);
    text.parse().ok().or_else(local).or_else(ago).ok_or_else(|| {
        Kind::Invalid.because(format_args!(
            "{text:?} is not a time in {zone}: write 2027-01-02, 2027-01-02 10:00, \
             2027-01-02T10:00:00Z, or an age such as 2h"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_type_them() {
        let read = |text| time(text, "GMT+8".parse().unwrap());
        let midnight: DateTime<Utc> = "2027-01-01T16:00:00Z".parse().unwrap();
        for text in
            ["2027-01-02", "2027-01-02 00:00", " 2027-01-02T00:00:00", "2027-01-01T16:00:00Z"]
        {
            assert_eq!(read(text).unwrap(), midnight, "{text}");
        }
        assert_eq!((Utc::now() - read("90m").unwrap()).num_hours(), 1);
        assert!(read("01/02/2027").is_err() && read("2").is_err());
    }
}
