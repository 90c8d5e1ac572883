//! Who gets in, on a console that an application mounts and on the command's own.

use std::net::SocketAddr;

use axum::{Extension, Router, extract::ConnectInfo};
use base64::{Engine, prelude::BASE64_STANDARD};
use elasticjob_console::{Access, Console};
use elasticjob_starter::{Handle, JobFunction};
use tokio::runtime::Runtime;

use crate::{
    command::{Finished, elasticjob, serve},
    http::Site,
};

const PAUSE: &str = "/api/v1/jobs/orders/pause";

/// An application on the embedded registry, with the console under `/ops/console`.
struct App {
    site: Site,
    jobs: Handle,
    runtime: Runtime,
}

enum Peer {
    Real,
    /// Every request is labelled as if it came from another machine.
    Remote,
    Unknown,
}

impl App {
    fn start(access: Access, peer: Peer) -> Self {
        let runtime = Runtime::new().unwrap();
        let builder = elasticjob_starter::builder().job(JobFunction::new("orders", || async {}));
        let builder = builder.config_yaml("elasticjob.regCenter.serverLists: embedded");
        let jobs = runtime.block_on(builder.start()).unwrap();
        let console = Console::new(jobs.operations().clone()).access(access);
        let app = Router::new().nest("/ops/console", console.router());
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let site = Site::new(format!("http://{}/ops/console", listener.local_addr().unwrap()));
        let remote = Extension(ConnectInfo(SocketAddr::from(([192, 0, 2, 1], 40_000))));
        runtime.spawn(async move {
            match peer {
                Peer::Real => {
                    axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>())
                        .await
                }
                Peer::Remote => axum::serve(listener, app.layer(remote)).await,
                Peer::Unknown => axum::serve(listener, app).await,
            }
        });
        Self { site, jobs, runtime }
    }

    fn is_paused(&self) -> bool {
        self.runtime.block_on(self.jobs.operations().get("orders")).unwrap().pause.is_some()
    }
}

fn signed_in(site: &Site, credential: &str) -> Site {
    site.with("authorization", &format!("Basic {}", BASE64_STANDARD.encode(credential)))
}

#[test]
fn every_link_of_a_mounted_console_stays_under_its_path_and_works() {
    let app = App::start(Access::default(), Peer::Real);
    let (mut seen, mut next) = (Vec::new(), vec![String::new()]);
    while let Some(path) = next.pop() {
        let page = app.site.get(&path).says(200, "");
        assert!(
            page.headers["content-security-policy"]
                .to_str()
                .unwrap()
                .contains("default-src 'none'")
        );
        let links = [" href=\"", " src=\""].iter().flat_map(|start| page.body.split(start).skip(1));
        for link in
            links.filter_map(|rest| rest.split('"').next()).filter(|link| !link.starts_with('?'))
        {
            let link = link.strip_prefix("/ops/console").expect(link).replace("&amp;", "&");
            if !seen.contains(&link) {
                seen.push(link.clone());
                next.push(link);
            }
        }
    }
    assert!(seen.iter().any(|link| link.contains("action=remove")), "{seen:?}");
    assert!(!app.is_paused(), "following links changed the job");
    let done = app.site.post("/action", "action=pause&job=orders").says(303, "");
    assert!(done.headers["location"].to_str().unwrap().starts_with("/ops/console/jobs/orders?"));
    assert!(app.is_paused());
}

#[test]
fn other_sites_and_foreign_host_names_are_refused() {
    let app = App::start(Access::default().host("jobs.example.com"), Peer::Real);
    let foreign = [
        ("origin", "http://other.example", "other sites"),
        ("origin", "http://127.0.0.1:1", "other sites"),
        ("origin", "null", "other sites"),
        ("sec-fetch-site", "cross-site", "other sites"),
        ("sec-fetch-site", "same-site", "other sites"),
        ("host", "other.example", "elasticjob.console.hosts"),
        ("host", "localhost.other.example", "elasticjob.console.hosts"),
        ("host", "192.0.2.1", "elasticjob.console.hosts"),
        ("x-forwarded-for", "192.0.2.1", "elasticjob.console.password"),
    ];
    for (name, value, reason) in foreign {
        let site = app.site.with(name, value);
        site.post(PAUSE, "").says(403, reason);
        site.post("/action", "action=pause&job=orders").says(403, reason);
        site.get("/api/v1/jobs").says(403, reason);
    }
    // A link in an alert opens its page, and a form on another site does nothing.
    let linked = app.site.with("sec-fetch-site", "cross-site").with("sec-fetch-dest", "document");
    linked.get("/jobs/orders").says(200, "orders");
    linked.post("/action", "action=pause&job=orders").says(403, "other sites");
    assert!(!app.is_paused());

    for host in ["localhost:8899", "[::1]:8899", "JOBS.example.com"] {
        let site = app.site.with("host", host).with("origin", &format!("https://{host}"));
        site.post(PAUSE, "").says(200, "Paused");
    }
}

#[test]
fn other_machines_need_a_credential() {
    for (peer, fix) in
        [(Peer::Remote, "elasticjob.console.password"), (Peer::Unknown, "connect_info")]
    {
        App::start(Access::default().credential("admin", ""), peer).site.get("").says(403, fix);
    }
    let app = App::start(Access::default().credential("ops", "pass:wörd"), Peer::Remote);
    let refusal = app.site.get("").says(401, "password");
    assert!(refusal.headers.contains_key("www-authenticate"));
    for wrong in ["", "ops:", "ops:pass", "admin:pass:wörd", "root:root"] {
        signed_in(&app.site, wrong).post(PAUSE, "").says(401, "password");
    }
    let site = signed_in(&app.site, "ops:pass:wörd");
    site.with("origin", "http://other.example").post(PAUSE, "").says(403, "other sites");
    site.with("host", "other.example").post(PAUSE, "").says(403, "hosts");
    assert!(!app.is_paused());
    site.with("host", "192.0.2.7:8899").post(PAUSE, "").says(200, "Paused");

    let app = App::start(Access::default().checked_by_application(), Peer::Unknown);
    app.site.get("").says(200, "orders");
}

#[test]
fn the_command_takes_its_password_and_read_only_mode_from_the_settings() {
    let mut command = elasticjob(&["demo", "--read-only"]);
    let (demo, site) = serve(command.env("ELASTICJOB_CONSOLE_PASSWORD", "007"));
    assert!(site.base.starts_with("http://127.0.0.1:"));
    site.get("/").says(401, "password");
    let site = signed_in(&site, "admin:007");
    let page = site.get("/jobs/syncOrders").says(200, "read-only");
    assert!(!page.body.contains("/action"));
    site.get("/jobs/syncOrders/settings").says(200, "<fieldset disabled");
    for path in ["/api/v1/jobs/syncOrders/pause", "/action", "/jobs/syncOrders/settings"] {
        site.post(path, "").says(403, "read-only");
    }
    for form in ["admin:007".to_owned(), BASE64_STANDARD.encode("admin:007")] {
        assert!(!demo.log().contains(&form));
    }
}

#[test]
fn the_demo_takes_its_password_from_the_file_that_it_is_given() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("console.yml");
    std::fs::write(&file, "elasticjob.console.password: hunter2").unwrap();
    let (_demo, site) = serve(elasticjob(&["demo", "--config"]).arg(file));
    site.get("/").says(401, "password");
    signed_in(&site, "admin:hunter2").get("/").says(200, "syncOrders");
}

#[test]
fn unsafe_settings_are_refused_before_anything_listens() {
    // No cluster is configured, so the command could not go on to listen even without the check.
    let console = |options: &[&str]| {
        let mut command = elasticjob(&["console"]);
        command.args(options);
        command
    };
    for address in ["0.0.0.0", "::", "192.0.2.1"] {
        Finished::of(&mut console(&["--address", address])).fails(2, "needs a password");
    }
    let mut blank = console(&["--address", "0.0.0.0"]);
    Finished::of(blank.env("ELASTICJOB_CONSOLE_PASSWORD", " ")).fails(2, "needs a password");
    Finished::of(console(&[]).env("ELASTICJOB_CONSOLE_USERNAME", "ops")).fails(2, "password");
    Finished::of(console(&[]).env("ELASTICJOB_CONSOLE_HOSTS", "*")).fails(2, "whole names");
    Finished::of(console(&[]).env("ELASTICJOB_CONSOLE_READONYL", "true")).fails(2, "did you mean");
}
