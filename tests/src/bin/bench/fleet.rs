//! Worker processes of either kind, what they print, and what they cost.

use std::{
    fmt::Write,
    fs,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use chrono::Utc;
use elasticjob_tests::{Process, Server, ServerOptions, binary, java};
use serde::Deserialize;
use tempfile::NamedTempFile;

const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Rust,
    Java,
}

#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub jobs: usize,
    pub shards: usize,
    /// Seconds between fires, a divisor of 30. With 0, each job has a line of its own, far ahead.
    pub period: i64,
    pub parameter: &'static str,
    pub session_millis: u32,
}

impl Workload {
    pub const fn new(jobs: usize, shards: usize, period: i64) -> Self {
        Self { jobs, shards, period, parameter: "", session_millis: 60_000 }
    }

    pub fn runs_per_fire(&self) -> usize {
        self.jobs * self.shards
    }

    /// In milliseconds since the epoch.
    pub fn next_fire(&self) -> i64 {
        let period = self.period * 1000;
        (now_millis() as i64 / period + 1) * period
    }

    fn cron(&self, job: usize) -> String {
        match self.period {
            0 => format!("{} {} {} 1 1 ? 2099", job % 60, job / 60 % 60, job / 3600 % 24),
            period => format!("0/{period} * * * * ?"),
        }
    }
}

impl std::fmt::Display for Workload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let plural = if self.jobs == 1 { "" } else { "s" };
        write!(f, "{} job{plural}, {} shards", self.jobs, self.shards)
    }
}

/// One line of a worker's output.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub job: String,
    pub item: u32,
    pub fire: i64,
    lag_micros: i64,
    #[serde(default)]
    pub attempt: u32,
}

impl Start {
    pub fn lag_millis(&self) -> f64 {
        self.lag_micros as f64 / 1e3
    }

    pub fn millis(&self) -> f64 {
        self.fire as f64 + self.lag_millis()
    }
}

pub fn now_millis() -> f64 {
    Utc::now().timestamp_micros() as f64 / 1e3
}

pub fn sleep_until(millis: i64) {
    std::thread::sleep(Duration::from_secs_f64((millis as f64 - now_millis()).max(0.0) / 1e3));
}

pub fn server_options() -> ServerOptions {
    ServerOptions { production: true, ..ServerOptions::default() }
}

/// The packets that a server has received and sent. Asking adds two.
pub fn packets(server: &Server) -> f64 {
    (server.counter("zk_packets_received") + server.counter("zk_packets_sent")) as f64
}

pub struct Fleet {
    pub workers: Vec<Process>,
    pub workload: Workload,
    pub namespace: String,
    /// When the first worker was started.
    pub began: f64,
    kind: Kind,
    servers: String,
    config: NamedTempFile,
}

impl Fleet {
    /// Starts workers in a namespace of their own.
    pub fn start(kind: Kind, workload: Workload, servers: &str, workers: usize) -> Self {
        static FLEETS: AtomicUsize = AtomicUsize::new(0);
        let namespace = format!("bench{}", FLEETS.fetch_add(1, Ordering::Relaxed));
        let config = tempfile::Builder::new().suffix(".yml").tempfile().unwrap();
        fs::write(&config, application_yml(&workload, servers, &namespace)).unwrap();
        let (servers, began) = (servers.to_owned(), now_millis());
        let mut fleet =
            Self { workers: Vec::new(), workload, namespace, began, kind, servers, config };
        (0..workers).for_each(|_| fleet.add_worker());
        fleet
    }

    /// Stops the workers gracefully, and starts as many again.
    pub fn restart(&mut self) {
        let stopped = std::mem::take(&mut self.workers).into_iter().map(|mut old| old.terminate());
        let count = stopped.count();
        self.began = now_millis();
        (0..count).for_each(|_| self.add_worker());
    }

    pub fn add_worker(&mut self) {
        let Workload { jobs, shards, .. } = self.workload;
        let mut command;
        match self.kind {
            Kind::Rust => {
                command = Command::new(binary("bench").with_file_name("../release/bench-worker"));
                command.env("ELASTICJOB_CONFIG", self.config.path());
            }
            Kind::Java => {
                command = java::command(java::LATEST, &[], "Worker");
                command.args(["failover=true", "printMillis=200"]).args([
                    format!("servers={}", self.servers),
                    format!("namespace={}", self.namespace),
                    format!("jobs={jobs}"),
                    format!("shardingTotalCount={shards}"),
                    format!("cron={}", self.workload.cron(0)),
                ]);
            }
        }
        self.workers.push(Process::spawn(&format!("{:?} worker", self.kind), &mut command));
    }

    pub fn starts(&self) -> Vec<Start> {
        let of = |worker: &Process| {
            let log = worker.log();
            let lines = log.lines().filter(|line| line.starts_with('{'));
            lines.filter_map(|line| serde_json::from_str(line).ok()).collect::<Vec<_>>()
        };
        self.workers.iter().flat_map(of).collect()
    }

    /// Waits until each shard has a start that `counts`, and returns when the last one had its first.
    pub fn wait_for_all(&self, counts: impl Fn(&Start) -> bool) -> f64 {
        let waiting = Instant::now();
        loop {
            // Rarely, since this shares the cores with what it measures.
            std::thread::sleep(Duration::from_millis(
                300 + self.workload.runs_per_fire() as u64 / 5,
            ));
            let mut first = std::collections::HashMap::new();
            for start in self.starts().into_iter().filter(&counts) {
                let time = start.millis();
                let earliest = first.entry((start.job, start.item)).or_insert(time);
                *earliest = time.min(*earliest);
            }
            if first.len() == self.workload.runs_per_fire() {
                return first.into_values().fold(0.0, f64::max);
            }
            assert!(
                waiting.elapsed() < PATIENCE,
                "only {} shards of {} ran",
                first.len(),
                self.workload
            );
        }
    }

    /// User and system time of all workers.
    pub fn cpu_millis(&self) -> f64 {
        const MILLIS_PER_TICK: f64 = 10.0;
        let ticks = |worker: &Process| {
            let stat = fs::read_to_string(format!("/proc/{}/stat", worker.pid())).unwrap();
            let fields = stat.rsplit(") ").next().unwrap().split(' ');
            fields.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>()
        };
        self.workers.iter().map(ticks).sum::<f64>() * MILLIS_PER_TICK
    }

    /// The mean of a number in the workers' `/proc` status, such as `Threads`.
    pub fn status(&self, key: &str) -> f64 {
        let values = self.workers.iter().map(|worker| status_of(worker, key));
        values.sum::<f64>() / self.workers.len() as f64
    }

    pub fn resident_mib(&self) -> f64 {
        self.status("VmRSS") / 1024.0
    }
}

pub fn status_of(worker: &Process, key: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", worker.pid())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

fn application_yml(workload: &Workload, servers: &str, namespace: &str) -> String {
    let Workload { jobs, shards, parameter, session_millis, .. } = *workload;
    let mut text = format!(
        "elasticjob:\n  regcenter:\n    serverlists: {servers}\n    namespace: {namespace}\n    \
         sessionTimeoutMilliseconds: {session_millis}\n  jobs:\n"
    );
    for number in 0..jobs {
        _ = writeln!(
            text,
            "    job{number}:\n      elasticJobClass: Empty\n      cron: {}\n      \
             shardingTotalCount: {shards}\n      jobParameter: '{parameter}'",
            workload.cron(number)
        );
    }
    text
}
