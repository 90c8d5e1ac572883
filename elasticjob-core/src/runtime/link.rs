//! Keeps a registry session for a set of jobs, and a new one after each expiry.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, sleep},
};
use tracing::{info, warn};

use super::{
    StartError, batch::Batched, inbox::Mail, instance::Instance, lease::Lease, time::RegistryTime,
};
use crate::{
    registry::{ConnectError, Error, Event, Events, Session},
    tree::{commit::ensure, paths::job_of},
};

/// A session's end is one transaction that lists its ephemeral nodes. Past 1 MB it can bring the
/// ensemble down, so their paths are budgeted.
const JOB_BYTES: usize = 512 * 1024;
const RUNNING_BYTES: usize = 128 * 1024;
/// Enough to keep the server busy. More would only fill memory with waiting requests.
const ROUNDS_AT_ONCE: usize = 256;
const BETWEEN_ATTEMPTS: Duration = Duration::from_secs(1);

/// A session between two losses of its connection.
pub(super) struct Connection {
    pub(super) session: Batched,
    pub(super) lease: Arc<Lease>,
    pub(super) time: Arc<RegistryTime>,
    /// Differs from an earlier session's if the registry has lost its data.
    pub(super) namespace_created: (i64, i64),
    room_for_running: Arc<Semaphore>,
}

impl Connection {
    pub(super) fn reserve_for_running(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        reserve(&self.room_for_running, bytes)
    }
}

pub(super) struct Link {
    /// A new `Arc` after each reconnect, which tells jobs to read everything again.
    connection: Mutex<Option<Arc<Connection>>>,
    session: Mutex<Option<Arc<dyn Session>>>,
    /// Job loops take turns when thousands have work at once.
    pub(super) rounds: Semaphore,
    room_for_jobs: Arc<Semaphore>,
    room_for_running: Arc<Semaphore>,
}

impl Default for Link {
    fn default() -> Self {
        Self {
            connection: Mutex::default(),
            session: Mutex::default(),
            rounds: Semaphore::new(ROUNDS_AT_ONCE),
            room_for_jobs: Arc::new(Semaphore::new(JOB_BYTES)),
            room_for_running: Arc::new(Semaphore::new(RUNNING_BYTES)),
        }
    }
}

fn reserve(room: &Arc<Semaphore>, bytes: usize) -> Option<OwnedSemaphorePermit> {
    Arc::clone(room).try_acquire_many_owned(bytes.try_into().ok()?).ok()
}

impl Link {
    pub(super) fn connection(&self) -> Option<Arc<Connection>> {
        self.connection.lock().clone()
    }

    pub(super) fn reserve_for_job(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        reserve(&self.room_for_jobs, bytes)
    }

    pub(super) async fn close(&self) {
        self.connection.lock().take();
        let session = self.session.lock().take();
        if let Some(session) = session {
            session.close().await;
        }
    }

    pub(super) async fn maintain(&self, instance: &Instance) {
        let mut last_failure = None;
        // It outlives a session, since results are dated by it before the next one has written.
        let time = Arc::new(RegistryTime::new(Arc::clone(&instance.clock)));
        loop {
            let sent = Instant::now();
            let failure = match instance.registry.connect().await {
                Ok((session, events)) => {
                    match self.serve(instance, session, events, sent, &time).await {
                        Ok(()) => {
                            warn!("the registry session has expired; joining again with a new one");
                            last_failure = None;
                            continue;
                        }
                        Err(error) => StartError::from(error),
                    }
                }
                Err(error) => error.into(),
            };
            self.close().await;
            let may_pass = matches!(failure, StartError::Connect(ConnectError::Unreachable { .. }));
            let message = Some(failure.to_string());
            if instance.is_starting() && !(may_pass && instance.connect_in_background) {
                instance.report_start(Err(failure));
            } else if message != last_failure {
                warn!("{failure}. Trying again until it works");
            }
            last_failure = message;
            sleep(BETWEEN_ATTEMPTS).await;
        }
    }

    /// Serves a session until it expires.
    async fn serve(
        &self,
        instance: &Instance,
        session: Arc<dyn Session>,
        mut events: Events,
        connect_sent: Instant,
        time: &Arc<RegistryTime>,
    ) -> Result<(), Error> {
        *self.session.lock() = Some(Arc::clone(&session));
        let lease = Arc::new(Lease::new(session.timeout(), connect_sent));
        let publish = |connection: Option<Connection>| {
            *self.connection.lock() = connection.map(Arc::new);
            instance.connection_changed();
        };
        let connect = async || {
            let namespace = match ensure(&*session, &instance.namespace).await {
                // An event follows.
                Err(Error::Disconnected | Error::Expired) => return Ok(()),
                result => result?,
            };
            let (lease, time) = (Arc::clone(&lease), Arc::clone(time));
            let (renewed, learned) = (Arc::clone(&lease), Arc::clone(&time));
            let (session, sender) = Batched::new(
                Arc::clone(&session),
                Box::new(move |sent, registry_time| {
                    renewed.answered(sent);
                    registry_time.inspect(|registry_time| learned.written(sent, *registry_time));
                }),
            );
            instance.coordinator.spawn(sender);
            info!(instance = %instance.id, session_timeout = ?session.timeout(), "connected to the registry");
            let namespace_created = (namespace.czxid, namespace.ctime);
            let room_for_running = Arc::clone(&self.room_for_running);
            publish(Some(Connection { session, lease, time, namespace_created, room_for_running }));
            Ok(())
        };
        let follow_events = async {
            connect().await?;
            while let Some(event) = events.recv().await {
                match event {
                    Event::Changed(path) => match job_of(&instance.namespace, &path) {
                        Some(job) => instance.post(job, Mail::Changed(path.clone())),
                        None => instance.discovery.post(Mail::Changed(path)),
                    },
                    Event::ChildrenChanged(_) => {}
                    Event::Disconnected => {
                        warn!("lost the connection to the registry; reconnecting");
                        publish(None);
                    }
                    Event::Reconnected => {
                        lease.wake();
                        connect().await?;
                    }
                    Event::Expired => break,
                }
            }
            Ok(())
        };
        let result = tokio::select! {
            biased;
            result = follow_events => result,
            () = lease.keep_renewing(&*session, &instance.namespace) => Ok(()),
        };
        lease.expired.cancel();
        publish(None);
        result
    }
}
