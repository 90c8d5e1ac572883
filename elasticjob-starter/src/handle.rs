//! The running jobs of one instance.

use std::{fmt, net::SocketAddr, ops::Deref, sync::Arc, time::Duration};

use async_trait::async_trait;
use elasticjob_core::{
    ops::{Operations, OpsError},
    registry::{ConnectError, Events, Registry, Session},
    runtime::{Drained, Runtime},
};
use tokio::sync::Mutex;

use crate::{
    Error, JobSettings,
    extend::Extensions,
    history::History,
    wiring::{Instance, services::RunningServices},
};

/// The running jobs of one instance, from [`Builder::start`](crate::Builder::start).
///
/// It dereferences to [`Operations`], which triggers, reruns, adds and removes jobs across the
/// cluster. Clones share the instance. Dropping the last one starts a shutdown but does not wait.
#[derive(Clone)]
#[must_use = "dropping the handle stops the jobs"]
pub struct Handle(Arc<Inner>);

struct Inner {
    /// `None` if `elasticjob.enabled` is false.
    runtime: Option<Runtime>,
    operations: Operations,
    history: Option<History>,
    metrics_address: Option<SocketAddr>,
    services: Mutex<Option<RunningServices>>,
    extensions: Option<Arc<Extensions>>,
}

impl Handle {
    pub(crate) async fn launch(instance: Instance) -> Result<Self, Error> {
        let Instance { mut options, jobs, services, extensions } = instance;
        extensions.start();
        let mut services = services.start(&mut options)?;
        let runtime = match Runtime::start(options, jobs) {
            Ok(runtime) => runtime,
            Err(error) => {
                services.stop(Some(Duration::ZERO)).await;
                return Err(error.into());
            }
        };
        services.attach(&runtime);
        extensions.set_instance(runtime.instance_id());
        let operations = runtime.operations().clone();
        Ok(Self(Arc::new(Inner {
            runtime: Some(runtime),
            operations,
            history: services.history.clone(),
            metrics_address: services.monitoring.address(),
            services: Mutex::new(Some(services)),
            extensions: Some(extensions),
        })))
    }

    pub(crate) fn disabled() -> Self {
        let operations = Operations::new(Arc::new(Disabled), "disabled");
        Self(Arc::new(Inner {
            runtime: None,
            operations,
            history: None,
            metrics_address: None,
            services: Mutex::default(),
            extensions: None,
        }))
    }

    /// Waits until every job has joined its cluster. `start` has waited for this already, unless it
    /// connects in the background.
    pub async fn ready(&self) -> Result<(), Error> {
        let Some(runtime) = &self.0.runtime else { return Ok(()) };
        Ok(runtime.ready().await?)
    }

    /// Hands over idle shards at once and waits for running ones, which are cancelled shortly before
    /// `elasticjob.shutdownTimeout` is over.
    pub async fn shutdown(&self) -> Drained {
        let Some(runtime) = &self.0.runtime else { return Drained::default() };
        self.stop_services_after(runtime.shutdown(), None).await
    }

    /// [`shutdown`](Self::shutdown) with another timeout. It also hastens one in progress.
    pub async fn shutdown_within(&self, timeout: Duration) -> Drained {
        let Some(runtime) = &self.0.runtime else { return Drained::default() };
        self.stop_services_after(runtime.shutdown_within(timeout), Some(timeout)).await
    }

    async fn stop_services_after(
        &self,
        drain: impl Future<Output = Drained>,
        hurry: Option<Duration>,
    ) -> Drained {
        let drained = drain.await;
        // The lock is held, so that a second caller also waits for the flush.
        let mut services = self.0.services.lock().await;
        if let Some((services, extensions)) = services.take().zip(self.0.extensions.as_ref()) {
            tokio::join!(services.stop(hurry), extensions.flush());
        }
        drained
    }

    /// [`Operations::upsert`], which here returns once an instance has the job, so that a trigger
    /// can follow.
    pub async fn upsert(
        &self,
        job: &str,
        function: &str,
        settings: &JobSettings,
    ) -> Result<(), OpsError> {
        self.operations().upsert(job, function, settings).await?;
        // The job is stored, so one that is slow to be picked up is no error.
        for pause in (0..12).map(|doublings| Duration::from_millis(1 << doublings)) {
            if !self.is_connected()
                || !self.get(job).await.is_ok_and(|job| job.instances.is_empty())
            {
                break;
            }
            tokio::time::sleep(pause).await;
        }
        Ok(())
    }

    /// This instance's id in the registry. `None` if `elasticjob.enabled` is false.
    pub fn instance_id(&self) -> Option<&str> {
        self.0.runtime.as_ref().map(Runtime::instance_id)
    }

    /// Whether the registry is connected.
    pub fn is_connected(&self) -> bool {
        self.0.runtime.as_ref().is_some_and(Runtime::is_connected)
    }

    /// The past runs of this instance's namespace, if `elasticjob.tracing` is set.
    pub fn history(&self) -> Option<&History> {
        self.0.history.as_ref()
    }

    /// Where `/metrics` and `/health` are served, if `elasticjob.metrics.port` is set.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.0.metrics_address
    }

    /// Steers the jobs of this instance's namespace.
    pub fn operations(&self) -> &Operations {
        &self.0.operations
    }
}

impl Deref for Handle {
    type Target = Operations;

    fn deref(&self) -> &Operations {
        self.operations()
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("instance", &self.instance_id()).finish_non_exhaustive()
    }
}

/// Makes every operation say why it cannot be done.
#[derive(Debug)]
struct Disabled;

#[async_trait]
impl Registry for Disabled {
    async fn connect(&self) -> Result<(Arc<dyn Session>, Events), ConnectError> {
        Err(ConnectError::Unusable("no jobs run here, since elasticjob.enabled is false".into()))
    }
}
