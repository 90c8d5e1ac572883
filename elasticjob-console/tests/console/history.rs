//! The command, the API and the pages, with a history database.

use elasticjob_tests::{Port, wait_until};
use serde_json::json;

use crate::{
    browser::Browser,
    cluster::{Cluster, ERROR},
    command::{assert_row, serve},
};

#[test]
#[ignore = "needs ZooKeeper and Chromium; run tests/run"]
fn an_earlier_failure_is_found_in_the_history() {
    let cluster = Cluster::start_with("history", |directory| {
        format!("  tracing.dataSource.url: sqlite:{}/history.db\n", directory.path().display())
    });
    let (_console, site) = cluster.console(&[]);
    cluster.run(&["trigger", "orders", "-p", "fail", "--wait"]).fails(4, "shard 1");
    let failed = cluster.calls()[0].fire.to_string();
    for job in ["orders", "orders", "reports"] {
        cluster.run(&["trigger", job, "--wait"]).succeeds();
    }
    wait_until("nine successes in the history", || {
        site.get("/api/v1/history?status=succeeded").json(200)["runs"][8].is_object()
    });

    let failures = cluster.run(&["history", "--status", "failed", "--since", "1h"]).succeeds();
    assert_row(&failures, &["orders", &failed, "1", "failed", "1", "127.0.0.1", "<script>"]);
    assert_eq!(failures.lines().count(), 2);
    let first = cluster.run(&["history", "orders", "--limit", "5", "--json"]).json();
    let cursor = first["next"].as_str().unwrap();
    let rest = cluster.run(&["history", "orders", "--cursor", cursor, "--json"]).json();
    assert_eq!((rest["runs"].as_array().unwrap().len(), &rest["next"]), (4, &json!(null)));
    let run = site.get(&format!("/api/v1/history?fire={failed}&shard=1")).json(200);
    assert_eq!(
        (&run["runs"][0]["message"], &run["runs"][0]["source"]),
        (&json!(ERROR), &json!("manual"))
    );
    assert_row(&cluster.run(&["history", "--until", "2020-01-01"]).succeeds(), &["No run"]);
    cluster.run(&["history", "--since", "dawn"]).fails(2, "is not a time");
    site.get("/api/v1/history?cursor=nonsense").says(400, "cursor");

    // The shard's record has moved on, so only the history knows of the failure.
    let browser = Browser::start();
    browser.open(&format!("{}/jobs/orders", site.base));
    browser.wait_for_count("#grid .cell.succeeded", 8);
    browser.click("#grid thead th:last-child a", "manual");
    browser.wait_for_text("main", "2 of 3 shards succeeded");
    browser.click(".button", "Rerun shard 1");
    browser.click("#confirm", "");
    browser.click("#grid .cell.succeeded.again", "");
    browser.wait_for_text(".attempt", "Attempt 2");
    browser.wait_for_text(".attempt:last-of-type .message", "库存不足");

    browser.open(&format!("{}/history?limit=8", site.base));
    browser.click(".pager a", "Older");
    browser.wait_for_count("#history tbody tr", 3);
    browser.choose("status", "Failed");
    browser.wait_for_count("#history tbody tr", 1);
    browser.click("summary", "<script>");
    browser.wait_for_text("details pre", "at line two");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_missing_or_dead_database_is_named_and_the_job_page_still_works() {
    let cluster = Cluster::start("no-history");
    cluster.run(&["trigger", "orders", "-p", "fail", "--wait"]).fails(4, "shard 1");
    cluster.run(&["history"]).fails(1, "elasticjob.tracing");
    let (_console, site) = cluster.console(&[]);
    site.get("/history").says(200, "No history database");

    let closed = Port::reserve();
    let url = format!("postgres://app:hunter2@{}/jobs", closed.address());
    let mut command = cluster.command(&["console"]);
    let (console, site) = serve(command.env("ELASTICJOB_TRACING_DATASOURCE_URL", url));
    let job = site.get("/jobs/orders").says(200, "cell failed").says(200, "only each shard");
    let history = site.get("/history").says(503, "database");
    assert!(![job.body, history.body, console.log()].concat().contains("hunter2"));
}
