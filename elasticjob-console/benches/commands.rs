//! Times the console's job list and the commands, on a real ZooKeeper with three live instances.

use std::{
    net::Ipv4Addr,
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use elasticjob_core::{
    job::{Handler, Job, JobError, ShardingContext},
    ops::Operations,
    registry::{ZooKeeper, ZooKeeperOptions},
    runtime::{Runtime, RuntimeOptions},
    settings::JobSettings,
};
use elasticjob_starter::JobFunction;
use elasticjob_tests::{Port, Process, Server, ServerOptions, fire, wait_until};

const SIZES: [usize; 2] = [30, 1_000];
const SHARDS: &str = "3";
const ROUNDS: usize = 21;
/// `~` is a space within an argument.
const COMMANDS: [&str; 18] = [
    "list",
    "instances",
    "show JOB",
    "dump JOB",
    "dump",
    "cron 0~0~18~LW~*~?",
    "trigger JOB --wait",
    "rerun JOB FIRE --wait",
    "trigger JOB --parameter hold",
    "cancel JOB",
    "edit JOB shardingTotalCount=4",
    "pause JOB",
    "resume JOB",
    "disable shard JOB 0",
    "enable shard JOB 0",
    "SWITCH server 127.0.0.3",
    "shutdown INSTANCE --job JOB --yes",
    "remove JOB --yes",
];

fn main() {
    let server = Server::start_with(ServerOptions { production: true, ..Default::default() });
    println!("{:>6}  {:<52} {:>9} {:>9} {:>9}", "jobs", "request", "first", "median", "worst");
    for jobs in SIZES {
        measure(&server.address(), jobs);
        measure_history(jobs);
    }
    if let Ok(load) = std::fs::read_to_string("/proc/loadavg") {
        println!("load average: {}", load.split(' ').next().unwrap_or_default());
    }
}

fn measure(zookeeper: &str, jobs: usize) {
    let namespace = format!("jobs-{jobs}");
    let tokio = tokio::runtime::Runtime::new().unwrap();
    let instances = tokio.block_on(start_cluster(zookeeper, &namespace, jobs));
    give_every_shard_a_record(&tokio, instances[0].operations());

    let command = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_elasticjob"));
        command.args(arguments).args(["--servers", zookeeper, "--namespace", &namespace]);
        command
    };
    let port = Port::reserve();
    let console =
        Process::spawn("console", &mut command(&["console", "-p", &port.number().to_string()]));
    console.wait_for_log("is at");
    let agent = ureq::config::Config::builder().proxy(None).build().new_agent();
    for path in ["/", "/?search=job-7", "/api/v1/jobs", "/instances", "/jobs/job-7"] {
        time(jobs, &format!("GET {path}"), |_| {
            let mut reply = agent.get(format!("http://{}{path}", port.address())).call().unwrap();
            assert!(reply.body_mut().read_to_string().unwrap().len() > 1_000);
        });
    }
    // Each round has a job of its own, so that no command finds its work done.
    let operations = instances[0].operations();
    let last_fire = |round| {
        let job = tokio.block_on(operations.get(&format!("job-{round}"))).unwrap();
        job.shards[0].last.as_ref().unwrap().fire.to_string()
    };
    let fires: Vec<_> = (0..ROUNDS).map(last_fire).collect();
    for line in COMMANDS {
        time(jobs, line, |round| {
            let line = (line.replace("JOB", &format!("job-{round}")))
                .replace("FIRE", &fires[round])
                .replace("SWITCH", ["disable", "enable"][round % 2])
                .replace("INSTANCE", instances[0].instance_id());
            let words: Vec<_> = line.split(' ').map(|word| word.replace('~', " ")).collect();
            let output =
                command(&words.iter().map(String::as_str).collect::<Vec<_>>()).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        });
    }
    for instance in instances {
        tokio.block_on(instance.shutdown());
    }
}

/// Reads a SQLite file into which one job has written a fire of ten shards for each of `jobs`.
fn measure_history(jobs: usize) {
    let directory = tempfile::tempdir().unwrap();
    let yaml = format!(
        "elasticjob:
           regCenter: {{ serverLists: embedded, namespace: bench }}
           tracing.dataSource.url: 'sqlite:{}/history.db'
           jobs.written.shardingTotalCount: 10",
        directory.path().display()
    );
    std::fs::write(directory.path().join("application.yml"), &yaml).unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let job = JobFunction::new("written", async || {});
        let app = elasticjob_starter::builder().config_yaml(yaml).job(job).start().await.unwrap();
        for _ in 0..jobs {
            fire(app.operations(), "written", None).await;
        }
        app.shutdown().await;
    });
    time(jobs, "history JOB", |_| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_elasticjob"));
        let output = command.args(["history", "written"]).current_dir(&directory).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains("succeeded"), "{}", String::from_utf8_lossy(&output.stderr));
    });
}

/// With a parameter, a run lasts until it is cancelled.
async fn run(context: ShardingContext) -> Result<(), JobError> {
    if !context.job_parameter().is_empty() {
        context.cancelled().await;
    }
    Ok(())
}

async fn start_cluster(zookeeper: &str, namespace: &str, jobs: usize) -> [Runtime; 3] {
    let job = |number: usize| {
        let mut settings = JobSettings::new();
        settings.set("cron", format!("0 {} {} * * ?", number % 60, number / 60 % 24)).unwrap();
        settings.set("shardingTotalCount", SHARDS).unwrap();
        settings.set("description", format!("Does part {number} of the nightly work")).unwrap();
        Job::new(format!("job-{number}"), settings, Handler::new(run))
    };
    let instances = [1, 2, 3].map(|host| {
        let registry = Arc::new(ZooKeeper::new(ZooKeeperOptions::new(zookeeper)));
        let mut options = RuntimeOptions::new(registry, namespace);
        options.address = Some(Ipv4Addr::new(127, 0, 0, host));
        Runtime::start(options, (0..jobs).map(job).collect()).unwrap()
    });
    for instance in &instances {
        instance.ready().await.unwrap();
    }
    instances
}

fn give_every_shard_a_record(tokio: &tokio::runtime::Runtime, operations: &Operations) {
    let triggers = tokio.block_on(operations.job_names()).unwrap().into_iter().map(|job| {
        let operations = operations.clone();
        tokio.spawn(async move { operations.trigger(&job, None).await })
    });
    for trigger in triggers.collect::<Vec<_>>() {
        tokio.block_on(trigger).unwrap().unwrap();
    }
    wait_until("every shard to have run", || {
        let jobs = tokio.block_on(operations.list()).unwrap();
        jobs.iter().flat_map(|job| &job.shards).all(|shard| shard.last.is_some())
    });
}

fn time(jobs: usize, name: &str, request: impl Fn(usize)) {
    let round = |round| {
        let started = Instant::now();
        request(round);
        started.elapsed()
    };
    let mut times: Vec<Duration> = (0..ROUNDS).map(round).collect();
    let first = times[0];
    times.sort();
    let [first, median, worst] =
        [first, times[ROUNDS / 2], times[ROUNDS - 1]].map(|time| time.as_millis());
    println!("{jobs:>6}  {name:<52} {first:>6} ms {median:>6} ms {worst:>6} ms");
}
