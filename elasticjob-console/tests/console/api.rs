//! The JSON API, on a live cluster.

use elasticjob_tests::wait_until;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use crate::cluster::{Cluster, ERROR, ODD_JOB, SERVERS};

const ORDERS: &str = "/api/v1/jobs/orders";

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn a_script_reads_and_steers() {
    let cluster = Cluster::start("api");
    cluster.add_odd_job();
    let (_console, site) = cluster.console(&[]);
    let post = |action: &str, body| site.post(&format!("{ORDERS}/{action}"), body);

    let done = post("trigger?wait=80s", json!({ "parameter": "fail" })).json(200);
    assert_eq!(done["outcomes"][1]["message"], ERROR);
    let failing = site.get("/api/v1/jobs?health=failing").json(200);
    assert_eq!(failing, cluster.run(&["list", "--health", "failing", "--json"]).json());
    assert_eq!(
        (&failing[0]["reason"], &failing[0]["last_fire"]),
        (&json!("shard 1 failed"), &done["fire"])
    );
    let rerun = post("rerun?wait=80s", json!({ "fire": done["fire"], "shards": [1] })).json(200);
    assert_eq!(rerun["outcomes"][0]["status"], "succeeded");

    let version = site.get(ORDERS).json(200)["version"].take();
    let edit = json!({ "settings": { "retries": 2, "description": null }, "version": version });
    post("edit", edit.clone()).says(200, "Saved");
    post("edit", edit).says(409, "someone else");
    let settings = site.get(ORDERS).json(200)["settings"].take();
    assert_eq!((&settings["retries"], settings.get("description")), (&json!("2"), None));

    post("trigger?wait=1s", json!({ "parameter": "hang" })).says(202, "unfinished");
    cluster.wait_for_calls(3, |call| call.parameter == "hang");
    post("cancel", json!({ "shards": [1] })).says(400, "unknown field `shards`");
    assert_eq!(post("cancel", json!({ "shard": 1 })).json(200)["shards"], json!([1]));
    assert_eq!(site.post(&format!("{ORDERS}/cancel"), "").json(200)["shards"][0], 0);

    let server = json!({ "server": SERVERS[0] });
    let done = site.post("/api/v1/all-jobs/disable-server", &server).json(200);
    assert!(done["jobs"].as_array().unwrap().contains(&json!("reports")));
    post("enable-server", server).says(200, "orders");
    assert_eq!(site.get("/api/v1/instances").json(200)[0]["enabled_for"], json!(["orders"]));

    let odd = format!("/api/v1/jobs/{}", utf8_percent_encode(ODD_JOB, NON_ALPHANUMERIC));
    assert_eq!(site.get(&odd).json(200)["name"], ODD_JOB);
    site.post(&format!("{odd}/remove"), "").says(200, "Removed");
    wait_until("the job to be gone", || site.get(&odd).status == 404);
    site.get("/api/v1/dump?job=orders").says(200, "/api/orders/sharding/2/instance");
    let cron = site.get("/api/v1/cron?cron=0+0+10+*+*+%3F&zone=GMT%2B8&after=2030-01-01T00:00:00Z");
    assert_eq!(cron.json(200)["next_fires"][0], "2030-01-01T10:00:00+08:00");
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn bad_requests_are_explained_and_change_nothing() {
    let cluster = Cluster::start("bad-requests");
    let (_console, site) = cluster.console(&[]);
    let config = cluster.node("orders/config");
    let long = json!({ "parameter": "x".repeat(70_000) }).to_string();
    let posts = [
        ("trigger", "parameter=x", 400, "not a JSON object"),
        ("trigger", &long, 400, "the limit is"),
        ("trigger?wait=soon", "", 400, "wait"),
        ("trigger?wait=2h", "", 400, "one hour"),
        ("pause?wait=1s", "", 400, "only trigger and rerun"),
        ("pause", r#"{"job":"reports"}"#, 400, "in the path"),
        ("explode", "", 400, "expected one of"),
        ("rerun", r#"{"fire":"10:00"}"#, 400, "with an offset"),
        ("rerun", r#"{"fire":"2020-01-01T00:00:00Z","shards":[]}"#, 400, "name a shard"),
        ("rerun", r#"{"fire":"2020-01-01T00:00:00Z"}"#, 409, "no record"),
        ("edit", r#"{"settings":{}}"#, 400, "no setting"),
        ("edit", r#"{"settings":{"retries":1,"cron":"daily"}}"#, 400, "cron"),
        ("edit", r#"{"settings":{"catch-up":"all","catchUp":"none"}}"#, 400, "twice"),
        ("edit", r#"{"settings":{"props.script.command.line":"id"}}"#, 400, "never taken"),
        ("disable-shard", r#"{"shard":3}"#, 404, "0 to 2"),
        ("cancel", "", 409, "no run"),
    ];
    for (action, body, status, reason) in posts {
        let reply = site.post(&format!("{ORDERS}/{action}"), body).says(status, reason);
        assert!(reply.json(status)["error"].is_string());
    }
    site.post("/api/v1/all-jobs/remove", "").says(400, "missing field `job`");
    site.get("/api/v1/jobs/order").says(404, "did you mean orders");
    site.get("/api/v1/jobs/orders%2Fconfig").says(400, "cannot");
    for reply in [site.get("/api/v1/jobs/%FF"), site.post("/api/v1/jobs/%FF/pause", "")] {
        assert_eq!(reply.json(400)["error"], "invalid");
    }
    site.get("/api/v1/jobs?health=sick").says(400, "one of");
    site.get("/api/v1/jobs?servers=x").says(400, "unknown field");
    for reply in [site.get("/api/v1/jobs/orders/pause"), site.post("/api/v1/jobs", "")] {
        assert_eq!(reply.json(405)["error"], "invalid");
    }
    site.get("/api/v2/jobs").says(404, "no such address");
    site.get("/jobs/orders/fires/yesterday").says(400, "is not a fire");
    site.get("/?from=18446744073709551615").says(200, "orders");
    assert_eq!((cluster.node("orders/config"), cluster.calls()), (config, Vec::new()));
}
