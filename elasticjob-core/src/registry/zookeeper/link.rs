//! What a session's callers share with its driver: the connection in use, and the watches.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    pin::pin,
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
};

use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use zookeeper_client as zk;

use crate::registry::{Error, Event, Watch};

/// How many watches are asked for at a time, so that other requests get their turn.
const WATCHES_IN_FLIGHT: usize = 512;

/// One connection. Callers send on it directly, with no hop through the driver.
pub(super) struct Connection {
    pub(super) client: zk::Client,
    stirred: Arc<Stirred>,
    /// Tells the driver that a caller was given [`Error::Disconnected`].
    doubted: Notify,
}

impl Connection {
    pub(super) fn new(client: zk::Client) -> Arc<Self> {
        Arc::new(Self { client, stirred: Arc::default(), doubted: Notify::new() })
    }

    /// Returns once the connection can no longer be trusted.
    pub(super) async fn broken(&self) {
        let mut state = self.client.state_watcher();
        if state.state() == zk::SessionState::SyncConnected {
            tokio::select! {
                _ = state.changed() => {}
                () = self.doubted.notified() => {}
            }
        }
    }

    /// Translates the failure of a request about `path`.
    pub(super) fn error(&self, error: zk::Error, path: &str) -> Error {
        use zk::Error::*;
        match error {
            NoAuth => Error::Denied { path: path.to_owned() },
            BadArguments(_)
            | NoChildrenForEphemerals
            | InvalidAcl
            | NotReadOnly
            | QuotaExceeded
            | Throttled
            | MarshallingError
            | Unimplemented => Error::Refused(format!("{path}: {error}")),
            // The outcome is unknown. Reconnecting finds out whether the session still lives.
            _ => {
                self.doubted.notify_one();
                Error::Disconnected
            }
        }
    }
}

pub(super) struct Link {
    state: Mutex<State>,
    events: mpsc::UnboundedSender<Event>,
}

struct State {
    /// The connection, or what callers get without one.
    connection: Result<Arc<Connection>, Error>,
    watches: BTreeMap<Arc<str>, Watched>,
}

struct Watched {
    recursive: bool,
    /// `None` from the end of its connection until the watch is restored.
    watcher: Option<zk::PersistentWatcher>,
}

/// The paths whose watchers may hold events. A task for each watcher would double their memory.
#[derive(Default)]
struct Stirred {
    paths: Mutex<Vec<Arc<str>>>,
    bell: Notify,
}

impl Stirred {
    fn add(&self, path: &Arc<str>) {
        self.paths.lock().push(Arc::clone(path));
        self.bell.notify_one();
    }
}

struct PathWaker(Arc<Stirred>, Arc<str>);

impl Wake for PathWaker {
    fn wake(self: Arc<Self>) {
        self.0.add(&self.1);
    }
}

impl Link {
    pub(super) fn new(connection: Arc<Connection>, events: mpsc::UnboundedSender<Event>) -> Self {
        let state = State { connection: Ok(connection), watches: BTreeMap::new() };
        Self { state: Mutex::new(state), events }
    }

    pub(super) fn connection(&self) -> Result<Arc<Connection>, Error> {
        self.state.lock().connection.clone()
    }

    pub(super) fn disconnected(&self) {
        self.state.lock().connection = Err(Error::Disconnected);
        let _ = self.events.send(Event::Disconnected);
    }

    pub(super) fn reconnected(&self, connection: Arc<Connection>) {
        self.state.lock().connection = Ok(connection);
        let _ = self.events.send(Event::Reconnected);
    }

    pub(super) fn ended(&self) {
        *self.state.lock() = State { connection: Err(Error::Expired), watches: BTreeMap::new() };
        let _ = self.events.send(Event::Expired);
    }

    pub(super) async fn watch(&self, watches: &[Watch]) -> Result<(), Error> {
        let connection = self.connection()?;
        let new: Vec<_> = {
            let state = self.state.lock();
            watches.iter().filter(|watch| !state.watches.contains_key(&*watch.path)).collect()
        };
        for batch in new.chunks(WATCHES_IN_FLIGHT) {
            let watchers = ask(&connection, batch.iter().copied()).await?;
            let mut state = self.state.lock();
            // The driver of a later connection has listed the watches to restore without these.
            if !Arc::ptr_eq(&state.connection.clone()?, &connection) {
                connection.doubted.notify_one();
                return Err(Error::Disconnected);
            }
            for (watch, watcher) in batch.iter().zip(watchers) {
                let path = Arc::from(watch.path.as_str());
                connection.stirred.add(&path);
                let watched = Watched { recursive: watch.recursive, watcher: Some(watcher) };
                state.watches.entry(path).or_insert(watched);
            }
        }
        Ok(())
    }

    pub(super) fn unwatch(&self, paths: &[String]) {
        let mut state = self.state.lock();
        for path in paths {
            state.watches.remove(path.as_str());
        }
    }

    /// Adds every watch to a connection that callers do not have yet.
    pub(super) async fn restore_watches(&self, connection: &Connection) -> Result<(), Error> {
        let watches: Vec<_> = (self.state.lock().watches.iter())
            .map(|(path, watched)| Watch { path: path.to_string(), recursive: watched.recursive })
            .collect();
        for batch in watches.chunks(WATCHES_IN_FLIGHT) {
            let watchers = ask(connection, batch.iter()).await?;
            let mut state = self.state.lock();
            for (watch, watcher) in batch.iter().zip(watchers) {
                if let Some((path, _)) = state.watches.get_key_value(&*watch.path) {
                    let path = Arc::clone(path);
                    connection.stirred.add(&path);
                    state.watches.entry(path).and_modify(|watched| watched.watcher = Some(watcher));
                }
            }
        }
        Ok(())
    }

    /// Passes on the events of a connection's watches, and never returns. It must run on that
    /// connection's runtime, since a watcher panics if it is polled after the client's task is gone.
    pub(super) async fn forward_events(&self, connection: &Connection) -> Infallible {
        let stirred = &connection.stirred;
        loop {
            stirred.bell.notified().await;
            let paths = std::mem::take(&mut *stirred.paths.lock());
            let mut state = self.state.lock();
            for path in paths {
                let Some(watched) = state.watches.get_mut(&path) else { continue };
                let waker = Waker::from(Arc::new(PathWaker(Arc::clone(stirred), path)));
                while let Some(event) = watched.next_event(&waker) {
                    let _ = self.events.send(event);
                }
            }
        }
    }
}

impl Watched {
    fn next_event(&mut self, waker: &Waker) -> Option<Event> {
        let polled = pin!(self.watcher.as_mut()?.changed()).poll(&mut Context::from_waker(waker));
        let Poll::Ready(zk::WatchedEvent { event_type, path, .. }) = polled else { return None };
        match event_type {
            zk::EventType::Session => {
                self.watcher = None;
                None
            }
            zk::EventType::NodeChildrenChanged => Some(Event::ChildrenChanged(path)),
            _ => Some(Event::Changed(path)),
        }
    }
}

/// Sends all the requests before it awaits the first reply.
async fn ask<'a>(
    connection: &Connection,
    watches: impl Iterator<Item = &'a Watch>,
) -> Result<Vec<zk::PersistentWatcher>, Error> {
    let mut replies = Vec::new();
    for watch in watches {
        let mode = match watch.recursive {
            true => zk::AddWatchMode::PersistentRecursive,
            false => zk::AddWatchMode::Persistent,
        };
        replies.push((watch, connection.client.watch(&watch.path, mode)));
    }
    let mut watchers = Vec::with_capacity(replies.len());
    for (watch, reply) in replies {
        watchers.push(reply.await.map_err(|error| connection.error(error, &watch.path))?);
    }
    Ok(watchers)
}
