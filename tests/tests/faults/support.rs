//! The usual job, and the waits and checks that most tests share.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use elasticjob_core::fire::FireId;
use elasticjob_tests::{Server, fleet::*};

pub const JOB: &str = "orders";
pub const SHARDS: u32 = 6;
pub const EVERY_SECOND: (&str, &str) = ("cron", "* * * * * ?");
pub const EVERY_TWO_SECONDS: (&str, &str) = ("cron", "0/2 * * * * ?");
/// A starved host then runs a fire late instead of skipping it, so counts do not depend on timing.
pub const CATCH_UP_ALL: (&str, &str) = ("catchUp", "all");
pub const SESSION: &str = "ELASTICJOB_REGCENTER_SESSIONTIMEOUTMILLISECONDS";

/// [`JOB`] with six shards, and otherwise the defaults.
pub fn fleet_on(server: &Server, settings: &[(&str, &str)]) -> Fleet {
    Fleet::new(&server.address()).job(JOB, &[("shardingTotalCount", "6")]).job(JOB, settings)
}

pub fn script(words: &str) -> (&str, &str) {
    ("jobParameter", words)
}

/// Starts workers, and waits until they share the six shards.
#[track_caller]
pub fn start<const N: usize>(fleet: &Fleet, launches: [Launch<'_>; N]) -> [Worker; N] {
    let workers = launches.map(Launch::spawn);
    fleet.wait_until_shared(JOB, SHARDS, &workers);
    workers
}

#[track_caller]
pub fn start_plain<const N: usize>(fleet: &Fleet) -> [Worker; N] {
    start(fleet, std::array::from_fn(|_| fleet.worker()))
}

pub fn daily_at(time: DateTime<Utc>) -> String {
    time.format("%-S %-M %-H * * ?").to_string()
}

/// Gives a job one fire a day, the next in a few seconds. No later fire can then hide a lost one.
pub fn schedule_daily_fire(operator: &Operator, job: &str) -> FireId {
    // The slower the host is, the longer the test needs to prepare its fault.
    let asked = Utc::now();
    operator.status(job);
    let time = (Utc::now() + TimeDelta::seconds(4) + (Utc::now() - asked) * 8).trunc_subsecs(0);
    operator.set(job, "cron", &daily_at(time)).unwrap();
    FireId::scheduled(time)
}

pub fn sleep_until(time: DateTime<Utc>) {
    std::thread::sleep((time - Utc::now()).to_std().unwrap_or_default());
}

/// Waits until each of a fire's shards has an attempt that matches, and returns those by shard.
#[track_caller]
pub fn on_all_shards(
    fleet: &Fleet,
    (job, fire): (&str, FireId),
    what: &str,
    matches: impl Fn(&Attempt) -> bool,
) -> Vec<Attempt> {
    fleet.wait_for(&format!("all shards of {job} {fire} to {what}"), |history| {
        let total = history.of(job).find(|attempt| attempt.run.fire == fire)?.total;
        (0..total).map(|item| history.of_run(job, fire, item).into_iter().find(&matches)).collect()
    })
}

#[track_caller]
pub fn finished(fleet: &Fleet, job: &str, fire: FireId) -> Vec<Attempt> {
    on_all_shards(fleet, (job, fire), "finish", is_done)
}

/// Triggers a job that saves checkpoints, and waits until every shard has some.
#[track_caller]
pub fn under_way(fleet: &Fleet, operator: &Operator, job: &str) -> Vec<Attempt> {
    let fire = operator.trigger(job).unwrap();
    on_all_shards(fleet, (job, fire), "save checkpoints", |attempt| attempt.saved() >= 2)
}

/// Triggers a job, and waits until every shard runs.
#[track_caller]
pub fn started(fleet: &Fleet, operator: &Operator, job: &str) -> Vec<Attempt> {
    let fire = operator.trigger(job).unwrap();
    on_all_shards(fleet, (job, fire), "start", |_| true)
}

/// Waits for all shards to finish a fire that is later than `time`.
#[track_caller]
pub fn fire_after(fleet: &Fleet, job: &str, time: DateTime<Utc>) -> FireId {
    fleet.wait_for(&format!("{job} to fire after {time}"), |history| {
        let done: Vec<_> =
            history.of(job).filter(|it| is_done(it) && it.run.fire.time() > time).collect();
        let shards = |fire| done.iter().filter(|it| it.run.fire == fire).count();
        done.iter().find(|it| shards(it.run.fire) >= it.total as usize).map(|it| it.run.fire)
    })
}

pub fn is_done(attempt: &Attempt) -> bool {
    attempt.ending() == Some(Ending::Done)
}

#[track_caller]
pub fn successor(fleet: &Fleet, of: &Attempt) -> Attempt {
    let next = RunId { attempt: of.run.attempt + 1, ..of.run.clone() };
    fleet.attempt(&format!("{next:?}"), |attempt| attempt.run == next)
}

/// An attempt as it is now.
pub fn refreshed(fleet: &Fleet, attempt: &Attempt) -> Attempt {
    fleet.attempt("a known attempt", |it| it.run == attempt.run)
}

#[track_caller]
pub fn ended(fleet: &Fleet, attempt: &Attempt) -> Attempt {
    let what = format!("{:?} to end", attempt.run);
    fleet.attempt(&what, |it| it.run == attempt.run && it.end.is_some())
}

pub fn on<'a>(worker: &Worker, attempts: &'a [Attempt]) -> Vec<&'a Attempt> {
    let found: Vec<_> = attempts.iter().filter(|it| it.worker == worker.name).collect();
    assert!(!found.is_empty(), "{} ran none of {attempts:#?}", worker.name);
    found
}

/// The lines since `time` that match.
pub fn facts_since(fleet: &Fleet, time: DateTime<Utc>, matches: fn(&Fact) -> bool) -> Vec<Entry> {
    fleet.history().since(time).filter(|entry| matches(&entry.fact)).cloned().collect()
}

#[track_caller]
pub fn assert_none(fleet: &Fleet, since: DateTime<Utc>, matches: fn(&Fact) -> bool) {
    let found = facts_since(fleet, since, matches);
    assert!(found.is_empty(), "{found:#?}");
}

/// The audit finds nothing up to now, and no run was given up.
#[track_caller]
pub fn assert_sound(fleet: &Fleet) {
    let violations = fleet.audit(Utc::now());
    assert!(violations.is_empty(), "{violations:#?}");
    assert!(!fleet.history().attempts.is_empty(), "nothing ran");
    assert_none(fleet, DateTime::UNIX_EPOCH, |fact| {
        matches!(fact, Fact::Closed { .. } | Fact::Problem { .. })
    });
}

/// Beyond [`assert_sound`], nothing was skipped or restarted.
#[track_caller]
pub fn assert_each_ran_once(fleet: &Fleet) {
    assert_sound(fleet);
    assert_none(fleet, DateTime::UNIX_EPOCH, |fact| match fact {
        Fact::Start { run, .. } => run.attempt > 1,
        fact => matches!(fact, Fact::Skipped { .. }),
    });
}

/// Shards take their fires in order, so a manual one shows that nothing else was waiting.
#[track_caller]
pub fn assert_only_scheduled(fleet: &Fleet, operator: &Operator, job: &str, runs: u32) {
    finished(fleet, job, operator.trigger(job).unwrap());
    let history = fleet.history();
    let scheduled: Vec<_> = history.of(job).filter(|it| !it.run.fire.is_manual()).collect();
    assert_eq!(scheduled.len(), runs as usize, "{scheduled:#?}");
}
