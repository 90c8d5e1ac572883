//! Java's lifecycle API, on which its console is built, manages a cluster of Rust instances.

use elasticjob_tests::{fleet::Operator, java::LATEST, wait_until};
use serde_json::{Value, json};

use crate::{
    cluster::{CRON, Cluster, Host, JOB, Kind},
    tools::Tools,
};

/// The release that Java's console is built on.
const CONSOLE: &str = "3.0.2";

struct Console {
    tools: Tools,
    cluster: Cluster,
    hosts: [Host; 2],
}

impl Console {
    /// Two instances share two shards, and the later one has shard 0.
    fn start(release: &str, settings: &[(&str, &str)]) -> Self {
        let tools = Tools::start(release);
        let shared = [("shardingTotalCount", "2"), ("jobShardingStrategyType", "AVG_ALLOCATION")];
        let mut cluster = Cluster::new(&[&shared, settings].concat());
        let hosts = [(); 2].map(|()| cluster.start(Kind::Rust, &[]));
        let mut console = Self { tools, cluster, hosts };
        console.expect_owners([hosts[1], hosts[0]]);
        console
    }

    fn ask(&mut self, call: &str, mut arguments: Value) -> Result<Value, String> {
        arguments["call"] = call.into();
        arguments["job"] = JOB.into();
        arguments["servers"] = self.cluster.fleet.servers().into();
        arguments["namespace"] = self.cluster.fleet.namespace().into();
        self.tools.ask(&arguments)
    }

    #[track_caller]
    fn call(&mut self, call: &str, arguments: Value) -> Value {
        self.ask(call, arguments).unwrap()
    }

    /// Waits until a listing shows these values of a field, row by row.
    #[track_caller]
    fn expect(&mut self, call: &str, field: &str, expected: Value) {
        wait_until(&format!("{call} to show {field} {expected}"), || {
            // Java throws on a shard whose owner has just left.
            let rows = self.ask(call, json!({})).unwrap_or_default();
            rows.as_array().is_some_and(|rows| {
                Value::from_iter(rows.iter().map(|row| row[field].clone())) == expected
            })
        });
    }

    #[track_caller]
    fn expect_owners<const N: usize>(&mut self, owners: [Host; N]) {
        self.expect("shards", "serverIp", Value::from_iter(owners.map(Host::address)));
    }

    /// Triggers the job, and returns which shards ran where.
    #[track_caller]
    fn trigger(&mut self, shards: usize) -> Vec<(u32, Host)> {
        let before = self.cluster.runs().iter().map(|run| run.fire).max();
        self.call("trigger", json!({}));
        let is_new = |fire| Some(fire) > before;
        let runs = || self.cluster.runs().into_iter().filter(|run| is_new(run.fire));
        wait_until("the triggered shards to run", || runs().count() >= shards);
        let mut runs: Vec<_> = runs().map(|run| (run.item, run.host)).collect();
        runs.sort();
        runs
    }
}

fn lists_and_steers(release: &str) {
    let mut console = Console::start(release, &[("jobParameter", "gated"), ("description", "no")]);
    let [first, second] = console.hosts;
    let brief = json!([{
        "jobName": JOB, "status": "OK", "description": "no", "instanceCount": 2, "shardingTotalCount": 2,
    }]);
    assert_eq!(console.call("jobs", json!({})), brief);
    console.expect("servers", "serverIp", json!([first.address(), second.address()]));
    console.expect("servers", "instancesNum", json!([1, 1]));
    console.expect("shards", "status", json!(["PENDING", "PENDING"]));

    console.cluster.hold(first);
    assert_eq!(console.trigger(2), [(0, second), (1, first)]);
    console.expect("shards", "status", json!(["RUNNING", "RUNNING"]));
    console.cluster.release(first);
    console.expect("shards", "status", json!(["PENDING", "PENDING"]));

    console.call("disableShard", json!({ "item": 0 }));
    console.expect("shards", "status", json!(["DISABLED", "PENDING"]));
    assert_eq!(console.trigger(1), [(1, first)]);
    let operator = Operator::of(&console.cluster.fleet);
    wait_until("the disabled shard to skip the trigger", || {
        let status = operator.status(JOB);
        status.shards[0].last.as_ref().is_some_and(|last| last.status.as_str() == "skipped")
    });
    console.call("enableShard", json!({ "item": 0 }));

    let server = json!({ "server": first.address() });
    console.call("disable", server.clone());
    console.expect_owners([second, second]);
    console.expect("servers", "disabledJobsNum", json!([1, 0]));
    assert_eq!(console.call("jobsOfServer", server.clone())[0]["status"], "DISABLED");
    assert_eq!(console.trigger(2), [(0, second), (1, second)]);
    console.call("enable", server.clone());
    console.expect_owners([second, first]);

    console.call("shutdown", server);
    console.expect_owners([second, second]);
    console.expect("jobs", "instanceCount", json!([1]));
    assert_eq!(console.trigger(2), [(0, second), (1, second)]);
    assert_eq!(console.cluster.runs().len(), 7, "each trigger is one fire");
}

fn edits_and_removes(release: &str) {
    let own = [CRON, ("retries", "3"), ("timeZone", "Europe/Berlin"), ("catchUp", "all")];
    let mut console = Console::start(release, &own);
    let hosts = console.hosts;
    let config = console.call("config", json!({}));
    assert_eq!((&config["cron"], &config["failover"]), (&json!(CRON.1), &json!(true)));

    let changes = json!({ "shardingTotalCount": 3, "jobParameter": "note=edited" });
    console.call("update", json!({ "changes": changes }));
    console.cluster.wait_for_fire(3, &hosts);
    console.cluster.fleet.attempt("the new parameter", |it| it.parameter == "note=edited");
    let settings = Operator::of(&console.cluster.fleet).status(JOB).settings;
    for (key, value) in own {
        assert_eq!(settings.get(key), Some(value), "{key} survives Java's edit");
    }

    console.call("disable", json!({}));
    console.expect("jobs", "status", json!(["DISABLED"]));
    let disabled = chrono::Utc::now().timestamp_millis();
    wait_until("two fires to pass", || chrono::Utc::now().timestamp_millis() > disabled + 4_000);
    let enabled = chrono::Utc::now().timestamp_millis();
    console.call("enable", json!({}));
    console.expect("jobs", "status", json!(["OK"]));
    console.cluster.wait_for_fire(3, &hosts);
    assert!(!console.cluster.runs().iter().any(|run| (disabled..enabled).contains(&run.fire)));
    console.cluster.assert_no_repeats();

    console.call("remove", json!({}));
    for host in hosts {
        console.cluster.process(host).wait_for_log("an operator shut this instance down");
    }
    console.expect("jobs", "status", json!(["CRASHED"]));
    console.call("removeConfig", json!({}));
    for host in hosts {
        console.cluster.process(host).terminate();
    }
    assert_eq!(console.cluster.get(""), None, "no instance brings the job back");
    assert_eq!(console.call("jobs", json!({})), json!([]));
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn the_latest_api_lists_and_steers() {
    lists_and_steers(LATEST);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn the_consoles_api_lists_and_steers() {
    lists_and_steers(CONSOLE);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn the_latest_api_edits_and_removes() {
    edits_and_removes(LATEST);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn the_consoles_api_edits_and_removes() {
    edits_and_removes(CONSOLE);
}
