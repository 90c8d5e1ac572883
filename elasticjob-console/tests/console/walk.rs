//! An operator's night, in Chromium.

use elasticjob_core::ops::{Health, Pause};
use elasticjob_tests::{Proxy, wait_until};

use crate::{
    browser::Browser,
    cluster::{Cluster, ODD_JOB, SERVERS},
};

/// Presses a button, and confirms on the page that it leads to.
#[track_caller]
fn confirm(browser: &Browser, button: (&str, &str), question: &str, notice: &str) {
    browser.click(button.0, button.1);
    browser.wait_for_text(".dialog h1", question);
    browser.click("#confirm", "");
    browser.wait_for_text("#notice", notice);
}

#[test]
#[ignore = "needs ZooKeeper and Chromium; run tests/run"]
fn an_operator_finds_a_failure_and_steers_the_job() {
    let cluster = Cluster::start("walk");
    cluster.add_odd_job();
    let link = Proxy::start(&cluster.zookeeper.address());
    let (mut console, site) = cluster.console(&["--servers", &link.address()]);
    let browser = Browser::start();
    browser.open(&site.base);

    finds_the_failed_shard(&cluster, &browser);
    edits_the_cron(&cluster, &browser);
    triggers_cancels_and_pauses(&cluster, &browser);
    steers_servers(&cluster, &browser);
    removes_a_job_with_an_odd_name(&cluster, &browser);

    // An outage keeps the last state on the screen, and both kinds of page recover by themselves.
    link.cut();
    browser.wait_for_text("#outage:not([hidden])", "Cannot reach ZooKeeper");
    browser.wait_for_text(".stale #jobs", "orders");
    link.heal();
    browser.wait_for_text("main:not(.stale) #jobs", "orders");
    link.cut();
    wait_until("the console to notice", || site.get("/").status == 503);
    browser.open(&site.base);
    browser.wait_for_text("#failure", "Cannot reach ZooKeeper");
    link.heal();
    browser.wait_for_text("#jobs", "orders");
    assert!(console.terminate().success());
    browser.wait_for_text("#outage:not([hidden])", "The console does not answer");
    browser.assert_no_errors();
}

fn finds_the_failed_shard(cluster: &Cluster, browser: &Browser) {
    browser.wait_for_text("#jobs", "reports");
    browser.fill("search", "SHIPS");
    wait_until("the search", || browser.texts("#jobs .name a") == ["orders"]);
    cluster.run(&["trigger", "orders", "--parameter", "fail"]).succeeds();
    browser.wait_for_text("#jobs", "shard 1 failed");
    assert_eq!(browser.evaluate("document.activeElement.value"), "SHIPS");

    browser.click("#jobs a", "orders");
    browser.wait_for_count("#grid .cell.succeeded", 2);
    browser.click("#grid .cell.failed", "");
    let error = browser.wait_for_text(".message", "<script>document.title = 'run'</script>");
    assert!(error.ends_with("库存不足\nat line two"), "{error}");
    let failure = cluster.job("orders").shards[1].last.clone().unwrap();
    let (host, _) = failure.instance.split_once('@').unwrap();
    browser.wait_for_text(".attempt", host);

    confirm(browser, (".button", "Rerun shard"), "Rerun a fire of orders?", "on shard 1");
    browser.wait_for_count("#grid .cell.succeeded", 3);
    let reruns: Vec<_> = cluster.calls().into_iter().filter(|call| call.attempt > 1).collect();
    assert!(matches!(&reruns[..], [call] if (call.fire, call.shard) == (failure.fire, 1)));
}

fn edits_the_cron(cluster: &Cluster, browser: &Browser) {
    browser.click(".button", "Settings");
    browser.fill("cron", "0 0 25 * * ?");
    browser.wait_for_text("#preview .callout", "25");
    browser.click("#save", "");
    browser.wait_for_text("main > [role=alert]", "invalid cron");
    browser.fill("cron", "0 30 9 1 6 ? 2098");
    browser.wait_for_text("#preview li", "2098-06-01 09:30:00");

    // A colleague gets in between, and neither edit is lost.
    cluster.run(&["edit", "orders", "jobParameter=\ntwo\nlines"]).succeeds();
    browser.click("#save", "");
    browser.wait_for_text("main > [role=alert]", "someone else edited this job");
    browser.click("#save", "");
    browser.wait_for_text("#notice", "Saved cron of orders");
    browser.wait_for_text(".facts", "2098-06-01 09:30:00");
    assert!(cluster.node("orders/config").unwrap().contains("0 30 9 1 6 ? 2098"));
    assert_eq!(cluster.job("orders").settings.get("jobParameter"), Some("\ntwo\nlines"));
}

fn triggers_cancels_and_pauses(cluster: &Cluster, browser: &Browser) {
    browser.click(".button", "Trigger");
    browser.fill("parameter", "hang");
    browser.click("#confirm", "");
    cluster.wait_for_calls(3, |call| call.parameter == "hang");
    browser.wait_for_count("#grid .cell.running", 3);
    confirm(browser, (".button", "Cancel runs"), "Cancel all runs of orders?", "shards 0, 1, 2");
    browser.wait_for_count("#grid .cell.failed", 3);

    confirm(browser, (".button", "Pause"), "Pause orders?", "Paused orders");
    browser.wait_for_text("h1", "Paused");
    assert_eq!(cluster.job("orders").pause, Some(Pause::Operator));
    browser.click(".button", "Resume");
    browser.wait_for_text("#notice", "Resumed orders");
    assert_eq!(cluster.job("orders").health, Health::Failing);

    confirm(browser, ("#shards .button", "Disable"), "Disable shard 0", "Disabled shard 0");
    assert!(cluster.node("orders/sharding/0/disabled").is_some());
    browser.click("#shards .button", "Enable");
    browser.wait_for_text("#notice", "Enabled shard 0");
    assert!(cluster.node("orders/sharding/0/disabled").is_none());
}

fn steers_servers(cluster: &Cluster, browser: &Browser) {
    browser.click(".top a", "Instances");
    browser.wait_for_text("h1", "Instances");
    confirm(browser, (".button", "Disable server"), "for all jobs?", SERVERS[0]);
    cluster.wait_for_owners("orders", 2);
    browser.click(".button", "Enable server");
    cluster.wait_for_owners("orders", 3);
    browser.wait_for_text("#notice", "Enabled");
    confirm(browser, ("tr:last-child .button", "Shut down"), SERVERS[2], "Shutting down");
    cluster.wait_for_owners("orders", 2);
}

fn removes_a_job_with_an_odd_name(cluster: &Cluster, browser: &Browser) {
    browser.click(".top a", "Jobs");
    browser.click("#jobs a", ODD_JOB);
    browser.wait_for_text("h1", ODD_JOB);
    assert!(browser.texts("#odd").is_empty());
    browser.click(".button", "Remove job");
    browser.click(".dialog .button", "Go back");
    browser.wait_for_text("#shards", "0");
    assert!(cluster.node(ODD_JOB).is_some());
    confirm(browser, (".button", "Remove job"), ODD_JOB, "Removed");
    assert_eq!(browser.texts("#jobs .name a"), ["orders", "reports"]);
}
