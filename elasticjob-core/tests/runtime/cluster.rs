//! Instances of one job in one process, with a log of what they report.

use std::{
    net::Ipv4Addr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicI64, AtomicU8, Ordering},
    },
    time::Duration,
};

use chrono::{DateTime, TimeDelta, Utc};
use elasticjob_core::{
    clock::Clock,
    event::Event,
    fire::{SkipReason, Status},
    job::{Handler, Job, JobError, RunInfo, ShardingContext},
    ops::Operations,
    registry::{Embedded, EmbeddedClient, Read, Registry, Write},
    runtime::{Runtime, RuntimeOptions, Spawner},
    settings::JobSettings,
};
use tokio::{
    runtime::Handle,
    time::{Instant, sleep_until},
};

/// Midnight UTC, 1 January 2027. Tests count seconds from here.
const START: i64 = 1_798_761_600;
pub const SESSION: Duration = Duration::from_secs(6);

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn second_of(time: DateTime<Utc>) -> i64 {
    time.timestamp() - START
}

#[derive(Debug)]
pub struct TestClock {
    began: Instant,
    offset_seconds: AtomicI64,
}

impl TestClock {
    pub fn step(&self, seconds: i64) {
        self.offset_seconds.fetch_add(seconds, Ordering::Relaxed);
    }
}

impl Clock for TestClock {
    fn now(&self) -> DateTime<Utc> {
        let seconds = START + self.offset_seconds.load(Ordering::Relaxed);
        DateTime::UNIX_EPOCH + TimeDelta::seconds(seconds) + self.began.elapsed()
    }
}

pub struct Node {
    pub runtime: Runtime,
    pub link: EmbeddedClient,
    pub clock: Arc<TestClock>,
}

pub struct Cluster {
    pub registry: Embedded,
    pub clock: Arc<TestClock>,
    pub ops: Operations,
    /// For the instances that start from now on.
    pub handlers: Option<Spawner>,
    pub latency: Duration,
    /// The first one is called `job`.
    pub jobs: Vec<Job>,
    nodes: AtomicU8,
    events: Arc<Mutex<Vec<(i64, Event)>>>,
}

pub async fn succeed(_: ShardingContext) -> Result<(), JobError> {
    Ok(())
}

impl Cluster {
    /// One shard every ten seconds, unless `settings` say otherwise.
    pub fn new<F>(
        settings: &[(&str, &str)],
        handler: impl Fn(ShardingContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        let mut all = JobSettings::new();
        for (key, value) in [("cron", "0/10 * * * * ?"), ("timeZone", "UTC")].iter().chain(settings)
        {
            all.set(key, value).unwrap();
        }
        let clock = Arc::new(TestClock { began: Instant::now(), offset_seconds: 0.into() });
        let registry = Embedded::with_clock(clock.clone());
        let ops = Operations::new(Arc::new(registry.clone()), "test").with_clock(clock.clone());
        let job = Job::new("job", all, Handler::new(handler));
        Self {
            registry,
            clock,
            ops,
            handlers: None,
            latency: Duration::ZERO,
            jobs: vec![job],
            nodes: 0.into(),
            events: Arc::default(),
        }
    }

    /// Adds copies of `job`, called `other0` and so on.
    pub fn add_copies(&mut self, count: usize) {
        let job = self.jobs[0].clone();
        self.jobs.extend((0..count).map(|n| Job { name: format!("other{n}"), ..job.clone() }));
    }

    pub async fn start(&self) -> Node {
        self.start_with_offset(0).await
    }

    pub async fn start_with_offset(&self, seconds: i64) -> Node {
        let number = self.nodes.fetch_add(1, Ordering::Relaxed) + 1;
        let link = self.registry.client();
        link.set_session_timeout(SESSION);
        link.set_latency(self.latency);
        let clock = Arc::new(TestClock { began: self.clock.began, offset_seconds: seconds.into() });
        let mut options = RuntimeOptions::new(Arc::new(link.clone()), "test");
        options.address = Some(Ipv4Addr::new(127, 0, 0, number));
        options.clock = clock.clone();
        options.handlers.clone_from(&self.handlers);
        options.coordinator = Some(Handle::current().into());
        let (events, true_clock) = (self.events.clone(), self.clock.clone());
        options.observers.push(Arc::new(move |event: &Event| {
            events.lock().unwrap().push((second_of(true_clock.now()), event.clone()));
        }));
        let runtime = Runtime::start(options, self.jobs.clone()).unwrap();
        runtime.ready().await.unwrap();
        Node { runtime, link, clock }
    }

    /// Lets paused time pass until half a second after this second.
    pub async fn until(&self, second: u64) {
        sleep_until(self.clock.began + seconds(second) + seconds(1) / 2).await;
    }

    fn collect<T>(&self, pick: impl Fn(i64, &Event) -> Option<T>) -> Vec<T> {
        self.events.lock().unwrap().iter().filter_map(|(at, event)| pick(*at, event)).collect()
    }

    /// Each attempt with the second at which it began.
    pub fn runs(&self) -> Vec<(i64, Arc<RunInfo>)> {
        self.collect(|at, event| match event {
            Event::RunStarted { run, .. } => Some((at, run.clone())),
            _ => None,
        })
    }

    /// The fire, the second of the start and the attempt of each of a shard's attempts.
    pub fn starts(&self, item: u32) -> Vec<(i64, i64, u32)> {
        let runs = self.runs().into_iter().filter(|(_, run)| run.item == item);
        runs.map(|(at, run)| (second_of(run.fire.time()), at, run.attempt)).collect()
    }

    pub fn fires(&self, item: u32) -> Vec<i64> {
        self.starts(item).into_iter().map(|(fire, ..)| fire).collect()
    }

    /// The second, status and message of each attempt's end, and of each run closed without one.
    pub fn ends(&self) -> Vec<(i64, Status, String)> {
        self.collect(|at, event| match event {
            Event::RunEnded { status, message, .. } => Some((at, *status, message.clone())),
            Event::RunClosed { outcome, .. } => Some((at, outcome.status, outcome.message.clone())),
            _ => None,
        })
        .into_iter()
        .map(|(at, status, message)| (at, status, message.unwrap_or_default()))
        .collect()
    }

    pub fn statuses(&self) -> Vec<(i64, Status)> {
        self.ends().into_iter().map(|(at, status, _)| (at, status)).collect()
    }

    /// The first and last fire of each skip.
    pub fn skips(&self) -> Vec<(i64, i64, SkipReason)> {
        self.collect(|_, event| match event {
            Event::Skipped { skip, .. } => {
                Some((second_of(skip.first.time()), second_of(skip.last.time()), skip.reason))
            }
            _ => None,
        })
    }

    pub fn problems(&self) -> Vec<String> {
        self.collect(|_, event| match event {
            Event::Problem { message, .. } => Some(message.clone()),
            _ => None,
        })
    }

    pub async fn owners(&self) -> Vec<String> {
        let shards = self.ops.get("job").await.unwrap().shards;
        shards.into_iter().map(|shard| shard.owner.unwrap()).collect()
    }

    pub fn read(&self, node: &str) -> Option<String> {
        let node = self.registry.peek(&Read::Data(format!("/test/job/{node}"))).node()?;
        Some(String::from_utf8(node.data).unwrap())
    }

    /// Sets or deletes a node, as someone with a ZooKeeper shell would.
    pub async fn tamper(&self, node: &str, data: Option<&str>) {
        let (path, version) = (format!("/test/job/{node}"), None);
        let write = match data {
            Some(data) => Write::Set { path, data: data.into(), version },
            None => Write::Delete { path, version },
        };
        let (session, _events) = self.registry.connect().await.unwrap();
        session.transact(&[write]).await.unwrap();
    }
}
