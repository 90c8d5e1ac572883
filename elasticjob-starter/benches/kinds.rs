//! What each kind of job, listeners and error handlers add to a run, on the embedded registry.

use std::time::Instant;

use elasticjob_starter::{
    ErrorHandler, Failure, JobFunction, Listener, RunResult, builder, dataflow, fire::Status,
    register_error_handler, register_listener,
};

register_listener!(Listener::new("quiet").before(async || {}).after(async |_: RunResult| {}));
register_error_handler!(ErrorHandler::new("STUCK", |_: Failure| std::future::pending::<()>()));

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let idle = || Some(JobFunction::new("job", async || {}));
    let failing = || Some(JobFunction::new("job", async || Err::<(), _>("no rows")));
    let flow = Some(JobFunction::new("job", dataflow(async || vec![0], async |_: Vec<u8>| {})));
    let script =
        "elasticJobType: SCRIPT, props.script.command.line: 'true', maxConcurrentShards: 8";
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let http = format!(
        "elasticJobType: HTTP, props.http.method: POST, props.http.uri: 'http://{}/', \
         maxConcurrentShards: 8",
        listener.local_addr()?
    );
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(async || {})).into_future());
    for (label, function, keys) in [
        ("function", idle(), ""),
        ("with a listener", idle(), "jobListenerTypes: quiet"),
        ("failing", failing(), ""),
        ("failing, with a stuck handler", failing(), "jobErrorHandlerType: STUCK"),
        ("dataflow", flow, ""),
        ("script", None, script),
        ("HTTP", None, &http),
    ] {
        for (shards, fires) in [(1, 200), (1000, 3)] {
            let job = format!("jobs.job: {{shardingTotalCount: {shards}, {keys}}}");
            let app = builder()
                .config_yaml(format!("elasticjob: {{regcenter.serverlists: embedded, {job}}}"));
            let jobs = function
                .iter()
                .cloned()
                .fold(app, |app, function| app.job(function))
                .start()
                .await?;
            let started = Instant::now();
            for _ in 0..fires {
                let outcomes = jobs.wait(&jobs.trigger("job", None).await?).await?;
                let fails = label.starts_with("failing");
                assert!(outcomes.iter().all(|outcome| (outcome.status == Status::Failed) == fails));
            }
            println!(
                "{label:30} {shards:4} shards: {:8.0?} a run",
                started.elapsed() / (shards * fires)
            );
            jobs.shutdown().await;
        }
    }
    Ok(())
}
