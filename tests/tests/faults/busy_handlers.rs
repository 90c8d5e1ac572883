//! Handlers that hang, or block their runtime.

use chrono::{TimeDelta, Utc};
use elasticjob_core::fire::SkipReason;
use elasticjob_tests::{Server, fleet::*};

use crate::support::*;

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_twenty_second_shard_delays_neither_the_others_nor_a_join() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[EVERY_TWO_SECONDS, CATCH_UP_ALL, script("gated only=0")]);
    let [first, second] = start_plain(&fleet);
    let slow = fleet.attempt("the slow shard", |attempt| attempt.run.item == 0);

    let joining = fleet.worker().spawn();
    fleet.wait_until_shared(JOB, SHARDS, [&first, &second, &joining]);
    let last = slow.run.fire.time() + TimeDelta::seconds(20);
    let others = fleet.wait_for("ten more fires on the other shards", |history| {
        let meanwhile = |run: &&Attempt| run.run.item > 0 && run.run.fire.time() <= last;
        let done: Vec<_> =
            history.of(JOB).filter(meanwhile).filter(|run| is_done(run)).cloned().collect();
        (done.len() >= 5 * 11).then_some(done)
    });

    on(&joining, &others);
    assert_eq!(refreshed(&fleet, &slow).end, None);
    assert_eq!(fleet.history().of(JOB).filter(|run| run.run.item == 0).count(), 1);
    fleet.open_gate();
    assert_each_ran_once(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_busy_shard_runs_its_latest_missed_fire_and_reports_the_others() {
    let server = Server::shared();
    let fleet = Fleet::new(&server.address()).job(JOB, &[EVERY_SECOND, script("gated")]);
    let worker = fleet.worker().spawn();
    let busy = fleet.attempt("the first run", |_| true);
    sleep_until(busy.run.fire.time() + TimeDelta::seconds(4));

    fleet.open_gate();

    let next = fleet.attempt("the next run", |it| it.run.fire > busy.run.fire);
    let skip = fleet.wait_for("the skip", |history| {
        history.entries.iter().find_map(|entry| match entry.fact {
            Fact::Skipped { skip, .. } if skip.first > busy.run.fire => Some(skip),
            _ => None,
        })
    });
    let missed = (next.run.fire.time() - busy.run.fire.time()).num_seconds() - 1;
    assert!(missed >= 3, "{next:?} is not the latest");
    assert_eq!((skip.reason, i64::from(skip.count)), (SkipReason::Superseded, missed));
    worker.process.wait_for_log("skipped: missed");
    assert_sound(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn handlers_that_block_the_whole_runtime_keep_the_session() {
    let server = Server::shared();
    // Each worker has two threads, and gets two shards.
    let fleet = fleet_on(&server, &[("shardingTotalCount", "4"), script("steps=1 step=10s hog")]);
    let workers = [(); 2].map(|()| fleet.worker().spawn());
    fleet.wait_until_shared(JOB, 4, &workers);
    let members = || server.inspector().children(&fleet.path("orders/rust/control/members"));
    let (before, members_before) = (Utc::now(), members());

    let runs = finished(&fleet, JOB, Operator::of(&fleet).trigger(JOB).unwrap());

    let last_start = runs.iter().map(|run| run.started).max().unwrap();
    let first_end = runs.iter().filter_map(|run| Some(run.end?.0)).min().unwrap();
    assert!((first_end - last_start).to_std().unwrap() > SESSION_TIMEOUT, "a thread was free");
    assert_eq!(members(), members_before);
    assert_none(&fleet, before, |fact| matches!(fact, Fact::Connected(_) | Fact::Assigned { .. }));
    assert_each_ran_once(&fleet);
}
