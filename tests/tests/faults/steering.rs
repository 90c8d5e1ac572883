//! An operator's triggers and pauses, across busy shards and restarts.

use chrono::Utc;
use elasticjob_core::ops::OpsError;
use elasticjob_tests::{Server, fleet::*};

use crate::support::*;

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_trigger_is_queued_or_refused_with_its_reason() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[script("gated")]);
    let (mut workers, operator) = (start_plain::<2>(&fleet), Operator::of(&fleet));

    let mut fires = vec![started(&fleet, &operator, JOB)[0].run.fire];
    fires.extend([(); 2].map(|()| operator.trigger(JOB).unwrap()));
    fleet.open_gate();
    finished(&fleet, JOB, fires[2]);

    operator.pause(JOB);
    assert!(matches!(operator.trigger(JOB), Err(OpsError::Paused { .. })));
    operator.resume(JOB);
    workers.iter_mut().for_each(Worker::drain);
    assert!(matches!(operator.trigger(JOB), Err(OpsError::NoInstances { .. })));

    let _worker = start_plain::<1>(&fleet);
    fires.push(operator.trigger(JOB).unwrap());
    assert_each_ran_once(&fleet);
    for item in 0..SHARDS {
        let history = fleet.history();
        let ran = history.of(JOB).filter(|it| it.run.item == item).map(|it| it.run.fire);
        assert_eq!(ran.collect::<Vec<_>>(), fires, "the refused triggers left nothing behind");
    }
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_trigger_accepted_for_a_worker_that_just_died_runs_on_its_replacement() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[]);
    let ([mut dead], operator) = (start_plain(&fleet), Operator::of(&fleet));
    finished(&fleet, JOB, operator.trigger(JOB).unwrap());

    dead.kill();
    let fire = operator.trigger(JOB).unwrap();
    let [replacement] = start_plain(&fleet);

    assert_eq!(on(&replacement, &finished(&fleet, JOB, fire)).len(), 6);
    assert_sound(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_pause_outlasts_the_replacement_of_every_worker() {
    let server = Server::shared();
    let fleet =
        fleet_on(&server, &[EVERY_SECOND, ("catchUp", "all")]).job("witness", &[EVERY_SECOND]);
    let (mut old, operator) = (start_plain::<2>(&fleet), Operator::of(&fleet));
    fire_after(&fleet, JOB, Utc::now());
    operator.pause(JOB);
    let paused = Utc::now();

    old[0].drain();
    old[1].kill();
    // Other hosts, and the setting that would undo any other edit.
    let redeployed = |address| {
        let launch = fleet.worker().env("ELASTICJOB_ADVERTISEDADDRESS", address);
        launch.env("ELASTICJOB_JOBS_ORDERS_OVERWRITE", "true")
    };
    let _new = start(&fleet, ["127.0.0.2", "127.0.0.3"].map(redeployed));
    let witnessed = fire_after(&fleet, "witness", Utc::now());
    fire_after(&fleet, "witness", witnessed.time());
    let resumed = Utc::now();
    operator.resume(JOB);

    fire_after(&fleet, JOB, resumed);
    let history = fleet.history();
    let during: Vec<_> =
        history.of(JOB).filter(|it| (paused..resumed).contains(&it.run.fire.time())).collect();
    assert!(during.is_empty(), "{during:#?}");
}
