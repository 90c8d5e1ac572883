//! Sizes that Java is not run at.

use std::{thread::sleep, time::Duration};

use elasticjob_tests::{Ensemble, Server, wait_until};

use crate::{
    fleet::{Fleet, Kind, Workload, now_millis, packets, server_options, sleep_until, status_of},
    steady,
};

const MANY: usize = 10_000;

/// The first round also has to warm ZooKeeper up.
pub fn many_jobs(rounds: usize) {
    let server = Server::start_with(server_options());
    println!("{MANY} jobs in one process, each due every 5 s");
    for round in 1..=rounds {
        let mut fleet = Fleet::start(Kind::Rust, Workload::new(MANY, 1, 5), &server.address(), 1);
        for jobs in ["new", "stored"] {
            let seconds = (fleet.wait_for_all(|_| true) - fleet.began) / 1e3;
            let steady = steady::measure(&fleet, &server, 1, 3);
            let peak = fleet.status("VmHWM") / 1024.0;
            println!(
                "round {round}, {jobs}: all had run after {seconds:.1} s, peak {peak:.0} MiB, {steady:.1?}"
            );
            if jobs == "new" {
                fleet.restart();
            }
        }
        // Or its sessions would end in the middle of the next round.
        fleet.workers[0].terminate();
    }
    drop(server);

    let server = Server::start_with(server_options());
    let idle = Fleet::start(Kind::Rust, Workload::new(MANY, 1, 0), &server.address(), 1);
    wait_until_assigned(&idle);
    let mut watches = 0;
    wait_until("the last watch to be set", || {
        sleep(Duration::from_secs(2));
        std::mem::replace(&mut watches, server.counter("zk_watch_count")) == watches
    });
    let before = (packets(&server), idle.cpu_millis());
    sleep(Duration::from_secs(30));
    println!(
        "idle for 30 s: {} packets over {} sessions, {} ms of CPU, {:.0} MiB",
        packets(&server) - before.0,
        server.counter("zk_global_sessions"),
        idle.cpu_millis() - before.1,
        idle.resident_mib()
    );
}

fn wait_until_assigned(fleet: &Fleet) {
    wait_until("every job to have its shards", || {
        sleep(Duration::from_secs(1));
        fleet.workers[0].log().matches("owns shards").count() >= fleet.workload.jobs
    });
}

/// The end of a session is one transaction, which must stay small enough for followers to take.
pub fn kill_many_jobs(_rounds: usize) {
    let mut ensemble = Ensemble::start_with(server_options());
    let workload = Workload { session_millis: 20_000, ..Workload::new(MANY, 1, 0) };
    let fleet = Fleet::start(Kind::Rust, workload, &ensemble.addresses(), 1);
    wait_until_assigned(&fleet);
    let leader = ensemble.leader();
    let ephemerals = ensemble.servers[leader].counter("zk_ephemerals_count");
    drop(fleet);
    let is_clean = |server: &Server| server.counter("zk_ephemerals_count") == 0;
    wait_until("the sessions to end on every server", || ensemble.servers.iter().all(is_clean));
    assert_eq!(ensemble.leader(), leader, "the ensemble held an election");
    let follower = &mut ensemble.servers[(leader + 1) % 3];
    follower.restart();
    assert!(is_clean(follower));
    println!(
        "killed a process with {ephemerals} ephemeral nodes: no election, and a follower restarts"
    );
}

pub fn many_shards(rounds: usize) {
    let server = Server::start_with(server_options());
    for _ in 0..rounds {
        let fleet = Fleet::start(Kind::Rust, Workload::new(1, MANY, 5), &server.address(), 3);
        println!("{}, 3 workers: {:.1?}", fleet.workload, steady::measure(&fleet, &server, 2, 4));
    }
}

pub fn many_instances(_rounds: usize) {
    let server = Server::start_with(server_options());
    println!(
        "| Instances | Packets per instance: a fire | a join | a death | p99 lag, ms |\n|---|---|---|---|---|"
    );
    for instances in [10, 100] {
        let workload = Workload { session_millis: 6_000, ..Workload::new(1, 3 * instances, 2) };
        let fleet = Fleet::start(Kind::Rust, workload, &server.address(), instances);
        let steady = steady::measure(&fleet, &server, 3, 5);
        drop(fleet);
        let mut fleet = Fleet::start(
            Kind::Rust,
            Workload { period: 0, ..workload },
            &server.address(),
            instances,
        );
        // Each window also outlasts the sessions of the workers that were killed before it.
        let mut during = |action: fn(&mut Fleet)| {
            let before = packets(&server);
            action(&mut fleet);
            sleep(Duration::from_secs(8));
            (packets(&server) - before) / instances as f64
        };
        during(|_| {});
        let pings = during(|_| {});
        let join = during(Fleet::add_worker) - pings;
        let death = during(|fleet| drop(fleet.workers.remove(0))) - pings;
        let fire = steady.packets / instances as f64;
        println!("| {instances} | {fire:.1} | {join:.1} | {death:.1} | {:.0} |", steady.p99_lag);
    }
}

/// Each round adds five minutes. One worker is replaced all the time, so that shards keep moving.
pub fn memory_over_time(rounds: usize) {
    const REPLACED_EVERY: i64 = 10_000;
    let server = Server::start_with(server_options());
    let mut fleet = Fleet::start(Kind::Rust, Workload::new(200, 3, 1), &server.address(), 3);
    println!("{}, 3 workers, a fire each second\n", fleet.workload);
    println!("| Minute | MiB of the two workers that stay |\n|---|---|");
    let began = now_millis() as i64;
    for minute in 0..5 * rounds as i64 {
        for step in 1..=60_000 / REPLACED_EVERY {
            sleep_until(began + minute * 60_000 + step * REPLACED_EVERY);
            fleet.workers.remove(2).terminate();
            fleet.add_worker();
        }
        let [first, second] = [0, 1].map(|at| status_of(&fleet.workers[at], "VmRSS") / 1024.0);
        println!("| {} | {first:.1}, {second:.1} |", minute + 1);
    }
}
