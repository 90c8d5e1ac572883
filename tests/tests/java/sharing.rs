//! Java and Rust instances share one job, under a leader of either kind.

use elasticjob_tests::{Signal, fleet::Operator, wait_until};
use zookeeper::{Acl, CreateMode};

use crate::cluster::{CRON, Cluster, Host, JOB, Kind, MORTAL, wait_until_between_fires};

fn shares_through_edits(leading: Kind, following: Kind) {
    let mut cluster = Cluster::new(&[CRON, ("shardingTotalCount", "4"), ("failover", "true")]);
    let leader = cluster.start(leading, &[]);
    cluster.wait_for_fire(4, &[leader]);
    let hosts = [leader, cluster.start(following, &[])];
    cluster.assert_steady(4, &hosts);

    let operator = Operator::of(&cluster.fleet);
    for total in [2, 5] {
        wait_until_between_fires();
        operator.set(JOB, "shardingTotalCount", &total.to_string()).unwrap();
        cluster.wait_for_fire(total, &hosts);
    }

    // Java ignores a trigger while it runs.
    wait_until_between_fires();
    operator.call(async |operations| operations.trigger(JOB, None).await).unwrap();
    wait_until("the triggered shards to run", || cluster.unscheduled().len() >= 5);
    cluster.assert_steady(5, &hosts);
    let mut triggered: Vec<_> = cluster.unscheduled().iter().map(|run| run.item).collect();
    triggered.sort_unstable();
    assert_eq!(triggered, [0, 1, 2, 3, 4]);
    assert!(cluster.leads(leader));
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn under_a_java_leader() {
    shares_through_edits(Kind::Java, Kind::Rust);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn under_a_rust_leader() {
    shares_through_edits(Kind::Rust, Kind::Java);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn java_returns_enabled_from_an_expired_session() {
    let mut cluster = Cluster::new(&[CRON, ("shardingTotalCount", "2")]);
    let (rust, java) = (cluster.start(Kind::Rust, &[]), cluster.start(Kind::Java, MORTAL));
    cluster.wait_for_fire(2, &[rust, java]);
    cluster.process(java).signal(Signal::STOP);
    cluster.wait_for_fire(2, &[rust]);
    cluster.process(java).signal(Signal::CONT);
    cluster.wait_for_fire(2, &[rust, java]);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn rust_leaves_while_a_java_leader_waits_to_reshard() {
    let settings = [CRON, ("shardingTotalCount", "2"), ("jobParameter", "gated")];
    let mut cluster = Cluster::new(&settings);
    let (java, rust) = (cluster.start(Kind::Java, &[]), cluster.start(Kind::Rust, &[]));
    cluster.wait_for_fire(2, &[java, rust]);
    cluster.catch_running(rust);
    cluster.tree.put(&cluster.path("leader/sharding/necessary"), "");
    cluster.process(rust).signal(Signal::TERM);
    // At its next fire Java lists the instances, and waits for the run.
    wait_until_between_fires();
    wait_until_between_fires();
    cluster.release(rust);
    cluster.assert_carries_on(2, &[java]);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn rust_gets_shards_though_a_java_leader_missed_its_join() {
    let mut cluster = Cluster::new(&[CRON, ("shardingTotalCount", "2")]);
    let java = cluster.start(Kind::Java, &[]);
    cluster.wait_for_fire(2, &[java]);
    // At its next fire Java lists the instances, and waits for what looks like a long run.
    wait_until_between_fires();
    let running = cluster.path("sharding/0/running");
    let (session, owner) = (cluster.tree.session(), cluster.get("sharding/0/instance").unwrap());
    wait_until("Java's own run to end", || {
        let acl = Acl::open_unsafe().clone();
        session.create(&running, owner.clone().into_bytes(), acl, CreateMode::Persistent).is_ok()
    });
    cluster.tree.put(&cluster.path("leader/sharding/necessary"), "");
    wait_until_between_fires();
    let rust = cluster.start(Kind::Rust, &[]);
    cluster.tree.delete(&running);
    cluster.assert_carries_on(2, &[java, rust]);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_disabled_rust_leader_hands_over_to_java() {
    let mut cluster = Cluster::new(&[CRON, ("shardingTotalCount", "2")]);
    let (rust, java) = (cluster.start(Kind::Rust, &[]), cluster.start(Kind::Java, &[]));
    cluster.wait_for_fire(2, &[rust, java]);
    let set = |host: Host, status| {
        wait_until_between_fires();
        cluster.tree.put(&cluster.path(&format!("servers/{}", host.address())), status);
    };
    set(rust, "DISABLED");
    cluster.wait_for_fire(2, &[java]);
    assert!(cluster.leads(java));
    set(rust, "ENABLED");
    set(java, "DISABLED");
    cluster.wait_for_fire(2, &[rust]);
    assert!(cluster.leads(rust));
    set(java, "ENABLED");
    cluster.assert_carries_on(2, &[rust, java]);
}
