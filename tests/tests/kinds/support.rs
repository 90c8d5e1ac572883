//! What the tests share.

use std::{
    process::Command,
    sync::{Arc, Mutex},
    time::Duration,
};

use elasticjob_starter::registry::{Found, Read, Registry, Write};
pub use elasticjob_starter::{
    Builder, JobFunction, JobSettings, ShardingContext, State,
    fire::{FireId, Outcome, Status},
    test_kit::{TestCluster, TestInstance},
};
pub use elasticjob_tests::fire;
pub use elasticjob_tests::{PATIENCE, wait_until_async};
use elasticjob_tests::{Process, binary};
use tempfile::TempDir;
use tokio::sync::watch;

pub const HOURLY: &str = "0 0 * * * ?";
pub const HOUR: Duration = Duration::from_hours(1);

/// An application whose `elasticjob.jobs` holds these lines.
pub fn app(jobs: &str) -> Builder {
    let jobs: String = jobs.lines().map(|line| format!("    {line}\n")).collect();
    elasticjob_starter::builder().config_yaml(format!("elasticjob:\n  jobs:\n{jobs}"))
}

/// A process on the embedded registry with these entries in `elasticjob.jobs`, and its folder.
pub fn spawn_worker(
    jobs: &str,
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> (Process, TempDir) {
    let folder = TempDir::new().unwrap();
    let config = format!("elasticjob: {{regcenter.serverlists: embedded, jobs: {{{jobs}}}}}");
    std::fs::write(folder.path().join("application.yml"), config).unwrap();
    (Process::spawn("worker", adjust(Command::new(binary("orders")).current_dir(&folder))), folder)
}

/// Why the application would not start.
pub fn refusal(app: Builder) -> String {
    app.registry(elasticjob_starter::registry::Embedded::new()).check().unwrap_err().to_string()
}

pub fn settings(pairs: &[(&str, &str)]) -> JobSettings {
    pairs
        .iter()
        .fold(JobSettings::new(), |settings, (key, value)| settings.with(key, value).unwrap())
}

/// A job called `job` that fails with its parameter.
pub fn failing() -> JobFunction {
    JobFunction::new("job", async |ctx: ShardingContext| {
        Err::<(), _>(ctx.job_parameter().to_owned())
    })
}

/// Triggers a job and waits for its outcomes.
pub async fn patiently<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("timed out")
}

pub fn statuses(outcomes: &[Outcome]) -> Vec<Status> {
    outcomes.iter().map(|outcome| outcome.status).collect()
}

/// The message of a one-shard fire that failed.
#[track_caller]
pub fn failure_of(outcomes: &[Outcome]) -> &str {
    assert_eq!(statuses(outcomes), [Status::Failed]);
    outcomes[0].message.as_deref().unwrap()
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

pub async fn start_several(
    cluster: &TestCluster,
    count: usize,
    app: impl Fn() -> Builder,
) -> Vec<TestInstance> {
    let mut instances = Vec::new();
    for _ in 0..count {
        instances.push(cluster.start(app()).await.unwrap());
    }
    instances
}

/// The payload of a node below the test cluster's namespace.
pub fn node(cluster: &TestCluster, path: &str) -> Option<String> {
    match cluster.registry().peek(&Read::Data(format!("/test/{path}"))) {
        Found::Node(node) => Some(String::from_utf8(node.data.to_vec()).unwrap()),
        _ => None,
    }
}

/// Writes a node directly, as anyone with access to the registry could.
pub async fn overwrite(cluster: &TestCluster, path: &str, payload: &str) {
    let (session, _events) = cluster.registry().connect().await.unwrap();
    let write = Write::Set {
        path: format!("/test/{path}"),
        data: payload.as_bytes().to_vec(),
        version: None,
    };
    session.transact(&[write]).await.unwrap();
    cluster.settle().await;
}

/// Stores a job's `/config` with this parameter and these props.
pub async fn plant_props(cluster: &TestCluster, job: &str, keys: &str, props: &[(&str, &str)]) {
    let props: String =
        props.iter().map(|(name, value)| format!("  {name}: '{value}'\n")).collect();
    let config = format!(
        "jobName: {job}\nshardingTotalCount: 1\njobParameter: planted\n{keys}\nprops:\n{props}"
    );
    overwrite(cluster, &format!("{job}/config"), &config).await;
}

/// What happened, in order.
#[derive(Debug)]
pub struct Journal<T = String>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Journal<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, entry: impl Into<T>) {
        self.0.lock().unwrap().push(entry.into());
    }

    pub fn all(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub fn sorted(&self) -> Vec<T>
    where
        T: Ord,
    {
        let mut all = self.all();
        all.sort();
        all
    }

    /// Waits for at least `count` entries.
    pub async fn wait_for(&self, count: usize) -> Vec<T> {
        wait_until_async(&format!("{count} entries"), async || {
            self.0.lock().unwrap().len() >= count
        })
        .await;
        self.all()
    }
}

impl<T> Clone for Journal<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Holds code until the test lets it go on.
#[derive(Clone, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub async fn pass(&self) {
        self.0.subscribe().wait_for(|is_open| *is_open).await.unwrap();
    }
}
