//! The starter at work: handles, whole processes, and its settings on a real ZooKeeper.

mod handle;
mod process;
mod zookeeper;

use elasticjob_starter::{Builder, Handle, JobFunction, fire::Status};
use elasticjob_tests::PATIENCE;

const EMBEDDED: &str = "elasticjob.regcenter.serverlists: embedded";

/// An application whose one job, `report`, runs only when triggered.
fn report_app(yaml: &str) -> Builder {
    let report = JobFunction::new("report", async || {});
    elasticjob_starter::builder().config_yaml(yaml).only([]).job(report)
}

/// Triggers a job, and returns each shard's status and message.
async fn fire(handle: &Handle, job: &str) -> Vec<(Status, Option<String>)> {
    let outcomes = elasticjob_tests::fire(handle, job, None).await;
    outcomes.into_iter().map(|outcome| (outcome.status, outcome.message)).collect()
}

const SUCCEEDED: (Status, Option<String>) = (Status::Succeeded, None);
