//! ZooKeeper itself stops, elects a new leader, or loses its data.

use chrono::{TimeDelta, Utc};
use elasticjob_tests::{Ensemble, Server, fleet::*, wait_until};

use crate::support::*;

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn an_election_moves_nothing_and_a_lost_quorum_loses_nothing() {
    let mut ensemble = Ensemble::start();
    let fleet = Fleet::new(&ensemble.addresses())
        .job(JOB, &[("shardingTotalCount", "6"), script("gated checkpoint=each")])
        .job("ticker", &[("shardingTotalCount", "6"), EVERY_TWO_SECONDS]);
    // An election among cold JVMs on a busy host can outlast the usual four seconds.
    let workers = start(&fleet, [(); 3].map(|()| fleet.worker().env(SESSION, "15000")));
    fleet.wait_until_shared("ticker", SHARDS, &workers);
    let runs = under_way(&fleet, &Operator::of(&fleet), JOB);
    let first_leader = ensemble.leader();
    let survivor = ensemble.servers[(first_leader + 1) % 3].inspector();
    let members = survivor.children(&fleet.path("orders/rust/control/members"));

    let before = Utc::now();
    ensemble.servers[first_leader].stop();
    let second_leader = ensemble.leader();
    let elected = Utc::now();

    on_all_shards(&fleet, (JOB, runs[0].run.fire), "save under the new leader", |run| {
        run.checkpoints.last().is_some_and(|last| last.saved && last.asked > elected)
    });
    fire_after(&fleet, "ticker", elected);
    let losses = facts_since(&fleet, before, |fact| matches!(fact, Fact::Connected(false)));
    assert!(workers.iter().all(|worker| losses.iter().any(|loss| loss.worker == worker.name)));
    assert_none(&fleet, before, |fact| match fact {
        Fact::Start { run, .. } => run.attempt > 1,
        Fact::End { how, .. } => *how != Ending::Done,
        fact => matches!(fact, Fact::Assigned { .. } | Fact::Leading { .. }),
    });
    assert_eq!(survivor.children(&fleet.path("orders/rust/control/members")), members);

    let everyone = fleet.journal(EVERYONE);
    everyone.write(Fact::Fault(Fault::CutOff));
    ensemble.servers[second_leader].stop();
    let stopped: Vec<_> = runs.iter().map(|run| ended(&fleet, run)).collect();
    assert!(!stopped.iter().any(is_done), "{stopped:#?}");
    ensemble.servers[first_leader].restart();
    let back = everyone.write(Fact::Mended(Fault::CutOff));

    assert!(stopped.iter().all(|run| successor(&fleet, run).from >= run.saved()));
    fleet.open_gate();
    fire_after(&fleet, "ticker", back);
    assert_sound(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_fire_during_an_outage_runs_on_the_reconnect() {
    let mut server = Server::start();
    let fleet = fleet_on(&server, &[]);
    let _workers = start_plain::<3>(&fleet);
    let fire = schedule_daily_fire(&Operator::of(&fleet), JOB);

    server.stop();
    sleep_until(fire.time() + TimeDelta::seconds(1));
    assert!(fleet.history().attempts.is_empty());
    server.restart();

    finished(&fleet, JOB, fire);
    assert_only_scheduled(&fleet, &Operator::of(&fleet), JOB, SHARDS);
    assert_each_ran_once(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn jobs_return_to_an_emptied_zookeeper_with_their_edits_and_pauses() {
    let mut server = Server::start();
    let fleet = fleet_on(&server, &[EVERY_TWO_SECONDS])
        .job("paused", &[EVERY_SECOND])
        .job("long", &[script("gated")]);
    let (workers, operator) = (start_plain::<3>(&fleet), Operator::of(&fleet));
    fleet.wait_until_shared("long", 1, &workers);
    fire_after(&fleet, "paused", Utc::now());
    operator.pause("paused");
    let paused = Utc::now();
    operator.set(JOB, "jobParameter", "note=edited").unwrap();
    let long = started(&fleet, &operator, "long").remove(0);
    fire_after(&fleet, JOB, Utc::now());

    server.wipe();
    let wiped = Utc::now();
    // Before the restart, since a run whose session is known to be over is dropped instead.
    assert_eq!(ended(&fleet, &long).ending(), Some(Ending::Cancelled));
    server.restart();

    wait_until("all workers to rejoin", || {
        server.inspector().children(&fleet.path("orders/instances")).len() == 3
    });
    fleet.wait_until_shared(JOB, SHARDS, &workers);
    let runs = finished(&fleet, JOB, fire_after(&fleet, JOB, Utc::now()));
    assert!(runs.iter().all(|run| run.parameter == "note=edited"), "{runs:#?}");
    assert!(workers.iter().all(|worker| on(worker, &runs).len() == 2), "{runs:#?}");
    fleet.open_gate();
    finished(&fleet, "long", Operator::of(&fleet).trigger("long").unwrap());
    let history = fleet.history();
    assert!(history.of("paused").all(|run| run.run.fire.time() < paused));
    assert!(
        history
            .of(JOB)
            .all(|run| run.started < wiped + TimeDelta::seconds(1) || run.run.fire.time() > wiped)
    );
}
