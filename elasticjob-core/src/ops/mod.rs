//! Seeing and steering a cluster. The handle, the command line and the console all go through here.

mod added;
mod connection;
mod dump;
mod edit;
mod error;
mod glance;
mod inspect;
mod status;
mod steer;
mod trigger;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub use dump::DumpedNode;
pub use error::OpsError;
pub use status::{ActiveRun, Health, InstanceStatus, JobStatus, ServerStatus, ShardStatus};
pub use trigger::{Rerun, Triggered};

use self::connection::Connector;
pub use crate::tree::timeline::Pause;
use crate::{
    clock::{Clock, SystemClock},
    decide::plan::all_slots,
    fire::Millis,
    job::Job,
    registry::{Error, Registry, Session, Write},
    settings::{JobConfig, JobSettings, check_job_name},
    tree::{
        commit::commit,
        mirror::Mirror,
        paths::{JobTree, namespace_path},
    },
};

/// A conflict means that someone else got ahead, so this many in a row are contention, not a bug.
const MAX_CONFLICTS: usize = 200;

/// The operations on the jobs of one namespace. It needs no instance, and opens a session of its
/// own on first use. Clones share that session.
#[derive(Clone, Debug)]
pub struct Operations {
    connector: Arc<Connector>,
    namespace: Arc<str>,
    clock: Arc<dyn Clock>,
    /// Set if this belongs to an instance.
    linked: Option<Arc<Linked>>,
}

/// Lists what an application finds wrong with a job, such as a listener that it does not have.
pub type JobCheck = Arc<dyn Fn(&JobConfig) -> Vec<String> + Send + Sync>;

/// What an instance can run as a job that is added at run time.
struct Linked {
    functions: BTreeMap<String, JobSettings>,
    check: Option<JobCheck>,
}

impl fmt::Debug for Linked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.functions.fmt(f)
    }
}

impl Operations {
    /// Operations on the jobs in `namespace`.
    pub fn new(registry: Arc<dyn Registry>, namespace: &str) -> Self {
        Self {
            connector: Arc::new(Connector::new(registry)),
            namespace: namespace_path(namespace).into(),
            clock: Arc::new(SystemClock),
            linked: None,
        }
    }

    /// Takes the time of manual fires from another clock.
    pub fn with_clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    pub(crate) fn with_functions(self, functions: &[Job], check: Option<JobCheck>) -> Self {
        let functions =
            functions.iter().map(|function| (function.name.clone(), function.settings.clone()));
        Self { linked: Some(Arc::new(Linked { functions: functions.collect(), check })), ..self }
    }

    /// The namespace, with no slash at either end.
    pub fn namespace(&self) -> &str {
        self.namespace.trim_start_matches('/')
    }

    /// Succeeds once the registry has answered.
    pub async fn ping(&self) -> Result<(), OpsError> {
        self.connector.synced().await.map(drop)
    }

    /// Closes the session, if there is one. The next call opens another.
    pub async fn close(&self) {
        self.connector.close().await;
    }

    fn now(&self) -> Millis {
        self.clock.now().timestamp_millis()
    }

    fn tree(&self, job: &str) -> Result<JobTree, OpsError> {
        check_job_name(job)?;
        Ok(JobTree::new(&self.namespace, job))
    }

    /// Reads a job's control nodes, whether or not it exists.
    async fn read(&self, session: &dyn Session, job: &str) -> Result<Mirror, OpsError> {
        let mut mirror = Mirror::new(self.tree(job)?);
        mirror.refresh(session).await?;
        Ok(mirror)
    }

    /// Reads the control nodes of a job that must exist.
    async fn load(&self, session: &dyn Session, job: &str) -> Result<Mirror, OpsError> {
        let mirror = self.read(session, job).await?;
        if mirror.view.config.is_none() {
            return Err(self.no_such_job(job).await);
        }
        match mirror.view.is_from_newer_release() {
            true => Err(OpsError::NewerRelease { job: job.to_owned() }),
            false => Ok(mirror),
        }
    }

    async fn no_such_job(&self, job: &str) -> OpsError {
        let names = self.job_names().await.unwrap_or_default();
        let nearest = crate::settings::nearest(job, names.iter().map(String::as_str));
        OpsError::NoSuchJob { job: job.to_owned(), nearest: nearest.map(str::to_owned) }
    }

    /// Decides on a fresh view and commits, until no one else gets in between.
    async fn change<T>(
        &self,
        job: &str,
        needs: Needs,
        decide: impl Fn(&Mirror) -> Result<(Vec<Write>, T), OpsError>,
    ) -> Result<T, OpsError> {
        let link = self.connector.synced().await?;
        for _ in 0..MAX_CONFLICTS {
            let mut mirror = match needs {
                Needs::Nothing => self.read(&link.session, job).await?,
                Needs::Job | Needs::Records => self.load(&link.session, job).await?,
            };
            if needs == Needs::Records {
                load_records(&link.session, &mut mirror).await?;
            }
            let (writes, value) = decide(&mirror)?;
            if writes.is_empty() {
                return Ok(value);
            }
            match commit(&link.session, &writes).await {
                Ok(_) => return Ok(value),
                Err(Error::Conflict { .. }) => {}
                Err(Error::Disconnected | Error::Expired) => return Err(OpsError::OutcomeUnknown),
                Err(error) => return Err(error.into()),
            }
        }
        Err(OpsError::Contended { job: job.to_owned() })
    }
}

/// What a change must see.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    Nothing,
    Job,
    Records,
}

async fn load_records(session: &dyn Session, mirror: &mut Mirror) -> Result<(), Error> {
    let view = &mirror.view;
    let known = view.shard_nodes.iter().map(|item| crate::tree::paths::Slot::Shard(*item));
    let slots = view.plan().map_or_else(|| known.collect(), |plan| all_slots(plan).collect());
    mirror.track(&slots);
    mirror.refresh(session).await
}
