//! Times pages of a large history, and the writer.

use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use elasticjob_starter::{
    Handle, JobFunction,
    fire::{FireId, Status},
    history::{History, Query},
};
use elasticjob_tests::{
    database::{Database, Kind},
    metric, wait_until_async,
};

const ROWS: i64 = 1_000_000;
/// 2026-01-01. From then on, one row starts each second.
const EPOCH: i64 = 1_767_225_600;
const SAMPLES: usize = 21;
const WRITTEN_SHARDS: u32 = 500;

#[tokio::main]
async fn main() {
    for kind in [Kind::Sqlite, Kind::Postgres, Kind::MariaDb] {
        let database = Database::new(kind).await;
        let handle = start(&database).await;
        fill(&database, kind).await;
        println!("{kind:?}, {ROWS} rows, load average {}", load());
        time_pages(handle.history().unwrap()).await;
        let mut written = 0.0;
        for fires in [1, 10] {
            written += time_writes(&database, &handle, fires, written).await;
        }
        handle.shutdown().await;
    }
}

fn load() -> String {
    let text = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    text.split(' ').next().unwrap_or_default().to_owned()
}

async fn start(database: &Database) -> Handle {
    let yaml = format!(
        "elasticjob:
           regCenter: {{ serverLists: embedded, namespace: bench }}
           tracing.dataSource.url: '{}'
           metrics.port: 0
           jobs.written.shardingTotalCount: {WRITTEN_SHARDS}",
        database.url()
    );
    let job = JobFunction::new("written", async || {});
    let builder = elasticjob_starter::builder().config_yaml(yaml).only([]).job(job);
    let handle = builder.start().await.unwrap();
    let address = handle.metrics_address().unwrap();
    wait_until_async("the tables", async || metric(address, "history_up") == Some(1.0)).await;
    handle
}

/// Fires of ten shards. Half are those of `busy`, the rest of 50 other jobs. One row in 997 failed.
async fn fill(database: &Database, kind: Kind) {
    let (time, fire_id, divide) = match kind {
        Kind::Sqlite => (
            "datetime(s, 'unixepoch') || '.000000'",
            "strftime('%Y-%m-%dT%H:%M:%SZ', s - n % 10, 'unixepoch')",
            "/",
        ),
        Kind::Postgres => (
            "to_timestamp(s)",
            r#"to_char(to_timestamp(s - n % 10), 'YYYY-MM-DD"T"HH24:MI:SS"Z"')"#,
            "/",
        ),
        Kind::MariaDb => {
            ("from_unixtime(s)", "from_unixtime(s - n % 10, '%Y-%m-%dT%H:%i:%sZ')", "DIV")
        }
    };
    let mut session = database.session().await;
    let thousand: Vec<_> = (0..1000).map(|number| format!("({number})")).collect();
    session.sql("CREATE TABLE thousand (k BIGINT PRIMARY KEY)").await;
    session.sql(&format!("INSERT INTO thousand VALUES {}", thousand.join(","))).await;
    for first in (0..ROWS).step_by(1000) {
        let insert = format!(
            "INSERT INTO JOB_EXECUTION_LOG (id, namespace, job_name, task_id, hostname, ip,
               sharding_item, execution_source, is_success, status, failure_cause, start_time,
               complete_time, fire_id, fire_ms, attempt, run_source, started_ms, ended_ms, alive_ms)
             SELECT '00000000-0000-7000-8000-00' || s, 'bench',
               CASE WHEN n % 20 < 10 THEN 'busy' ELSE 'job' || (n {divide} 20 % 50) END,
               'job@-@0@-@READY@-@10.0.0.7@-@4242-rs0badcafe', 'worker-1', '10.0.0.7', n % 10,
               'NORMAL_TRIGGER', n % 997 > 0,
               CASE WHEN n % 997 > 0 THEN 'succeeded' ELSE 'failed' END,
               CASE WHEN n % 997 = 0 THEN 'connection refused' END, {time}, {time}, {fire_id},
               (s - n % 10) * 1000, 1, 'scheduled', s * 1000, s * 1000, s * 1000
             FROM (SELECT k + {first} AS n, k + {first} + {EPOCH} AS s FROM thousand) numbers"
        );
        session.sql(&insert).await;
    }
    if kind == Kind::Postgres {
        // Autovacuum would have done so while a real table grew.
        session.sql("ANALYZE").await;
    }
}

async fn time_pages(history: &History) {
    let time_of = |row| DateTime::<Utc>::from_timestamp(EPOCH + row, 0).unwrap();
    let (early, day) = (time_of(100_000), TimeDelta::days(1));
    let job = |name: &str| Query { job: Some(name.to_owned()), ..Query::default() };
    let (failed, fire) = (Some(Status::Failed), Some(FireId::scheduled(early)));
    let deep = history.page(&Query { until: Some(early), ..job("busy") }).await.unwrap().next;
    let queries = [
        ("everything", Query::default()),
        ("one job", job("job7")),
        ("one job, 90% of the way back", Query { cursor: deep, ..job("busy") }),
        (
            "one job on one day",
            Query { since: Some(early - day), until: Some(early), ..job("job7") },
        ),
        ("failures", Query { status: failed, ..Query::default() }),
        ("failures of one job", Query { status: failed, ..job("busy") }),
        ("failures of one shard", Query { status: failed, item: Some(3), ..job("busy") }),
        ("a status that no row has", Query { status: Some(Status::Interrupted), ..job("busy") }),
        ("one shard", Query { item: Some(3), ..job("busy") }),
        ("a shard that no row has", Query { item: Some(77), ..job("busy") }),
        ("one fire of one job", Query { fire, ..job("busy") }),
        ("one fire of any job", Query { fire, ..Query::default() }),
    ];
    for (name, query) in queries {
        report(name, async || history.page(&query).await.unwrap().rows.len()).await;
    }
    let recent = async || history.recent_fires("busy", 30, 0..50).await.unwrap().len();
    report("the latest 30 fires", recent).await;
}

async fn report(name: &str, query: impl AsyncFn() -> usize) {
    let (mut times, mut rows) = (Vec::new(), 0);
    for _ in 0..SAMPLES {
        let started = Instant::now();
        rows = query().await;
        times.push(started.elapsed().as_secs_f64() * 1000.0);
    }
    times.sort_by(f64::total_cmp);
    let (median, worst) = (times[SAMPLES / 2], times[SAMPLES - 1]);
    println!("  {name:<30} {rows:>4} rows  median {median:>6.1} ms  worst {worst:>6.1} ms");
}

/// The runs happen behind a lock, so that only the writer is timed once it is lifted.
async fn time_writes(database: &Database, handle: &Handle, fires: u32, before: f64) -> f64 {
    let lock = database.stall().await;
    for _ in 0..fires {
        handle.wait(&handle.trigger("written", None).await.unwrap()).await.unwrap();
    }
    drop(lock);
    let (started, address) = (Instant::now(), handle.metrics_address().unwrap());
    let runs = f64::from(fires * WRITTEN_SHARDS);
    while metric(address, "history_written_rows_total") < Some(before + runs) {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let rate = runs / started.elapsed().as_secs_f64();
    println!("  wrote {runs} attempts at {rate:.0} a second, load average {}", load());
    runs
}
