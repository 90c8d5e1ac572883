//! Start-ups. One that cannot succeed ends in one message with the cause and the fix.

use std::process::Command;

use elasticjob_tests::{Port, Process, Server, wait_until};
use tempfile::TempDir;

use crate::reporters::REPORTER;

/// Requires that the worker fails with one error, which has each of these parts.
fn fails(yaml: Option<&str>, parts: &[&str]) {
    let folder = TempDir::new().unwrap();
    if let Some(yaml) = yaml {
        std::fs::write(folder.path().join("application.yml"), yaml).unwrap();
    }
    let mut worker = Process::spawn("the worker", Command::new(REPORTER).current_dir(&folder));
    assert_eq!(worker.wait().code(), Some(1));
    let log = worker.log();
    let (before, message) = log.split_once("Error: ").expect("no error was printed");
    assert!(before.lines().all(|line| line.contains("INFO")), "something else was reported first");
    for part in parts {
        assert!(message.contains(part), "the message lacks {part:?}");
    }
}

fn yaml(servers: &str, cron: &str) -> String {
    format!(
        "elasticjob:\n  regCenter:\n    serverLists: {servers}\n    namespace: demo\n  \
         jobs:\n    myJob:\n      cron: {cron}\n"
    )
}

#[test]
fn zookeeper_stays_unreachable() {
    let port = Port::reserve();
    let yaml = yaml(&port.address(), "0 0 10 * * ?");
    fails(
        Some(&yaml),
        &["cannot reach ZooKeeper", &port.address(), "refused", "Start it, or correct"],
    );
}

#[test]
fn there_is_no_configuration() {
    fails(None, &["application.yml", "serverlists is not set", "embedded"]);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_bad_cron_is_refused_before_anything_is_written() {
    let server = Server::start();
    fails(
        Some(&yaml(&server.address(), "0 0 25 * * ?")),
        &["application.yml:7", "cron", "25", "23"],
    );
    assert_eq!(server.inspector().children("/"), ["zookeeper"]);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn the_digest_is_not_the_one_that_created_the_job() {
    let mut cluster = crate::reporters::Reporters::start(0, &[crate::reporters::EVERY_SECOND]);
    let mut owner = Command::new(REPORTER);
    owner.current_dir(cluster.folder()).env("ELASTICJOB_REGCENTER_DIGEST", "jobs:hunter2");
    cluster.workers.push(Process::spawn("the owner", &mut owner));
    cluster.let_fires_pass(1);
    let stored = cluster.tree.clone().with_digest("jobs:hunter2").dump("/demo");
    assert!(!format!("{stored:?}{}", cluster.workers[0].log()).contains("hunter2"));

    let yaml = yaml(&cluster.server.address(), "0 0 10 * * ?");
    let yaml = yaml.replace("namespace:", "digest: jobs:mistyped\n    namespace:");
    fails(Some(&yaml), &["denied access to /demo", "digest"]);
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn registering_a_job_causes_no_notifications() {
    let (server, folder) = (Server::start(), TempDir::new().unwrap());
    let yaml = yaml(&server.address(), "0 0 0 1 1 ? 2099");
    std::fs::write(folder.path().join("application.yml"), yaml).unwrap();
    let worker = Process::spawn("the worker", Command::new(REPORTER).current_dir(&folder));
    worker.wait_for_log("owns shards");
    wait_until("the job to be watched", || server.counter("zk_watch_count") >= 7);
    assert_eq!(server.counter("zk_sum_node_created_watch_count"), 0);
}
