//! Steers a fleet's jobs from a test that is not async.

use std::sync::Arc;

use elasticjob_core::{
    fire::FireId,
    ops::{JobStatus, Operations, OpsError},
    registry::{ZooKeeper, ZooKeeperOptions},
};
use tokio::runtime::{Builder, Runtime};

use super::{Fact, Fleet, Journal};

/// The operations of a fleet's namespace, on a session that no proxy disturbs.
pub struct Operator {
    operations: Operations,
    journal: Journal,
    runtime: Runtime,
}

impl Operator {
    /// Connects on first use.
    pub fn of(fleet: &Fleet) -> Self {
        let registry = Arc::new(ZooKeeper::new(ZooKeeperOptions::new(fleet.servers())));
        Self {
            operations: Operations::new(registry, fleet.namespace()),
            journal: fleet.journal("operator"),
            runtime: Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap(),
        }
    }

    /// Waits for any operation.
    pub fn call<T>(&self, operation: impl AsyncFnOnce(&Operations) -> T) -> T {
        self.runtime.block_on(operation(&self.operations))
    }

    /// A job as it is now.
    #[track_caller]
    pub fn status(&self, job: &str) -> JobStatus {
        self.call(async |operations| operations.get(job).await).unwrap()
    }

    /// Pauses a job.
    #[track_caller]
    pub fn pause(&self, job: &str) {
        self.call(async |operations| operations.pause(job).await).unwrap();
    }

    /// Resumes a job.
    #[track_caller]
    pub fn resume(&self, job: &str) {
        self.call(async |operations| operations.resume(job).await).unwrap();
    }

    /// Triggers a job, and tells the audit to expect the fire.
    pub fn trigger(&self, job: &str) -> Result<FireId, OpsError> {
        let fire = self.call(async |operations| operations.trigger(job, None).await)?.fire;
        self.journal.write(Fact::Triggered { job: job.to_owned(), fire });
        Ok(fire)
    }

    /// Changes one stored setting.
    pub fn set(&self, job: &str, key: &str, value: &str) -> Result<(), OpsError> {
        self.call(async |operations| operations.edit(job, &[(key, Some(value))], None).await)
    }
}
