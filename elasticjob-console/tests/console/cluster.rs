//! Three instances on a real ZooKeeper, and the `elasticjob` command pointed at them.

use std::{process::Command, sync::Arc};

use elasticjob_core::{fire::FireId, ops::JobStatus};
use elasticjob_starter::{Handle, JobFunction, ShardingContext, State, configuration::Loader};
use elasticjob_tests::{Process, Server, wait_until};
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::{
    command::{Finished, elasticjob, serve},
    http::Site,
};

pub const SERVERS: [&str; 3] = ["127.0.0.11", "127.0.0.12", "127.0.0.13"];
/// Markup, a terminal's escape, and a second line.
pub const ERROR: &str = "<script>document.title = 'run'</script> \x1b[2J& 库存不足\nat line two";
/// Markup, and every character that means something in an address.
pub const ODD_JOB: &str = r#"<b id=odd>订单 & "50%25"?#+\"#;

const JOBS: &str = "
  jobs:
    orders:
      elasticJobClass: work
      description: Ships the day's orders
      cron: 0 0 10 1 1 ? 2099
      timeZone: Asia/Shanghai
      shardingTotalCount: 3
    reports:
      elasticJobClass: work
";

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub job: String,
    pub fire: FireId,
    pub shard: u32,
    pub attempt: u32,
    pub parameter: String,
}

type Calls = Arc<Mutex<Vec<Call>>>;

/// The parameter `fail` fails the first attempt of shard 1, and `hang` waits to be cancelled.
async fn work(context: ShardingContext, State(calls): State<Calls>) -> Result<(), &'static str> {
    let (shard, attempt) = (context.sharding_item(), context.attempt());
    let (job, parameter) = (context.job_name().to_owned(), context.job_parameter().to_owned());
    calls.lock().push(Call { job, fire: context.fire_id(), shard, attempt, parameter });
    match context.job_parameter() {
        "fail" if (shard, attempt) == (1, 1) => return Err(ERROR),
        "hang" => context.cancelled().await,
        _ => {}
    }
    Ok(())
}

pub struct Cluster {
    pub instances: Vec<Handle>,
    pub runtime: tokio::runtime::Runtime,
    /// It holds the application.yml that the instances and the command share.
    pub directory: TempDir,
    pub namespace: String,
    pub zookeeper: Arc<Server>,
    calls: Calls,
}

impl Cluster {
    pub fn start(namespace: &str) -> Self {
        Self::start_with(namespace, |_| String::new())
    }

    /// `more` gives further lines for application.yml, which is in the directory that it is told.
    pub fn start_with(namespace: &str, more: impl FnOnce(&TempDir) -> String) -> Self {
        let (zookeeper, directory) = (Server::shared(), TempDir::new().unwrap());
        let center =
            format!("{{ serverLists: '{}', namespace: {namespace} }}", zookeeper.address());
        let yaml = format!("elasticjob:\n  regCenter: {center}{JOBS}{}", more(&directory));
        std::fs::write(directory.path().join("application.yml"), yaml).unwrap();
        let (runtime, calls) = (tokio::runtime::Runtime::new().unwrap(), Calls::default());
        let start = |server| {
            let loader = Loader::sealed().path(directory.path());
            let builder = elasticjob_starter::builder()
                .loader(loader.variable("ELASTICJOB_ADVERTISEDADDRESS", server))
                .state(Arc::clone(&calls))
                .job(JobFunction::new("work", work).template());
            runtime.block_on(builder.start()).unwrap()
        };
        let instances = SERVERS.map(start).into();
        let namespace = namespace.to_owned();
        let cluster = Self { instances, runtime, directory, namespace, zookeeper, calls };
        cluster.wait_for_owners("orders", 3);
        cluster
    }

    pub fn add_odd_job(&self) {
        let operations = self.instances[0].operations();
        self.runtime.block_on(operations.upsert(ODD_JOB, "work", &Default::default())).unwrap();
        self.wait_for_owners(ODD_JOB, 1);
    }

    pub fn job(&self, name: &str) -> JobStatus {
        self.runtime.block_on(self.instances[0].operations().get(name)).unwrap()
    }

    pub fn wait_for_owners(&self, job: &str, count: usize) {
        wait_until(&format!("{count} instances to own the shards of {job}"), || {
            let owners = self.job(job).shards.into_iter().map(|shard| shard.owner);
            let owners: Option<std::collections::BTreeSet<_>> = owners.collect();
            owners.is_some_and(|owners| owners.len() == count)
        });
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().clone()
    }

    pub fn wait_for_calls(&self, count: usize, wanted: impl Fn(&Call) -> bool) {
        wait_until(&format!("{count} such calls"), || {
            self.calls().iter().filter(|call| wanted(call)).count() >= count
        });
    }

    /// A job's node, as an independent client reads it.
    pub fn node(&self, path: &str) -> Option<String> {
        self.zookeeper.inspector().get(&format!("/{}/{path}", self.namespace))
    }

    pub fn put_node(&self, path: &str, payload: &str) {
        self.zookeeper.inspector().put(&format!("/{}/{path}", self.namespace), payload);
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = elasticjob(arguments);
        command.current_dir(self.directory.path());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        Finished::of(&mut self.command(arguments))
    }

    pub fn console(&self, options: &[&str]) -> (Process, Site) {
        serve(self.command(&["console"]).args(options))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for instance in &self.instances {
            self.runtime.block_on(instance.shutdown_within(std::time::Duration::ZERO));
        }
    }
}
