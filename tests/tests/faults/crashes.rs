//! Workers that die or freeze.

use chrono::TimeDelta;
use elasticjob_tests::{Server, fleet::*, wait_until};

use crate::support::*;

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn the_leader_killed_a_second_before_a_fire_loses_no_run() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[]);
    let (mut workers, operator) = (start_plain::<3>(&fleet), Operator::of(&fleet));
    let leader = server.inspector().get(&fleet.path("orders/leader/election/instance")).unwrap();
    let leads = |worker: &&mut Worker| leader.contains(&format!("@{}-", worker.process.pid()));
    let victim = workers.iter_mut().find(leads).unwrap();
    let orphans = fleet.history().shards(&victim.name, JOB).to_vec();

    let fire = schedule_daily_fire(&operator, JOB);
    sleep_until(fire.time() - TimeDelta::seconds(1));
    victim.kill();

    let runs = finished(&fleet, JOB, fire);
    assert_eq!(orphans.len(), 2);
    assert!(orphans.iter().all(|item| runs[*item as usize].worker != victim.name), "{runs:#?}");
    assert_only_scheduled(&fleet, &operator, JOB, SHARDS);
    assert_each_ran_once(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn runs_killed_midway_restart_from_their_checkpoints() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[script("gated checkpoint=each")]);
    let [mut victim, _second, _third] = start_plain(&fleet);
    let runs = under_way(&fleet, &Operator::of(&fleet), JOB);

    victim.kill();

    for lost in on(&victim, &runs) {
        let (next, saved) = (successor(&fleet, lost), refreshed(&fleet, lost).saved());
        assert_eq!(next.source, "failover");
        // One more may have been stored, and its reply not read.
        assert!((saved..=saved + 1).contains(&next.from), "{saved} saved, and then {next:?}");
    }
    assert_eq!(server.inspector().children(&fleet.path("orders/instances")).len(), 2);
    fleet.open_gate();
    assert_sound(&fleet);
    assert_eq!(fleet.history().attempts.len(), 6 + 2, "only the victim's runs restart");
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_successor_killed_as_well_leaves_no_stale_running_mark() {
    let server = Server::shared();
    let fleet = fleet_on(&server, &[script("gated checkpoint=each")]);
    let (mut workers, operator) = (start_plain::<3>(&fleet), Operator::of(&fleet));
    let mut attempt = under_way(&fleet, &operator, JOB).remove(0);
    let marks = || {
        let nodes = server.inspector().dump(&fleet.path("orders/sharding"));
        nodes.into_keys().filter(|path| path.ends_with("/running")).count()
    };
    assert_eq!(marks(), 6);

    for _ in 0..2 {
        workers.iter_mut().find(|worker| worker.name == attempt.worker).unwrap().kill();
        attempt = successor(&fleet, &attempt);
    }
    fleet.open_gate();

    assert!(is_done(&ended(&fleet, &attempt)));
    let next = finished(&fleet, JOB, operator.trigger(JOB).unwrap());
    assert!(next.iter().all(|run| run.worker == attempt.worker), "{next:#?}");
    wait_until("the running marks to go", || marks() == 0);
    assert_sound(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_worker_frozen_past_its_session_is_fenced_off_and_rejoins() {
    let server = Server::shared();
    // Nothing can stop this handler, so it reaches its next checkpoint after the thaw.
    let fleet = fleet_on(&server, &[script("gated checkpoint=each deaf blocking")]);
    let [mut frozen, other] = start_plain(&fleet);
    let runs = under_way(&fleet, &Operator::of(&fleet), JOB);

    frozen.freeze();
    let stale = on(&frozen, &runs);
    let successors: Vec<_> = stale.iter().map(|run| successor(&fleet, run)).collect();
    frozen.thaw();

    for (stale, next) in stale.into_iter().zip(&successors) {
        let stale = ended(&fleet, stale);
        assert!(next.token > stale.token, "{next:?} follows {stale:?}");
        assert!(!stale.checkpoints.last().unwrap().saved, "{stale:?}");
        assert!(stale.saved() <= next.from, "{stale:?} saved after {next:?} began");
    }
    wait_until("the thawed worker to rejoin", || {
        server.inspector().children(&fleet.path("orders/instances")).len() == 2
    });
    fleet.wait_until_shared(JOB, SHARDS, [&frozen, &other]);
    fleet.open_gate();
    assert!(successors.iter().all(|next| is_done(&ended(&fleet, next))));
    on(&frozen, &finished(&fleet, JOB, Operator::of(&fleet).trigger(JOB).unwrap()));
    assert_sound(&fleet);
}
