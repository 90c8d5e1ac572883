//! The history on SQLite, PostgreSQL and MariaDB, and the metrics endpoint.

mod crashes;
mod java;
mod metrics;
mod outages;
mod pages;
mod recording;
mod settings;

use elasticjob_starter::{
    Builder, Handle, JobFunction, ShardingContext,
    configuration::Loader,
    fire::{FireId, Status},
    history::{History, Query, Row},
};
use elasticjob_tests::{
    database::{Database, Kind},
    *,
};

/// Makes a test for each database from an `async fn(Kind)`.
macro_rules! on_servers {
    ($($test:ident),*) => { $(mod $test { crate::on_servers!(@tests $test); })* };
    (and sqlite: $($test:ident),*) => { $(mod $test {
        crate::on_servers!(@tests $test);
        #[tokio::test]
        async fn sqlite() { super::$test(crate::Kind::Sqlite).await }
    })* };
    (@tests $test:ident) => {
        #[tokio::test]
        #[ignore = "needs PostgreSQL; run tests/run"]
        async fn postgres() { super::$test(crate::Kind::Postgres).await }
        #[tokio::test]
        #[ignore = "needs MariaDB; run tests/run"]
        async fn mariadb() { super::$test(crate::Kind::MariaDb).await }
    };
}
use on_servers;

/// Settings below `elasticjob`, one a line, beside the embedded registry and a metrics endpoint.
fn yaml(settings: &str) -> String {
    let lines =
        ["regCenter.serverLists: embedded", "metrics.port: 0"].into_iter().chain(settings.lines());
    lines
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(|line| format!("elasticjob.{line}\n"))
        .collect()
}

fn traced(database: &Database, settings: &str) -> String {
    format!("tracing.dataSource.url: '{}'\n{settings}", database.url())
}

/// Its jobs run when triggered. With a parameter, their odd shards fail with it on the first attempt.
fn app(settings: &str, jobs: &[&'static str]) -> Builder {
    let handler = async |ctx: ShardingContext| {
        let fails =
            ctx.sharding_item() % 2 == 1 && ctx.attempt() == 1 && !ctx.job_parameter().is_empty();
        anyhow::ensure!(!fails, "{}", ctx.job_parameter());
        Ok(())
    };
    let builder = elasticjob_starter::builder().config_yaml(yaml(settings)).only([]);
    jobs.iter().fold(builder, |builder, name| builder.job(JobFunction::new(*name, handler)))
}

async fn start(database: &Database, settings: &str, jobs: &[&'static str]) -> Handle {
    let handle = app(&traced(database, settings), jobs).start().await.unwrap();
    wait_for_metric(&handle, "history_up", 1.0).await;
    handle
}

/// The history as the console would open it.
fn reader(settings: &str) -> History {
    let configuration = Loader::sealed().yaml(yaml(settings)).load().unwrap();
    History::from_configuration(&configuration).unwrap().unwrap()
}

async fn fire(handle: &Handle, job: &str, parameter: &str) -> FireId {
    elasticjob_tests::fire(handle, job, Some(parameter)).await[0].fire
}

fn read(handle: &Handle, series: &str) -> Option<f64> {
    metric(handle.metrics_address().unwrap(), series)
}

async fn wait_for_metric(handle: &Handle, series: &str, value: f64) {
    wait_until_async(&format!("{series} to be {value}"), async || {
        read(handle, series) == Some(value)
    })
    .await;
}

async fn rows(history: &History, query: Query) -> Vec<Row> {
    history.page(&Query { limit: Some(1000), ..query }).await.unwrap().rows
}

fn of_job(job: &str) -> Query {
    Query { job: Some(job.to_owned()), ..Query::default() }
}

fn with_status(status: Status) -> Query {
    Query { status: Some(status), ..Query::default() }
}

/// Each row as `job shard attempt source status`, sorted.
fn brief(rows: &[Row]) -> Vec<String> {
    let line = |Row { job, item, attempt, source, status, .. }: &Row| {
        let attempt = attempt.map_or("-".to_owned(), |attempt| attempt.to_string());
        format!("{job} {item} {attempt} {source} {}", status.map_or("running", Status::as_str))
    };
    let mut lines: Vec<_> = rows.iter().map(line).collect();
    lines.sort();
    lines
}
