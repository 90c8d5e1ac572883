//! How the rest of the instance reaches a job's loop.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, futures::Notified, oneshot},
    time::Instant,
};

use crate::{decide::me::Attempt, tree::paths::Slot};

#[derive(Debug)]
pub(super) enum Mail {
    /// A watched node, by its path.
    Changed(String),
    Ended(Slot, Attempt),
    Checkpoint {
        slot: Slot,
        fencing_token: u64,
        json: String,
        stored: oneshot::Sender<()>,
    },
}

/// The stages of a shutdown.
#[derive(Clone, Copy, Debug)]
pub(super) struct Deadline {
    /// Runs are cancelled, with time left to save a checkpoint.
    pub(super) cancel: Instant,
    /// Async handlers are dropped.
    pub(super) drop: Instant,
    /// The session is closed.
    pub(super) leave: Instant,
}

impl Deadline {
    pub(super) fn after(timeout: Duration) -> Self {
        let (now, second) = (Instant::now(), Duration::from_secs(1));
        let end = now + timeout.min(crate::settings::MAX_DURATION);
        let drop = end - (timeout / 5).min(second);
        Self { cancel: end - (timeout / 2).min(5 * second), drop, leave: end.max(drop + second) }
    }

    pub(super) fn or_earlier(self, other: Option<Self>) -> Self {
        other.filter(|other| other.drop < self.drop).unwrap_or(self)
    }
}

#[derive(Debug, Default)]
pub(super) struct Inbox {
    mail: Mutex<Vec<Mail>>,
    bell: Notify,
    deadline: Mutex<Option<Deadline>>,
    /// For attempts, since the loop may be waiting for the registry.
    pub(super) deadline_moved: Notify,
}

impl Inbox {
    pub(super) fn post(&self, mail: Mail) {
        self.mail.lock().push(mail);
        self.wake();
    }

    pub(super) fn wake(&self) {
        self.bell.notify_one();
    }

    pub(super) fn stop(&self, deadline: Deadline) {
        let mut current = self.deadline.lock();
        *current = Some(deadline.or_earlier(*current));
        drop(current);
        self.deadline_moved.notify_waiters();
        self.wake();
    }

    pub(super) fn deadline(&self) -> Option<Deadline> {
        *self.deadline.lock()
    }

    pub(super) fn take(&self) -> Vec<Mail> {
        std::mem::take(&mut self.mail.lock())
    }

    pub(super) fn rung(&self) -> Notified<'_> {
        self.bell.notified()
    }

    pub(super) async fn wait(&self, until: Option<Instant>) {
        match until {
            Some(until) => _ = tokio::time::timeout_at(until, self.rung()).await,
            None => self.rung().await,
        }
    }
}
