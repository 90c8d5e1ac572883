//! The commands, run as a shell would.

use elasticjob_tests::{Port, Process, Proxy, wait_until};
use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, SERVERS},
    command::{Finished, assert_row, elasticjob},
};

const JAVA_CONFIG: &str = "\
cron: 0/5 * * * * ?
jobExtraConfigurations:
- !!org.apache.shardingsphere.elasticjob.kernel.tracing.yaml.YamlTracingConfiguration
  tracingStorageConfiguration: !!org.example.YamlDataSourceConfiguration
    props:
      jdbcUrl: jdbc:mysql://db/jobs?user=app&password=hunter1
      password: |
        hunter2
  type: RDB
jobName: javaJob
jobParameter: region=eu,token=hunter3
props:
  dingtalk.webhook: https://robot.example/hunter4
  email.password: 20252025
  streaming.process: 'true'
shardingTotalCount: 2
";

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_failure_is_found_read_and_rerun() {
    let cluster = Cluster::start("failure");
    assert_row(
        &cluster.run(&["list"]).succeeds(),
        &["orders", "ok", "3", "0", "3", "0 0 10 1 1 ? 2099"],
    );
    let waited = cluster.run(&["trigger", "orders", "-p", "fail", "--wait"]);
    let waited = waited.fails(4, "shard 1 did not succeed");
    assert_row(&waited, &["0", "succeeded"]);
    assert_row(&waited, &["1", "failed"]);

    let list = cluster.run(&["list", "--health", "failing"]).succeeds();
    assert_row(&list, &["orders", "failing (shard 1 failed)"]);
    assert!(!list.contains("reports"));
    let fire = cluster.calls()[0].fire.to_string();
    let shown = cluster.run(&["show", "orders"]).succeeds();
    assert_row(&shown, &["Next fire", "2099-01-01 10:00:00 Asia/Shanghai"]);
    assert_row(&shown, &["1", "127.0.0.1", "idle", &fire, "failed"]);
    assert_row(&shown, &[r"\u{1b}[2J& 库存不足"]);
    assert_row(&shown, &["at line two"]);

    let rerun = cluster.run(&["rerun", "orders", &fire, "--shard", "1", "--wait", "--json"]).json();
    assert_eq!((&rerun["fire"], &rerun["outcomes"][0]["attempt"]), (&json!(fire), &json!(2)));
    assert_eq!(cluster.calls().len(), 4);
    assert_eq!(cluster.run(&["show", "orders", "--json"]).json()["health"], "ok");

    let old = ["rerun", "orders", "2020-01-01T10:00:00+08:00", "--wait"];
    cluster.run(&old).fails(1, "no record");
    cluster.run(&[&old[..], &["--shard-count", "2"]].concat()).succeeds();
    cluster.wait_for_calls(2, |call| call.fire.to_string() == "2020-01-01T02:00:00Z");
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_stuck_run_makes_its_job_overdue_and_is_cancelled() {
    let cluster = Cluster::start("stuck");
    cluster.run(&["cancel", "orders"]).fails(1, "no run to cancel");
    cluster.run(&["trigger", "orders", "-p", "hang", "-w", "--timeout", "1s"]).fails(5, "goes on");
    cluster.wait_for_calls(3, |call| call.parameter == "hang");
    assert_row(&cluster.run(&["instances"]).succeeds(), &[SERVERS[1], "enabled", "Rust", "2"]);
    cluster.run(&["edit", "orders", "cron=* * * * * ?"]).succeeds();
    wait_until("the job to be overdue", || {
        cluster.run(&["list", "orders", "--json"]).json()[0]["health"] == "overdue"
    });
    assert_row(&cluster.run(&["show", "orders"]).succeeds(), &["2", "running manual-1", "overdue"]);

    assert_eq!(
        cluster.run(&["cancel", "orders", "-s", "2", "--json"]).json()["shards"],
        json!([2])
    );
    cluster.wait_for_calls(1, |call| !call.fire.is_manual());
    assert!(cluster.calls().iter().all(|call| call.fire.is_manual() || call.shard == 2));
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn edits_are_checked_and_none_is_lost() {
    let cluster = Cluster::start("edits");
    let before = cluster.node("orders/config");
    let edit = |arguments: &[&str]| cluster.run(&[&["edit", "orders"], arguments].concat());
    edit(&["retries=1", "cron=0 0 25 * * ?"]).fails(2, "invalid cron");
    edit(&["shardingTotalCont=2"]).fails(2, "did you mean `shardingTotalCount`");
    edit(&["jobShardingStrategyType=ROUND_ROBBIN"]).fails(2, "did you mean ROUND_ROBIN");
    edit(&["cron=0", "0", "9"]).fails(2, "in quotes");
    edit(&["retries=1", "--unset", "retries"]).fails(2, "twice");
    edit(&["retries=1", "--if-version", "99"]).fails(1, "someone else");
    assert_eq!(cluster.node("orders/config"), before);

    std::thread::scope(|threads| {
        for number in 0..6 {
            threads.spawn(move || edit(&[&format!("props.p{number}=00{number}")]).succeeds());
        }
    });
    edit(&["sharding-total-count=2", "--unset", "description"]).succeeds();
    let settings = cluster.job("orders").settings;
    assert_eq!(settings.iter().filter(|(key, _)| key.starts_with("props.")).count(), 6);
    assert_eq!((settings.get("props.p5"), settings.get("description")), (Some("005"), None));
    let fired = cluster.run(&["trigger", "orders", "--wait", "--json"]).json();
    assert_eq!(fired["outcomes"].as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn jobs_shards_servers_and_instances_are_switched_off() {
    let cluster = Cluster::start("switches");
    cluster.run(&["pause", "orders"]).succeeds();
    assert_row(&cluster.run(&["list"]).succeeds(), &["orders", "paused"]);
    cluster.run(&["trigger", "orders"]).fails(1, "resume it first");
    cluster.run(&["resume", "orders"]).succeeds();

    cluster.run(&["disable", "shard", "orders", "2"]).succeeds();
    assert_row(
        &cluster.run(&["trigger", "orders", "--wait"]).fails(4, "shard 2"),
        &["2", "skipped"],
    );
    cluster.run(&["enable", "shard", "orders", "2"]).succeeds();
    cluster.run(&["trigger", "orders", "--wait"]).succeeds();

    cluster.run(&["disable", "server", SERVERS[0], "--job", "orders"]).succeeds();
    cluster.wait_for_owners("orders", 2);
    assert_row(&cluster.run(&["instances"]).succeeds(), &[SERVERS[0], "disabled for job orders"]);
    cluster.run(&["enable", "server", SERVERS[0]]).succeeds();
    cluster.wait_for_owners("orders", 3);
    cluster.run(&["disable", "server", "127.0.0.99"]).fails(1, "no server");

    for instance in &cluster.instances {
        let id = instance.instance_id().unwrap();
        cluster.run(&["shutdown", id, "--job", "reports"]).fails(2, "--yes");
        cluster.run(&["shutdown", id, "--job", "reports", "--yes"]).succeeds();
    }
    assert_row(&cluster.run(&["list"]).succeeds(), &["reports", "no-instances"]);
    cluster.run(&["trigger", "reports"]).fails(1, "no instance");

    cluster.run(&["remove", "orders"]).fails(2, "--yes");
    assert!(cluster.node("orders").is_some());
    cluster.run(&["remove", "orders", "--yes"]).succeeds();
    assert_eq!(cluster.node("orders"), None);
    let missing = cluster.run(&["show", "report", "--json"]);
    let error: Value = serde_json::from_str(&missing.err).unwrap();
    assert_eq!(error["error"], "not-found");
    assert_eq!(missing.fails(1, "did you mean reports"), "");
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn foreign_and_broken_jobs_are_listed_and_dumped_without_their_secrets() {
    let cluster = Cluster::start("foreign");
    cluster.put_node("javaJob/config", JAVA_CONFIG);
    cluster.put_node("javaJob/servers/127.0.0.21", "ENABLED");
    cluster.put_node("javaJob/instances/127.0.0.21@-@7", "jobInstanceId: 127.0.0.21@-@7\n");
    cluster.put_node("javaJob/sharding/1/running", "127.0.0.21@-@7");
    cluster.put_node("broken/config", "props: [\n  password: hunter5");
    cluster.run(&["trigger", "orders", "--wait", "-p", r#"{"apiKey": "hunter6"}"#]).succeeds();
    cluster.run(&["edit", "orders", "jobParameter=postgres://app:hunter7@db/shop"]).succeeds();

    let list = cluster.run(&["list"]).succeeds();
    assert_row(&list, &["javaJob", "ok", "2", "1", "1", "0/5 * * * * ?"]);
    assert_row(&list, &["broken"]);
    assert_row(&cluster.run(&["show", "broken"]).succeeds(), &["Problem", "cannot be read"]);
    assert_row(&cluster.run(&["instances"]).succeeds(), &["127.0.0.21@-@7", "Java"]);
    for arguments in [&["dump"][..], &["dump", "--json"]] {
        let dump = cluster.run(arguments).succeeds();
        assert!(!dump.contains("hunter") && !dump.contains("20252025"), "{dump}");
        for kept in
            ["streaming.process", "type: RDB", "/foreign/orders/sharding/0/ledger", "succeeded"]
        {
            assert!(dump.contains(kept), "{kept} is not in {dump}");
        }
    }
    assert!(!cluster.run(&["dump", "orders"]).succeeds().contains("javaJob"));
    cluster.run(&["dump", "nothing"]).fails(1, "no job");
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_wait_outlasts_an_outage() {
    let cluster = Cluster::start("outage");
    let link = Proxy::start(&cluster.zookeeper.address());
    let arguments = ["trigger", "reports", "-p", "hang", "--wait", "--servers", &link.address()];
    let mut waiting = Process::spawn("trigger", &mut cluster.command(&arguments));
    waiting.wait_for_log("Triggered");
    link.cut();
    cluster.wait_for_calls(1, |call| call.job == "reports");
    cluster.run(&["cancel", "reports"]).succeeds();
    link.heal();
    assert_eq!(waiting.wait().code(), Some(4));
    assert_row(&waiting.log(), &["0", "failed"]);
}

#[test]
fn without_a_cluster_the_reason_is_given() {
    Finished::of(&mut elasticjob(&["list"]))
        .fails(2, "elasticjob.regcenter.serverlists is not set");
    Finished::of(&mut elasticjob(&["list", "--servers", "embedded"])).fails(2, "mount the console");
    Finished::of(&mut elasticjob(&["list", "--config", "missing.yml"])).fails(2, "missing.yml");
    let closed = Port::reserve();
    let mut command = elasticjob(&["list", "--namespace", "shop"]);
    command.env("ELASTICJOB_REGCENTER_SERVERLISTS", closed.address());
    Finished::of(command.env("ELASTICJOB_REGCENTER_MAXRETRIES", "0")).fails(3, &closed.address());
}

#[test]
fn cron_lines_and_completions_need_no_cluster() {
    let cron = ["cron", "0 30 2 * * ?", "-z", "Europe/Berlin", "--after", "2030-03-29T12:00:00Z"];
    let text = Finished::of(&mut elasticjob(&cron)).succeeds();
    assert_row(&text, &["at 02:30", "Europe/Berlin"]);
    let fires = Finished::of(elasticjob(&cron).args(["--count", "2", "--json"])).json();
    assert_eq!(
        fires["next_fires"],
        json!(["2030-03-30T02:30:00+01:00", "2030-03-31T03:00:00+02:00"])
    );
    Finished::of(&mut elasticjob(&["cron", "0 0 25 * * ?"])).fails(2, "invalid cron");
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            Finished::of(&mut elasticjob(&["completions", shell])).succeeds().contains("rerun")
        );
    }
}
