//! Workers whose clocks disagree, and fires that must not come.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use elasticjob_tests::{Server, fleet::*};

use crate::support::*;

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_slow_clock_does_not_repeat_the_runs_of_a_peer_that_left() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[]);
    let [mut punctual, slow] = start(&fleet, [fleet.worker(), fleet.worker().clock_offset(-2000)]);
    let operator = Operator::of(&fleet);
    let fire = schedule_daily_fire(&operator, JOB);

    fleet.wait_until("the punctual worker's runs", |history| {
        history.of(JOB).filter(|run| is_done(run)).count() >= 3
    });
    punctual.drain();
    fleet.wait_until_shared(JOB, SHARDS, [&slow]);

    let runs = finished(&fleet, JOB, fire);
    let late = on(&slow, &runs);
    assert_eq!(late.len(), 3);
    assert!(late.iter().all(|run| run.started >= fire.time() + TimeDelta::seconds(2)), "{late:#?}");
    assert_only_scheduled(&fleet, &operator, JOB, SHARDS);
    assert_each_ran_once(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn short_runs_start_once_while_skewed_workers_come_and_go() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[EVERY_SECOND, CATCH_UP_ALL]);
    let skewed = |turn: usize| fleet.worker().clock_offset([750, -750][turn % 2]);
    let mut workers = start(&fleet, [0, 1, 2].map(skewed));

    let mut random = fastrand::Rng::with_seed(2);
    for turn in 3..15 {
        std::thread::sleep(Duration::from_millis(random.u64(..1000)));
        workers[turn % 3].drain();
        workers[turn % 3] = skewed(turn).spawn();
        fleet.wait_until_shared(JOB, SHARDS, &workers);
    }

    fire_after(&fleet, JOB, Utc::now());
    assert_each_ran_once(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_daily_job_stays_idle_when_its_owner_restarts() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[]);
    let ([mut owner], operator) = (start_plain(&fleet), Operator::of(&fleet));
    finished(&fleet, JOB, schedule_daily_fire(&operator, JOB));

    owner.drain();
    let [mut owner] = start(&fleet, [fleet.worker().clock_offset(-1500)]);
    owner.kill();
    let _owner = start_plain::<1>(&fleet);

    assert_only_scheduled(&fleet, &operator, JOB, SHARDS);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn registering_a_job_fires_nothing() {
    let server = Server::shared();
    let daily = |hours, seconds| {
        daily_at(Utc::now() + TimeDelta::hours(hours) + TimeDelta::seconds(seconds))
    };
    let fleet = fleet_on(&server, &[("cron", &daily(12, 0))])
        .job("justMissed", &[("cron", &daily(0, -1)), ("catchUp", "all")]);
    let (workers, operator) = (start_plain::<2>(&fleet), Operator::of(&fleet));
    fleet.wait_until_shared("justMissed", 1, &workers);

    assert_only_scheduled(&fleet, &operator, JOB, 0);
    assert_only_scheduled(&fleet, &operator, "justMissed", 0);
}
