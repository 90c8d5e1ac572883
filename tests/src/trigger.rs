//! Firing a job by hand.

use elasticjob_core::{fire::Outcome, ops::Operations};

use crate::PATIENCE;

/// Triggers a job, and waits for the outcome of each shard.
pub async fn fire(jobs: &Operations, job: &str, parameter: Option<&str>) -> Vec<Outcome> {
    let triggered = jobs.trigger(job, parameter).await.unwrap();
    let outcomes = tokio::time::timeout(PATIENCE, jobs.wait(&triggered)).await;
    outcomes.unwrap_or_else(|_| panic!("timed out waiting for a fire of {job}")).unwrap()
}
