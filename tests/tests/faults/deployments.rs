//! Workers that are asked to stop, and are replaced.

use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use elasticjob_tests::{Server, Signal, fleet::*};

use crate::support::*;

/// Half of the session of a [`patient`] worker. What happens within it owes nothing to an expiry.
const NO_EXPIRY: Duration = Duration::from_secs(30);

fn patient<'a>(fleet: &'a Fleet, shutdown_timeout: &str) -> Launch<'a> {
    fleet.worker().env(SESSION, "60000").env("ELASTICJOB_SHUTDOWNTIMEOUT", shutdown_timeout)
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_rolling_restart_loses_and_repeats_nothing() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[EVERY_TWO_SECONDS, CATCH_UP_ALL, script("steps=4")]);
    let mut workers = start_plain::<3>(&fleet);
    fire_after(&fleet, JOB, Utc::now());

    // Each stops at another point of the period: in a run, after it, and just before the next.
    for (turn, offset) in [100, 1000, 1950, 0, 390, 1990].into_iter().enumerate() {
        let wait = (offset - Utc::now().timestamp_millis()).rem_euclid(2000);
        std::thread::sleep(Duration::from_millis(wait.unsigned_abs()));
        workers[turn % 3].drain();
        workers[turn % 3] = fleet.worker().spawn();
        fleet.wait_until_shared(JOB, SHARDS, &workers);
    }

    fire_after(&fleet, JOB, Utc::now());
    assert_each_ran_once(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_fire_during_a_redeployment_of_the_whole_fleet_runs_on_its_return() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[]);
    let (mut old, operator) = (start_plain::<3>(&fleet), Operator::of(&fleet));
    let fire = schedule_daily_fire(&operator, JOB);
    old.iter_mut().for_each(|worker| worker.process.signal(Signal::TERM));
    assert!(old.iter_mut().all(|worker| worker.process.wait().success()));
    sleep_until(fire.time() + TimeDelta::seconds(6));

    let _new = start_plain::<3>(&fleet);

    let runs = finished(&fleet, JOB, fire);
    assert!(runs.iter().all(|run| run.source == "catch-up"), "{runs:#?}");
    assert_only_scheduled(&fleet, &operator, JOB, SHARDS);
    assert_each_ran_once(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn one_long_run_is_carried_to_its_end_through_five_drains() {
    let server = Server::shared();
    // It saves only when cancelled, so each drain must leave it the time.
    let settings = [("shardingTotalCount", "1"), script("gated checkpoint=cancel")];
    let fleet = fleet_on(&server, &settings);
    let mut runner = patient(&fleet, "4s").spawn();
    fleet.wait_until_shared(JOB, 1, [&runner]);
    let mut attempt = started(&fleet, &Operator::of(&fleet), JOB).remove(0);

    for _ in 0..5 {
        let (heir, asked) = (patient(&fleet, "4s").spawn(), Instant::now());
        runner.drain();
        let (drained, next) = (ended(&fleet, &attempt), successor(&fleet, &attempt));
        assert!(asked.elapsed() < NO_EXPIRY);
        assert_eq!((drained.ending(), &next.worker), (Some(Ending::Cancelled), &heir.name));
        assert!(drained.position > drained.from, "{drained:?} made no progress");
        assert_eq!(next.from, drained.position, "a step was repeated or left out");
        (runner, attempt) = (heir, next);
    }
    fleet.open_gate();

    assert!(is_done(&ended(&fleet, &attempt)));
    assert_eq!(attempt.run.attempt, 6);
    assert_sound(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_drain_hands_over_idle_shards_at_once_and_lets_the_busy_one_finish() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[script("gated only=0")]);
    let mut workers = start(&fleet, [(); 2].map(|()| patient(&fleet, "10m")));
    let operator = Operator::of(&fleet);
    let busy = started(&fleet, &operator, JOB).remove(0);
    workers.sort_by_key(|worker| worker.name != busy.worker);
    let [mut leaving, staying] = workers;

    leaving.process.signal(Signal::TERM);
    fleet.wait_until_shared(JOB, SHARDS, [&staying]);
    let next = operator.trigger(JOB).unwrap();
    for item in 1..SHARDS {
        let run = fleet.attempt("an idle shard", |it| (it.run.fire, it.run.item) == (next, item));
        assert_eq!(run.worker, staying.name);
    }
    assert_eq!((refreshed(&fleet, &busy).end, leaving.process.exit_status()), (None, None));
    fleet.open_gate();

    assert!(leaving.process.wait().success());
    assert_each_ran_once(&fleet);
}

/// Stops one of two workers during runs that never look for a cancellation, and expects the other
/// to carry on with them. Returns those runs.
fn hand_over(words: &str, shutdown_timeout: &str, stop: impl Fn(&mut Worker)) -> Vec<Attempt> {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[script(&format!("gated deaf checkpoint=each {words}"))]);
    let [mut leaving, staying] = start(&fleet, [(); 2].map(|()| patient(&fleet, shutdown_timeout)));
    let runs = under_way(&fleet, &Operator::of(&fleet), JOB);

    let asked = Instant::now();
    stop(&mut leaving);

    let cut_off = on(&leaving, &runs);
    for run in &cut_off {
        let next = successor(&fleet, run);
        assert_eq!(next.worker, staying.name);
        assert!(next.from >= refreshed(&fleet, run).saved(), "{next:?}");
    }
    assert!(asked.elapsed() < NO_EXPIRY);
    fleet.open_gate();
    assert_sound(&fleet);
    cut_off.into_iter().map(|run| refreshed(&fleet, run)).collect()
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn runs_cut_off_by_the_shutdown_timeout_move_without_an_expiry() {
    let runs = hand_over("", "3s", Worker::drain);
    // One that is saving as it is dropped may see the refusal first.
    let was_stopped =
        |run: &Attempt| matches!(run.ending(), Some(Ending::Dropped | Ending::Cancelled));
    assert!(runs.iter().all(was_stopped), "{runs:#?}");
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_second_signal_stops_at_once_and_hands_over_too() {
    let runs = hand_over("", "10m", |worker| {
        worker.process.signal(Signal::TERM);
        worker.process.wait_for_log("a second signal");
        worker.process.signal(Signal::INT);
        worker.process.wait();
    });
    assert!(!runs.iter().any(is_done), "{runs:#?}");
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn blocking_code_holds_up_neither_the_exit_nor_the_hand_over() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[script("steps=1 step=10m deaf blocking")]);
    let [mut leaving, staying] = start(&fleet, [(); 2].map(|()| patient(&fleet, "3s")));
    let runs = started(&fleet, &Operator::of(&fleet), JOB);

    let asked = Instant::now();
    leaving.process.terminate();

    assert!(on(&leaving, &runs).iter().all(|run| successor(&fleet, run).worker == staying.name));
    assert!(asked.elapsed() < NO_EXPIRY);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_renamed_function_carries_on_its_job_beside_the_old_one() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[EVERY_TWO_SECONDS, CATCH_UP_ALL]);
    let [mut old] = start_plain(&fleet);
    fire_after(&fleet, JOB, Utc::now());

    let class = "ELASTICJOB_JOBS_ORDERS_ELASTICJOBCLASS";
    let new = fleet.worker().env(class, "com.example.Renamed").spawn();
    fleet.wait_until_shared(JOB, SHARDS, [&old, &new]);
    old.drain();

    let runs = finished(&fleet, JOB, fire_after(&fleet, JOB, Utc::now()));
    assert_eq!(on(&new, &runs).len(), 6);
    assert_eq!(server.inspector().children(&format!("/{}", fleet.namespace())), [JOB]);
    assert_each_ran_once(&fleet);
}
