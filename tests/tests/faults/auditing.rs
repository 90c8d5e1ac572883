//! The audit can fail: on forged journals, and on workers that really break the guarantees.

use std::collections::BTreeSet;

use chrono::{DateTime, TimeDelta, Utc};
use elasticjob_core::fire::{FireId, Skip, SkipReason};
use elasticjob_tests::{
    Server,
    fleet::{
        Breach::{Doubled, Lost, MixedFire, Overlap},
        *,
    },
};

use crate::support::*;

fn breaches(history: &History, until: DateTime<Utc>) -> Vec<Breach> {
    let found = audit(history, until).into_iter().map(|violation| violation.breach);
    found.collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn workers_that_do_not_share_a_namespace_are_caught() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[EVERY_TWO_SECONDS, script("steps=15")]);
    let [mut first] = start_plain(&fleet);
    let stray = |suffix| {
        let namespace = format!("{}-{suffix}", fleet.namespace());
        fleet.worker().env("ELASTICJOB_REGCENTER_NAMESPACE", namespace)
    };

    let [mut second] =
        start(&fleet, [stray("beside").env("ELASTICJOB_JOBS_ORDERS_JOBPARAMETER", "steps=14")]);
    fleet.wait_until("doubled and overlapping runs", |history| {
        breaches(history, DateTime::UNIX_EPOCH) == [Doubled, Overlap, MixedFire]
    });

    first.drain();
    second.drain();
    let unserved = Utc::now() + TimeDelta::seconds(2);
    sleep_until(unserved);
    let _third = start(&fleet, [stray("after")]);
    fire_after(&fleet, JOB, unserved);
    assert!(breaches(&fleet.history(), unserved).contains(&Lost));
}

/// A journal of a job with one shard and one fire, at second 60.
struct Forgery(Vec<Entry>);

impl Forgery {
    fn new() -> Self {
        let cron = Some("0 * * * * ?".to_owned());
        Self(Vec::new()).at(
            1,
            "a",
            Fact::Configured { job: JOB.into(), cron, total: 1, paused: false },
        )
    }

    fn at(mut self, second: i64, worker: &str, fact: Fact) -> Self {
        self.0.push(Entry { at: time(second), worker: worker.into(), fact });
        self
    }

    /// Worker `a` makes the first attempt, and `b` the second.
    fn start(self, second: i64, attempt: u32, total: u32, from: u32) -> Self {
        let (source, parameter, token) = (String::new(), String::new(), attempt.into());
        self.by(second, attempt, |run| Fact::Start { run, total, token, source, parameter, from })
    }

    fn save(self, second: i64, attempt: u32, position: u32) -> Self {
        let checkpoint = Checkpoint { asked: time(second), position, saved: true };
        self.by(second, attempt, |run| Fact::Checkpoint { run, checkpoint })
    }

    fn done(self, second: i64, attempt: u32) -> Self {
        self.by(second, attempt, |run| Fact::End { run, how: Ending::Done, position: 0 })
    }

    fn by(self, second: i64, attempt: u32, fact: impl FnOnce(RunId) -> Fact) -> Self {
        let run = RunId { job: JOB.into(), fire: FireId::scheduled(time(60)), item: 0, attempt };
        self.at(second, if attempt == 1 { "a" } else { "b" }, fact(run))
    }

    fn skip(self) -> Self {
        let fire = FireId::scheduled(time(60));
        let skip = Skip { first: fire, last: fire, count: 1, reason: SkipReason::Missed };
        self.at(90, "b", Fact::Skipped { job: JOB.into(), item: 0, skip })
    }

    fn suffers(self, second: i64, fault: Fault) -> Self {
        self.at(second, "a", Fact::Fault(fault))
    }

    fn retried(self, total: u32, from: u32) -> Self {
        self.start(70, 2, total, from).done(75, 2)
    }

    #[track_caller]
    fn shows(self, expected: &[Breach]) {
        assert_eq!(breaches(&self.0.into_iter().collect(), time(100)), expected);
    }
}

fn time(second: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(second, 0).unwrap()
}

fn begun() -> Forgery {
    Forgery::new().start(60, 1, 1, 0)
}

#[test]
fn a_due_run_must_finish_or_be_skipped() {
    begun().done(61, 1).shows(&[]);
    Forgery::new().skip().shows(&[]);
    Forgery::new().shows(&[Lost]);
    begun().suffers(61, Fault::Killed).shows(&[Lost]);
    Forgery::new().start(60, 1, 2, 0).done(61, 1).shows(&[Lost]);
}

#[test]
fn a_finished_run_restarts_only_if_a_fault_could_have_lost_its_record() {
    begun().done(61, 1).suffers(61, Fault::Killed).retried(1, 0).shows(&[]);
    begun().done(61, 1).suffers(65, Fault::Killed).retried(1, 0).shows(&[Doubled]);
    begun().done(61, 1).retried(1, 0).shows(&[Doubled]);
    begun().done(61, 1).skip().shows(&[Doubled]);
}

#[test]
fn only_a_halted_worker_may_be_overtaken() {
    begun().suffers(61, Fault::Killed).retried(1, 0).shows(&[]);
    begun().suffers(61, Fault::Frozen).retried(1, 0).shows(&[]);
    begun().suffers(61, Fault::CutOff).retried(1, 0).shows(&[Overlap]);
    begun().retried(1, 0).suffers(80, Fault::Killed).shows(&[Overlap]);
    let thawed_before =
        Forgery::new().suffers(10, Fault::Frozen).at(20, "a", Fact::Mended(Fault::Frozen));
    thawed_before.start(60, 1, 1, 0).retried(1, 0).shows(&[Overlap]);
}

#[test]
fn a_restart_keeps_the_count_and_the_checkpoint() {
    let frozen = || begun().save(61, 1, 5).suffers(62, Fault::Frozen);
    frozen().retried(1, 5).shows(&[]);
    frozen().retried(2, 5).shows(&[MixedFire]);
    frozen().retried(1, 4).shows(&[Breach::Checkpoint]);
    frozen().retried(1, 5).save(80, 1, 5).shows(&[Breach::Checkpoint]);
}
