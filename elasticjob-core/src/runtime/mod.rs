//! The running instance: it applies the protocol's decisions to a registry and calls handlers.
//!
//! One loop serves each job. Watches and timers only wake it, and it then decides on the state
//! that it finds.

mod added;
mod attempt;
pub(crate) mod batch;
mod inbox;
mod instance;
mod job_loop;
mod lease;
mod link;
mod options;
mod time;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

pub use options::{RuntimeOptions, Spawner};
use tokio::runtime::{Builder, Handle};
use tokio_util::sync::CancellationToken;

use self::{inbox::Deadline, instance::Instance, job_loop::JobLoop};
use crate::{
    decide::me::Origin,
    job::Job,
    ops::Operations,
    registry::{self, ConnectError},
    settings::{JobConfig, SettingError, check_job_name},
};

/// Why an instance did not start.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages explain the variants")]
pub enum StartError {
    #[error("job {job}: {}", .errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
    Settings { job: String, errors: Vec<SettingError> },
    #[error("two jobs are called {0}: rename one")]
    DuplicateJob(String),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Registry(#[from] registry::Error),
    #[error("job {job} cannot run here: {reason}")]
    Refused { job: String, reason: String },
    #[error("there is no tokio runtime to run the handlers: start the jobs inside one")]
    NoRuntime,
    #[error("cannot start the coordination thread: {0}")]
    Thread(Arc<std::io::Error>),
    #[error("the instance was shut down before it had started")]
    ShutDown,
}

/// What a shutdown left behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drained {
    /// Handlers that block and were still running at the deadline. Their shards were handed over,
    /// so the process should exit without waiting for them.
    pub abandoned: usize,
}

/// One instance of an application's jobs. Dropping it starts a shutdown.
#[must_use = "dropping the runtime stops its jobs"]
pub struct Runtime {
    instance: Arc<Instance>,
    operations: Operations,
    finished: CancellationToken,
}

impl Runtime {
    /// Checks the jobs and starts them in the background. Nothing is written unless all are valid.
    pub fn start(mut options: RuntimeOptions, jobs: Vec<Job>) -> Result<Self, StartError> {
        let jobs = validate(jobs)?;
        let handlers = options.handlers.take().or_else(|| Some(Handle::try_current().ok()?.into()));
        let handlers = handlers.ok_or(StartError::NoRuntime)?;
        let finished = CancellationToken::new();
        let coordinator = match options.coordinator.take() {
            Some(spawner) => spawner,
            None => coordination_thread(finished.clone())
                .map_err(|error| StartError::Thread(Arc::new(error)))?,
        };
        let operations = Operations::new(Arc::clone(&options.registry), &options.namespace)
            .with_clock(Arc::clone(&options.clock))
            .with_functions(&options.functions, options.check_added_job.take());
        let instance = Arc::new(Instance::new(options, coordinator.clone(), handlers));
        // Made on this thread, where they can reuse the memory that loading the settings has freed.
        let declared = |(job, config): (Job, _)| {
            let origin = Origin::Declared { fingerprint: job.settings.fingerprint() };
            JobLoop::new(&instance, job, config, origin)
        };
        let jobs = jobs.into_iter().map(declared).collect();
        let (serve, guard) = (Arc::clone(&instance).serve(jobs), finished.clone().drop_guard());
        coordinator.spawn(async move {
            serve.await;
            drop(guard);
        });
        Ok(Self { instance, operations, finished })
    }

    /// Waits until every declared job has joined its cluster. After an error the instance stops,
    /// unless it connects in the background.
    pub async fn ready(&self) -> Result<(), StartError> {
        let mut startup = self.instance.startup.subscribe();
        let settled = startup.wait_for(|startup| startup.as_ref().map_or(true, |left| *left == 0));
        match self.finished.run_until_cancelled(settled).await {
            Some(Ok(startup)) => startup.clone().map(drop),
            _ => self.instance.startup.borrow().clone().and(Err(StartError::ShutDown)),
        }
    }

    /// Hands over idle shards at once, lets running ones finish, cancels them shortly before the
    /// shutdown timeout, and leaves.
    pub async fn shutdown(&self) -> Drained {
        self.shutdown_within(self.instance.shutdown_timeout).await
    }

    /// [`shutdown`](Self::shutdown) with another timeout. It also hastens one in progress.
    pub async fn shutdown_within(&self, timeout: Duration) -> Drained {
        self.instance.stop(Deadline::after(timeout));
        self.finished.cancelled().await;
        self.operations.close().await;
        self.instance.drained()
    }

    /// The id of this instance in the registry.
    pub fn instance_id(&self) -> &str {
        &self.instance.id
    }

    /// Whether the registry is connected.
    pub fn is_connected(&self) -> bool {
        self.instance.is_connected()
    }

    /// Steers the jobs of this instance's namespace, across the cluster.
    pub fn operations(&self) -> &Operations {
        &self.operations
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.instance.stop(Deadline::after(self.instance.shutdown_timeout));
    }
}

impl std::fmt::Debug for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Runtime").field("instance", &self.instance.id).finish_non_exhaustive()
    }
}

fn validate(jobs: Vec<Job>) -> Result<Vec<(Job, Arc<JobConfig>)>, StartError> {
    let mut names = BTreeSet::new();
    let checked = jobs.into_iter().map(|job| {
        if !names.insert(job.name.clone()) {
            return Err(StartError::DuplicateJob(job.name));
        }
        let name = check_job_name(&job.name).map_err(|error| vec![error]);
        match name.and_then(|()| JobConfig::from_settings(&job.name, &job.settings)) {
            Ok(config) => Ok((job, Arc::new(config))),
            Err(errors) => Err(StartError::Settings { job: job.name, errors }),
        }
    });
    checked.collect()
}

fn coordination_thread(finished: CancellationToken) -> std::io::Result<Spawner> {
    let (send, receive) = std::sync::mpsc::channel();
    std::thread::Builder::new().name("elasticjob".into()).spawn(move || {
        match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                _ = send.send(Ok(runtime.handle().clone()));
                runtime.block_on(finished.cancelled());
            }
            Err(error) => _ = send.send(Err(error)),
        }
    })?;
    Ok(receive.recv().map_err(std::io::Error::other)??.into())
}
