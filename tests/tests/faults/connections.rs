//! Workers whose link to ZooKeeper breaks.

use std::{collections::BTreeSet, time::Duration};

use chrono::Utc;
use elasticjob_tests::{Proxy, Server, fleet::*, wait_until};

use crate::support::*;

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_hundred_jobs_fire_again_after_each_of_twenty_expiries() {
    let server = Server::start();
    let proxy = Proxy::start(&server.address());
    let names: Vec<_> = (0..100).map(|number| format!("job{number}")).collect();
    let fleet =
        names.iter().fold(Fleet::new(&proxy.address()), |it, name| it.job(name, &[EVERY_SECOND]));
    let worker = fleet.worker().env(SESSION, "60000").spawn();
    let wait_for_all = |time| {
        fleet.wait_until("all jobs to fire", |history| {
            let recent = history.attempts.iter().rev().take_while(|it| it.started > time);
            let fired = recent.filter(|it| it.run.fire.time() > time && is_done(it));
            fired.map(|it| &it.run.job).collect::<BTreeSet<_>>().len() == 100
        });
    };
    wait_for_all(Utc::now());

    let mut random = fastrand::Rng::with_seed(1);
    for expiries in 1..=20 {
        std::thread::sleep(Duration::from_millis(random.u64(..300)));
        worker.suffers(Fault::CutOff);
        proxy.expire_session();
        wait_until("the expiry", || {
            worker.process.log().matches("session has expired").count() == expiries
        });
        wait_for_all(worker.recovers(Fault::CutOff));
    }

    assert_sound(&fleet);
}

/// Breaks the link of one of two workers for longer than its session.
fn partition(sever: fn(&Proxy)) {
    let server = Server::shared();
    let proxy = Proxy::start(&server.address());
    let fleet = fleet_on(&server, &[script("gated checkpoint=each")])
        .job("heedful", &[("shardingTotalCount", "2"), script("gated")])
        .job("deaf", &[("shardingTotalCount", "2"), script("gated deaf")]);
    let workers = start(&fleet, [fleet.worker().via(&proxy.address()), fleet.worker()]);
    let (cut_off, operator) = (&workers[0], Operator::of(&fleet));
    let mut runs = under_way(&fleet, &operator, JOB);
    for job in ["heedful", "deaf"] {
        fleet.wait_until_shared(job, 2, &workers);
        runs.extend(started(&fleet, &operator, job));
    }

    sever(&proxy);

    for run in on(cut_off, &runs) {
        let next = successor(&fleet, run);
        let (at, how) = refreshed(&fleet, run).end.expect("the shard runs in two places");
        assert!(at < next.started, "{run:?} ended at {at}, after the start of {next:?}");
        match run.run.job.as_str() {
            "heedful" => assert_eq!(how, Ending::Cancelled),
            "deaf" => assert_eq!(how, Ending::Dropped),
            _ => assert!(next.from >= 2, "{next:?}"),
        }
    }
    fleet.wait_until_shared(JOB, SHARDS, [&workers[1]]);
    proxy.heal();
    fleet.wait_until_shared(JOB, SHARDS, &workers);
    fleet.open_gate();
    on(cut_off, &finished(&fleet, JOB, operator.trigger(JOB).unwrap()));
    assert_sound(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn runs_behind_a_closed_link_stop_before_their_successors_start() {
    partition(Proxy::cut);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn runs_behind_a_silent_link_stop_before_their_successors_start() {
    partition(Proxy::blackhole);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn blips_cancel_nothing_and_checkpoints_wait_them_out() {
    let server = Server::shared();
    let proxy = Proxy::start(&server.address());
    let fleet = fleet_on(&server, &[script("gated checkpoint=each")]);
    let _workers = start(&fleet, [fleet.worker().via(&proxy.address()), fleet.worker()]);
    let fire = under_way(&fleet, &Operator::of(&fleet), JOB)[0].run.fire;
    let before = Utc::now();

    for _ in 0..5 {
        proxy.blip();
        let blip = Utc::now();
        on_all_shards(&fleet, (JOB, fire), "save again", |run| {
            run.checkpoints.last().is_some_and(|last| last.saved && last.asked > blip)
        });
    }
    fleet.open_gate();

    assert_each_ran_once(&fleet);
    assert_eq!(facts_since(&fleet, before, |fact| matches!(fact, Fact::Connected(false))).len(), 5);
    assert_none(&fleet, before, |fact| {
        matches!(fact, Fact::Assigned { .. } | Fact::Leading { .. })
    });
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_result_reached_offline_is_recorded_from_the_next_session() {
    let server = Server::shared();
    let proxy = Proxy::start(&server.address());
    let fleet = fleet_on(&server, &[script("gated")]);
    let (_worker, operator) =
        (start(&fleet, [fleet.worker().via(&proxy.address())]), Operator::of(&fleet));
    let fire = started(&fleet, &operator, JOB)[0].run.fire;

    proxy.cut();
    fleet.open_gate();
    finished(&fleet, JOB, fire);
    wait_until("the expiry", || {
        server.inspector().children(&fleet.path("orders/instances")).is_empty()
    });
    proxy.heal();

    wait_until("the results", || {
        let status = operator.status(JOB);
        status.shards.iter().all(|shard| shard.last_success == Some(fire.time()))
    });
    assert_each_ran_once(&fleet);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn lost_replies_to_claims_and_results_repeat_and_strand_nothing() {
    let server = Server::shared();
    let proxy = Proxy::start(&server.address());
    let fleet = fleet_on(&server, &[script("gated")]);
    let (_worker, operator) =
        (start(&fleet, [fleet.worker().via(&proxy.address())]), Operator::of(&fleet));

    proxy.drop_reply_to("holder");
    started(&fleet, &operator, JOB);
    assert_eq!(proxy.dropped_replies(), 1);
    proxy.drop_reply_to("succeeded");
    fleet.open_gate();
    wait_until("the reply to a result to be dropped", || proxy.dropped_replies() == 2);

    finished(&fleet, JOB, operator.trigger(JOB).unwrap());
    assert_each_ran_once(&fleet);
}
