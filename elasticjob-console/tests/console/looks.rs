//! Every page of the demo, light and dark, wide and narrow. `SCREENSHOTS` names a directory that
//! gets a picture of each.

use std::path::PathBuf;

use elasticjob_tests::{wait_for, wait_until};

use crate::{
    browser::Browser,
    command::{elasticjob, serve},
};

#[test]
#[ignore = "needs Chromium; run tests/run"]
fn every_page_of_the_demo_fits_its_screen() {
    let (mut demo, site) = serve(&mut elasticjob(&["demo"]));
    let servers = site.get("/api/v1/instances").json(200);
    assert_eq!(servers.as_array().unwrap().len(), 3);
    let pictures = std::env::var_os("SCREENSHOTS").map(PathBuf::from);
    if pictures.is_some() {
        // The grid fills up meanwhile.
        std::thread::sleep(std::time::Duration::from_secs(85));
    }
    let fire = wait_for("the demo's failure", || {
        let job = site.get("/api/v1/jobs/settlePayments").json(200);
        let last = &job["shards"][2]["last"];
        (last["status"] == "failed").then(|| last["fire"].as_str().unwrap().to_owned())
    });
    let pages = [
        ("jobs", "/".to_owned(), "settlePayments"),
        ("job", "/jobs/syncOrders".to_owned(), "Recent fires"),
        ("job-failing", "/jobs/settlePayments".to_owned(), "503 Service Unavailable"),
        ("job-paused", "/jobs/sendNewsletter".to_owned(), "An operator paused"),
        ("fire", format!("/jobs/settlePayments/fires/{fire}"), "4 shards"),
        ("run", format!("/jobs/settlePayments/fires/{fire}/2"), "503 Service Unavailable"),
        ("settings", "/jobs/settlePayments/settings".to_owned(), "Next fires"),
        ("instances", "/instances".to_owned(), "192.0.2.13"),
        ("history", "/history?job=settlePayments&limit=12".to_owned(), "503 Service Unavailable"),
        ("cron", "/cron".to_owned(), "At 10:00"),
        ("tree", "/tree?job=dailyReport".to_owned(), "shardingTotalCount"),
        ("rerun", format!("/action?action=rerun&job=settlePayments&fire={fire}"), "Shard count"),
        ("remove", "/action?action=remove&job=syncOrders".to_owned(), "for good"),
        ("missing", "/jobs/syncOrder".to_owned(), "did you mean syncOrders"),
    ];
    let browser = Browser::start();
    for (name, path, text) in pages {
        browser.open(&format!("{}{path}", site.base));
        browser.wait_for_text("main", text);
        for (size, width) in [("wide", 1280), ("narrow", 375)] {
            browser.resize(width, 500);
            wait_until("the new width", || browser.evaluate("innerWidth") == width);
            let measure =
                |side| browser.evaluate(&format!("document.documentElement.scroll{side}"));
            assert_eq!(measure("Width"), width, "{name} scrolls sideways");
            let Some(directory) = &pictures else { continue };
            browser.resize(width, measure("Height").as_u64().unwrap());
            for scheme in ["light", "dark"] {
                browser.prefer(scheme);
                let file = directory.join(format!("{name}-{size}-{scheme}.png"));
                std::fs::write(file, browser.screenshot()).unwrap();
            }
        }
    }
    browser.assert_no_errors();
    assert!(demo.terminate().success());
}
