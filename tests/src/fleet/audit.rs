//! Checks a history against the guarantees. It knows the journal, and nothing of the registry.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use chrono::{DateTime, TimeDelta, Utc};
use elasticjob_core::{
    fire::{FireId, Skip},
    schedule::Schedule,
};

use super::{
    history::{Attempt, History},
    journal::{EVERYONE, Ending, Fact, Fault},
};

/// The most that may pass between a handler's start or end and the write that goes with it.
const WRITE_TIME: TimeDelta = TimeDelta::seconds(2);

/// A guarantee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breach {
    /// A run started again with no cause or no higher attempt, or was both run and skipped.
    Doubled,
    /// A due run neither finished nor was reported as skipped or closed.
    Lost,
    /// A shard ran in two places, or its fencing tokens are not in the order of its attempts.
    Overlap,
    /// The shards of one fire saw different counts or parameters.
    MixedFire,
    /// An attempt was not given the latest checkpoint, or a superseded one saved another.
    Checkpoint,
}

/// One case in which a guarantee did not hold.
#[derive(Clone, Debug)]
pub struct Violation {
    /// Which.
    pub breach: Breach,
    /// Where.
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.breach, self.detail)
    }
}

/// Audits jobs whose cron line, in UTC, never changed and that were never paused. Every fire from a
/// job's first appearance to `until` is due.
pub fn audit(history: &History, until: DateTime<Utc>) -> Vec<Violation> {
    let mut audit = Audit { faults: fault_spans(history), violations: Vec::new() };
    for (name, job) in jobs(history) {
        for mut shard in group(&job.attempts, |attempt| attempt.run.item).into_values() {
            shard.sort_by_key(|attempt| attempt.token);
            shard.windows(2).for_each(|pair| audit.check_succession(pair[0], pair[1]));
            for run in group(&shard, |attempt| attempt.run.fire).into_values() {
                run.windows(2).for_each(|pair| audit.check_restart(pair[0], pair[1]));
            }
        }
        audit.check_fires(name, &job, until);
    }
    audit.violations
}

#[derive(Default)]
struct Job<'a> {
    /// The cron line, and when it was first seen.
    schedule: Option<(&'a str, DateTime<Utc>)>,
    counts: BTreeSet<u32>,
    attempts: Vec<&'a Attempt>,
    skips: Vec<(u32, Skip)>,
    closed: BTreeSet<(FireId, u32)>,
    triggered: Vec<FireId>,
}

fn jobs(history: &History) -> BTreeMap<&str, Job<'_>> {
    let mut jobs = BTreeMap::<&str, Job<'_>>::new();
    for entry in &history.entries {
        match &entry.fact {
            Fact::Configured { job, cron, total, .. } => {
                let job = jobs.entry(job).or_default();
                job.schedule = job.schedule.or(cron.as_deref().map(|cron| (cron, entry.at)));
                job.counts.insert(*total);
            }
            Fact::Skipped { job, item, skip } => {
                jobs.entry(job).or_default().skips.push((*item, *skip));
            }
            Fact::Closed { job, outcome } => {
                jobs.entry(job).or_default().closed.insert((outcome.fire, outcome.item));
            }
            Fact::Triggered { job, fire } => jobs.entry(job).or_default().triggered.push(*fire),
            _ => {}
        }
    }
    for attempt in &history.attempts {
        jobs.entry(&attempt.run.job).or_default().attempts.push(attempt);
    }
    jobs
}

impl Job<'_> {
    fn due(&self, until: DateTime<Utc>) -> BTreeSet<FireId> {
        let mut due = BTreeSet::from_iter(self.triggered.iter().copied());
        due.extend(self.attempts.iter().map(|attempt| attempt.run.fire));
        if let Some((cron, since)) = self.schedule {
            let schedule = Schedule::new(cron, Some("UTC")).unwrap();
            let times = std::iter::successors(schedule.next_after(since), |time| {
                schedule.next_after(*time)
            });
            due.extend(times.take_while(|time| *time <= until).map(FireId::scheduled));
        }
        due.retain(|fire| fire.time() <= until);
        due
    }

    fn has_skipped(&self, fire: FireId, item: u32) -> bool {
        let covers =
            |(at, skip): &(u32, Skip)| *at == item && (skip.first..=skip.last).contains(&fire);
        !fire.is_manual() && self.skips.iter().any(covers)
    }
}

struct FaultSpan<'a> {
    worker: &'a str,
    fault: Fault,
    from: DateTime<Utc>,
    until: Option<DateTime<Utc>>,
}

fn fault_spans(history: &History) -> Vec<FaultSpan<'_>> {
    let mut spans = Vec::new();
    for entry in &history.entries {
        let worker = entry.worker.as_str();
        match entry.fact {
            Fact::Fault(fault) => {
                spans.push(FaultSpan { worker, fault, from: entry.at, until: None })
            }
            Fact::Mended(fault) => {
                for span in spans.iter_mut().filter(|it| (it.worker, it.fault) == (worker, fault)) {
                    span.until.get_or_insert(entry.at);
                }
            }
            _ => {}
        }
    }
    spans
}

struct Audit<'a> {
    faults: Vec<FaultSpan<'a>>,
    violations: Vec<Violation>,
}

impl Audit<'_> {
    fn report(&mut self, breach: Breach, detail: String) {
        self.violations.push(Violation { breach, detail });
    }

    /// The faults that an attempt's worker suffered between its claim and `time`.
    fn suffered(&self, attempt: &Attempt, time: DateTime<Utc>) -> impl Iterator<Item = Fault> {
        let spans = self.faults.iter().filter(move |span| {
            [attempt.worker.as_str(), EVERYONE].contains(&span.worker)
                && span.from <= time
                && span.until.is_none_or(|until| until + WRITE_TIME >= attempt.started)
        });
        spans.map(|span| span.fault)
    }

    /// Two attempts on one shard, with successive tokens.
    fn check_succession(&mut self, earlier: &Attempt, later: &Attempt) {
        let has_ended = earlier.end.is_some_and(|(end, _)| end <= later.started);
        let is_halted = self.suffered(earlier, later.started).any(|fault| fault != Fault::CutOff);
        if !(has_ended || is_halted) || earlier.token == later.token {
            self.report(Breach::Overlap, pair(later, "began before the end of", earlier));
        }
        if earlier.checkpoints.iter().any(|it| it.saved && it.asked > later.started) {
            self.report(Breach::Checkpoint, pair(earlier, "saved after the start of", later));
        }
    }

    /// Two successive attempts at one run.
    fn check_restart(&mut self, earlier: &Attempt, later: &Attempt) {
        let is_rerun = later.source == "rerun";
        // The one repeat that cannot be avoided: the work was done, and its record was not written.
        let has_cause = match earlier.end {
            Some((end, Ending::Done)) => {
                is_rerun || self.suffered(earlier, end + WRITE_TIME).next().is_some()
            }
            _ => true,
        };
        if !has_cause || later.run.attempt <= earlier.run.attempt {
            self.report(Breach::Doubled, pair(later, "repeats", earlier));
        }
        if !is_rerun && later.from < earlier.saved() {
            self.report(Breach::Checkpoint, pair(later, "missed a checkpoint of", earlier));
        }
    }

    fn check_fires(&mut self, name: &str, job: &Job<'_>, until: DateTime<Utc>) {
        let fires = group(&job.attempts, |attempt| attempt.run.fire);
        for (fire, attempts) in &fires {
            let terms: BTreeSet<_> = attempts.iter().map(|it| (it.total, &it.parameter)).collect();
            if terms.len() > 1 || attempts.iter().any(|it| it.run.item >= it.total) {
                self.report(Breach::MixedFire, format!("{name} {fire} ran as {terms:?}"));
            }
            for attempt in attempts.iter().filter(|it| job.has_skipped(*fire, it.run.item)) {
                self.report(Breach::Doubled, format!("{} was also skipped", describe(attempt)));
            }
        }
        for fire in job.due(until) {
            let attempts = fires.get(&fire).map_or(&[][..], Vec::as_slice);
            // A fire that never ran shows no count, and had at least the lowest one.
            let total = attempts.first().map(|it| it.total).or(job.counts.first().copied());
            for item in 0..total.unwrap_or(1) {
                let has_finished = attempts
                    .iter()
                    .any(|it| it.run.item == item && it.ending() == Some(Ending::Done));
                if !(has_finished
                    || job.has_skipped(fire, item)
                    || job.closed.contains(&(fire, item)))
                {
                    self.report(Breach::Lost, format!("{name} {fire} shard {item}"));
                }
            }
        }
    }
}

fn group<'a, K: Ord>(
    attempts: &[&'a Attempt],
    key: impl Fn(&Attempt) -> K,
) -> BTreeMap<K, Vec<&'a Attempt>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    attempts.iter().for_each(|attempt| groups.entry(key(attempt)).or_default().push(*attempt));
    groups
}

fn describe(Attempt { worker, run, token, .. }: &Attempt) -> String {
    let (job, fire, item, attempt) = (&run.job, run.fire, run.item, run.attempt);
    format!("{job} {fire} shard {item} attempt {attempt} (on {worker}, token {token})")
}

fn pair(first: &Attempt, relation: &str, second: &Attempt) -> String {
    format!("{} {relation} {}", describe(first), describe(second))
}
