//! One job, with Java and Rust instances that are each a server of their own.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use chrono::Utc;
use elasticjob_tests::{
    Inspector, Process, Server,
    fleet::{Fleet, Worker},
    java::{self, Cause},
    wait_for, wait_until,
};
use tempfile::TempDir;
use zookeeper::ZooKeeper;

pub const JOB: &str = "job";
pub const CRON: (&str, &str) = ("cron", "0/2 * * * * ?");
const PERIOD: i64 = 2_000;
/// For an instance that the test kills. The others keep their sessions through any load.
pub const MORTAL: &[(&str, &str)] = &[("sessionTimeoutMilliseconds", "6000")];

pub type Settings<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Java,
    Rust,
}

/// An instance, by the last part of its address. Strategies start from the latest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Host(usize, pub Kind);

impl Host {
    pub fn address(self) -> String {
        format!("127.0.0.{}", self.0)
    }

    pub fn is(self, instance: &str) -> bool {
        instance.starts_with(&format!("{}@", self.address()))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub host: Host,
    pub item: u32,
    pub total: u32,
    pub fire: i64,
    pub began: i64,
    /// The first start of a scheduled fire, unlike a trigger's or a failover's.
    pub is_scheduled: bool,
}

pub struct Cluster {
    javas: BTreeMap<Host, Process>,
    rusts: BTreeMap<Host, Worker>,
    pub fleet: Fleet,
    pub tree: Inspector,
    /// For polling, which would otherwise open a session each time.
    session: ZooKeeper,
    settings: Vec<String>,
    files: TempDir,
    _server: Arc<Server>,
}

fn now() -> i64 {
    Utc::now().timestamp_millis()
}

/// Java's own leader raises its flag whenever a Java instance comes or goes. Just after a fire, that
/// makes Java repeat a shard even among its own kind.
pub fn wait_until_between_fires() {
    let left = 1 + (PERIOD / 3 - now() - 1).rem_euclid(PERIOD);
    std::thread::sleep(Duration::from_millis(left.unsigned_abs()));
}

impl Cluster {
    /// With settings that both kinds have locally.
    pub fn new(settings: Settings<'_>) -> Self {
        Self::declaring(&[&[("elasticJobClass", "interop.Scripted")], settings].concat(), settings)
    }

    pub fn declaring(in_rust: Settings<'_>, in_java: Settings<'_>) -> Self {
        let server = Server::shared();
        let fleet = Fleet::new(&server.address()).job(JOB, in_rust);
        fleet.open_gate();
        Self {
            javas: BTreeMap::new(),
            rusts: BTreeMap::new(),
            fleet,
            tree: server.inspector(),
            session: server.inspector().session(),
            settings: in_java.iter().map(|(key, value)| format!("{key}={value}")).collect(),
            files: TempDir::new().unwrap(),
            _server: server,
        }
    }

    pub fn path(&self, relative: &str) -> String {
        self.fleet.path(format!("{JOB}/{relative}").trim_end_matches('/'))
    }

    pub fn get(&self, relative: &str) -> Option<String> {
        self.tree.get(&self.path(relative))
    }

    fn next_host(&self, kind: Kind) -> Host {
        Host(11 + self.javas.len() + self.rusts.len(), kind)
    }

    fn file(&self, purpose: &str, host: Host) -> PathBuf {
        self.files.path().join(format!("{purpose}-{}", host.0))
    }

    /// Starts an instance, and waits until it has joined.
    pub fn start(&mut self, kind: Kind, settings: Settings<'_>) -> Host {
        let host = match kind {
            Kind::Java => return self.start_java(java::LATEST, settings),
            Kind::Rust => self.launch_rust(settings),
        };
        self.wait_until_listed(host, true);
        host
    }

    pub fn start_java(&mut self, release: &str, settings: Settings<'_>) -> Host {
        let host = self.next_host(Kind::Java);
        let gate = self.file("gate", host);
        fs::write(&gate, "").unwrap();
        let mut command = java::command(release, java::QUICK_START, "Worker");
        command.args(&self.settings).args([
            format!("servers={}", self.fleet.servers()),
            format!("namespace={}", self.fleet.namespace()),
            format!("address={}", host.address()),
            format!("gate={}", gate.display()),
            format!("hold={}", self.file("hold", host).display()),
        ]);
        command.args(settings.iter().map(|(key, value)| format!("{key}={value}")));
        let mut process = Process::spawn(&format!("{host:?}"), &mut command);
        let mut wait_to_be = |state| {
            wait_until(&format!("{host:?} to be {state}"), || {
                assert_eq!(process.exit_status(), None, "{host:?} did not start");
                process.log().lines().any(|line| line == state)
            });
        };
        wait_to_be("connected");
        wait_until_between_fires();
        fs::remove_file(gate).unwrap();
        wait_to_be("scheduled");
        self.javas.insert(host, process);
        host
    }

    /// Starts a Rust instance, which may yet refuse to join.
    pub fn launch_rust(&mut self, settings: Settings<'_>) -> Host {
        let host = self.next_host(Kind::Rust);
        let mut launch = (self.fleet.worker())
            .env("ELASTICJOB_ADVERTISEDADDRESS", host.address())
            .env("ELASTICJOB_DEFAULTS_TIMEZONE", "")
            .env("TZ", "UTC")
            .env("NO_PROXY", "127.0.0.1")
            .env("ELASTICJOB_REGCENTER_SESSIONTIMEOUTMILLISECONDS", "60000");
        for (key, value) in settings {
            let section = match *key {
                "sessionTimeoutMilliseconds" => "REGCENTER_",
                "shutdownTimeout" => "",
                _ => "JOBS_JOB_",
            };
            launch = launch.env(&format!("ELASTICJOB_{section}{}", key.to_uppercase()), value);
        }
        self.rusts.insert(host, launch.spawn());
        host
    }

    pub fn process(&mut self, host: Host) -> &mut Process {
        match host.1 {
            Kind::Java => self.javas.get_mut(&host).unwrap(),
            Kind::Rust => &mut self.rusts.get_mut(&host).unwrap().process,
        }
    }

    /// Sends SIGTERM, and waits until the instance is gone.
    pub fn stop(&mut self, host: Host) {
        if host.1 == Kind::Java {
            wait_until_between_fires();
        }
        self.process(host).terminate();
        self.wait_until_listed(host, false);
    }

    #[track_caller]
    pub fn wait_until_listed(&self, host: Host, listed: bool) {
        wait_until(&format!("{host:?} to be listed: {listed}"), || {
            let instances = self.session.get_children(&self.path("instances"), false);
            instances.is_ok_and(|ids| ids.iter().any(|id| host.is(id)) == listed)
        });
    }

    pub fn leads(&self, host: Host) -> bool {
        self.get("leader/election/instance").is_some_and(|id| host.is(&id))
    }

    /// Keeps runs from ending. In Rust that takes the parameter `gated`, and holds every instance.
    pub fn hold(&self, host: Host) {
        match host.1 {
            Kind::Java => fs::write(self.file("hold", host), "").unwrap(),
            Kind::Rust => self.fleet.close_gate(),
        }
    }

    pub fn release(&self, host: Host) {
        match host.1 {
            Kind::Java => fs::remove_file(self.file("hold", host)).unwrap(),
            Kind::Rust => self.fleet.open_gate(),
        }
    }

    /// Holds an instance, and waits until it is in the midst of a run of its one shard.
    pub fn catch_running(&self, host: Host) -> Run {
        self.hold(host);
        let since = now();
        // A run that was starting meanwhile may or may not be held, so it is judged by its length.
        wait_for(&format!("{host:?} to be held in a run"), || {
            let run = self.runs().into_iter().rfind(|run| run.host == host)?;
            let path = self.path(&format!("sharding/{}/running", run.item));
            let running = self.session.exists(&path, false).ok()??;
            // What is held may be Java's making up for a missed tick, later in the same firing.
            let held = Run { began: run.began.max(running.ctime), ..run };
            (running.ctime >= run.fire && now() - running.ctime.max(since) > PERIOD).then_some(held)
        })
    }

    /// Every start of a handler so far. Java's making up for its own missed ticks is left out.
    pub fn runs(&self) -> Vec<Run> {
        let mut runs = Vec::new();
        for (&host, process) in &self.javas {
            let starts = java::starts(process).into_iter();
            runs.extend(starts.filter(|start| start.cause != Cause::Misfire).map(|start| Run {
                host,
                item: start.item,
                total: start.total,
                fire: start.fire,
                began: start.fire + start.lag_micros / 1000,
                is_scheduled: start.cause == Cause::Cron,
            }));
        }
        for (&host, worker) in &self.rusts {
            let history = self.fleet.history();
            runs.extend(history.of(JOB).filter(|it| it.worker == worker.name).map(|it| Run {
                host,
                item: it.run.item,
                total: it.total,
                fire: it.run.fire.time().timestamp_millis(),
                began: it.started.timestamp_millis(),
                is_scheduled: !it.run.fire.is_manual() && it.source != "failover",
            }));
        }
        runs
    }

    /// The runs of triggers and failovers.
    pub fn unscheduled(&self) -> Vec<Run> {
        self.runs().into_iter().filter(|run| !run.is_scheduled).collect()
    }

    fn fires(&self) -> BTreeMap<i64, Vec<Run>> {
        let mut fires = BTreeMap::<_, Vec<_>>::new();
        for run in self.runs().into_iter().filter(|run| run.is_scheduled) {
            fires.entry(run.fire).or_default().push(run);
        }
        fires
    }

    /// Waits for a new fire whose shards all run, on exactly these instances.
    #[track_caller]
    pub fn wait_for_fire(&self, total: u32, hosts: &[Host]) -> i64 {
        let since = now();
        wait_for(&format!("{hosts:?} to share {total} shards"), || {
            let mut fires = self.fires().into_iter().filter(|(fire, _)| *fire > since);
            fires.find(|(_, runs)| is_whole(runs, total, hosts)).map(|(fire, _)| fire)
        })
    }

    /// These instances run a whole fire, and no run so far was a repeat.
    #[track_caller]
    pub fn assert_carries_on(&self, total: u32, hosts: &[Host]) {
        self.wait_for_fire(total, hosts);
        self.assert_no_repeats();
    }

    /// Once these instances share the job, they run each shard once in three fires in a row. Java
    /// drops a tick that comes while it is still busy, as on a loaded machine. Rust may drop none.
    #[track_caller]
    pub fn assert_steady(&self, total: u32, hosts: &[Host]) {
        let first = self.wait_for_fire(total, hosts);
        let (fires, last) = wait_for("three whole fires in a row", || {
            let fires = self.fires();
            let ran = |fire| fires.get(&fire).is_some_and(|runs| is_whole(runs, total, hosts));
            let mut ends = fires.range(first + 2 * PERIOD..).map(|(fire, _)| *fire);
            let last = ends.find(|last| (0..3).all(|back| ran(last - back * PERIOD)))?;
            Some((fires, last))
        });
        let in_rust = |fire| {
            let runs = fires.get(&fire).into_iter().flatten();
            BTreeSet::from_iter(runs.filter(|run| run.host.1 == Kind::Rust).map(|run| run.item))
        };
        for fire in (first..=last).step_by(PERIOD as usize) {
            assert_eq!(in_rust(fire), in_rust(first), "Rust's shards of the fire at {fire}");
        }
        self.assert_no_repeats();
    }

    #[track_caller]
    pub fn assert_no_repeats(&self) {
        for runs in self.fires().values() {
            let items: BTreeSet<_> = runs.iter().map(|run| run.item).collect();
            assert_eq!(items.len(), runs.len(), "a shard ran twice: {runs:?}");
        }
    }
}

fn is_whole(runs: &[Run], total: u32, hosts: &[Host]) -> bool {
    let items: BTreeSet<_> = runs.iter().map(|run| run.item).collect();
    items.into_iter().eq(0..total)
        && runs.iter().all(|run| run.total == total)
        && BTreeSet::from_iter(runs.iter().map(|run| &run.host)) == BTreeSet::from_iter(hosts)
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the tree: {:#?}", self.tree.dump(&self.path("")));
        }
    }
}
