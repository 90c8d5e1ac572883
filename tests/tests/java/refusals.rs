//! What cannot work beside Java is refused, with the reason, and Java carries on.

use elasticjob_core::{
    fire::FireId,
    ops::{OpsError, Rerun},
};
use elasticjob_tests::fleet::Operator;

use crate::cluster::{CRON, Cluster, JOB, Kind, Settings};

const SHARDS: (&str, &str) = ("shardingTotalCount", "2");

#[track_caller]
fn assert_refuses_to_start(cluster: &mut Cluster, settings: Settings<'_>, reason: &str) {
    let rust = cluster.launch_rust(settings);
    assert!(!cluster.process(rust).wait().success());
    let log = cluster.process(rust).log();
    assert!(log.contains(reason), "{log}");
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_once_listener_of_javas() {
    let mut cluster = Cluster::new(&[CRON, SHARDS]);
    let java = cluster.start(Kind::Java, &[("jobListenerTypes", "barrier")]);
    assert_refuses_to_start(&mut cluster, &[], "the listener `barrier`");
    cluster.wait_for_fire(2, &[java]);
    cluster.process(java).wait_for_log("every shard has ended");
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_stored_pause_that_java_ignores() {
    let mut cluster = Cluster::new(&[CRON, SHARDS]);
    let java = cluster.start(Kind::Java, &[("disabled", "true")]);
    cluster.tree.put(&cluster.path(&format!("servers/{}", java.address())), "ENABLED");
    assert_refuses_to_start(&mut cluster, &[], "Resume the job");

    Operator::of(&cluster.fleet).resume(JOB);
    let rust = cluster.start(Kind::Rust, &[]);
    cluster.wait_for_fire(2, &[java, rust]);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn operations_that_java_lacks_and_a_roaming_shard() {
    let mut cluster = Cluster::new(&[CRON, SHARDS]);
    let (java, rust) = (cluster.start(Kind::Java, &[]), cluster.start(Kind::Rust, &[]));
    let fire = cluster.wait_for_fire(2, &[java, rust]);
    let operator = Operator::of(&cluster.fleet);
    operator.call(async |operations| {
        let fire = FireId::scheduled(chrono::DateTime::from_timestamp_millis(fire).unwrap());
        let triggered = operations.trigger(JOB, None).await.unwrap();
        for result in [
            operations.pause(JOB).await,
            operations.trigger(JOB, Some("note=once")).await.map(drop),
            operations.rerun(JOB, &Rerun::of(fire)).await.map(drop),
            operations.wait(&triggered).await.map(drop),
        ] {
            assert!(matches!(result, Err(OpsError::BesideJava { .. })), "{result:?}");
        }
    });

    let edit = [
        ("shardingTotalCount", Some("1")),
        ("jobShardingStrategyType", Some("SINGLE_SHARDING_BALANCE")),
    ];
    operator.call(async |operations| operations.edit(JOB, &edit, None).await).unwrap();
    cluster.process(rust).wait_for_log("Choose another jobShardingStrategyType");
    cluster.wait_for_fire(1, &[java]);
    cluster.stop(java);
    cluster.wait_for_fire(1, &[rust]);
}
