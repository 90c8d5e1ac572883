//! Attempts in one form, whether they come from the shards' records or from the history.

use chrono::{DateTime, TimeDelta, Utc};
use elasticjob_core::{
    fire::{FireId, Outcome, Status},
    ops::{JobStatus, ShardStatus},
};
use elasticjob_starter::history::Row;
use serde::Serialize;

use crate::words;

/// One attempt at one shard of one fire, or the reason why there is none.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Run {
    pub job: String,
    /// Java records none.
    pub fire: Option<FireId>,
    pub shard: u32,
    /// Java counts none, and 0 is for a run that was not started.
    pub attempt: Option<u32>,
    pub state: State,
    pub source: Option<String>,
    pub instance: Option<String>,
    pub started: Option<DateTime<Utc>>,
    pub ended: Option<DateTime<Utc>>,
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub(crate) enum State {
    Ended(Status),
    Running,
    /// For a retry or a failover.
    Waiting,
    Overdue,
}

impl From<State> for &str {
    fn from(state: State) -> Self {
        state.as_str()
    }
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ended(status) => status.as_str(),
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Overdue => "overdue",
        }
    }
}

impl From<Row> for Run {
    fn from(row: Row) -> Self {
        Self {
            job: row.job,
            fire: row.fire,
            shard: row.item,
            attempt: row.attempt,
            state: row.status.map_or(State::Running, State::Ended),
            source: Some(row.source),
            instance: Some(row.instance),
            started: Some(row.started),
            ended: row.ended,
            message: row.message,
        }
    }
}

impl Run {
    fn unstarted(job: &str, fire: FireId, shard: u32, state: State) -> Self {
        Self {
            job: job.to_owned(),
            fire: Some(fire),
            shard,
            attempt: Some(0),
            state,
            source: None,
            instance: None,
            started: None,
            ended: None,
            message: None,
        }
    }

    pub fn ended(job: &str, outcome: &Outcome) -> Self {
        Self {
            attempt: Some(outcome.attempt),
            instance: Some(outcome.instance.clone()),
            started: Some(outcome.started).filter(|_| outcome.attempt > 0),
            ended: Some(outcome.ended),
            message: outcome.message.clone(),
            ..Self::unstarted(job, outcome.fire, outcome.item, State::Ended(outcome.status))
        }
    }

    /// What a shard's record shows, the most telling last.
    pub fn recorded(job: &JobStatus, shard: &ShardStatus) -> Vec<Self> {
        let unstarted = |fire, state| Self::unstarted(&job.name, fire, shard.item, state);
        let skipped = shard.skipped.map(|skip| Self {
            message: Some(match skip.count {
                1 => skip.reason.to_string(),
                _ => format!("{}, since {}", skip.reason, words::fire(skip.first, job.zone)),
            }),
            ..unstarted(skip.last, State::Ended(Status::Skipped))
        });
        let last = shard.last.as_ref().map(|outcome| Self::ended(&job.name, outcome));
        let overdue = shard.overdue.map(|time| {
            let why = match (&shard.run, &shard.owner) {
                (Some(_), _) => "an earlier run has not ended",
                (None, Some(_)) => "its owner has not started it",
                (None, None) => "no instance owns the shard",
            };
            let message = Some(why.to_owned());
            Self { message, ..unstarted(FireId::scheduled(time), State::Overdue) }
        });
        let active = shard.run.as_ref().map(|run| match &run.instance {
            Some(instance) => Self {
                attempt: Some(run.attempt),
                instance: Some(instance.clone()),
                started: Some(run.started),
                message: run.cancelled.then(|| "cancelled, and not yet stopped".to_owned()),
                ..unstarted(run.fire, State::Running)
            },
            None => Self {
                attempt: Some(run.attempt.saturating_add(1)),
                message: Some(match run.retry_at {
                    Some(time) => format!("it failed; the retry is due {}", words::relative(time)),
                    None => "it was interrupted, and waits for an instance".to_owned(),
                }),
                ..unstarted(run.fire, State::Waiting)
            },
        });
        let mut runs: Vec<_> = skipped.into_iter().chain(last).collect();
        // A rerun ends after the fires that follow its own.
        runs.sort_by_key(|run| run.ended.or(run.fire.map(FireId::time)));
        runs.extend(overdue.into_iter().chain(active));
        runs
    }

    /// What a shard is doing, or else what it did last.
    pub fn current(job: &JobStatus, shard: &ShardStatus) -> Option<Self> {
        Self::recorded(job, shard).pop()
    }

    /// The attempt's number, if a handler was or will be called.
    pub fn number(&self) -> Option<u32> {
        self.attempt.filter(|attempt| *attempt > 0)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended(_))
    }

    /// How long it took, or has taken so far.
    pub fn duration(&self) -> Option<TimeDelta> {
        let until = self.ended.or_else(|| (self.state == State::Running).then(Utc::now))?;
        Some(until - self.started?).filter(|_| self.state != State::Ended(Status::Skipped))
    }
}
