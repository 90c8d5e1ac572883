//! The bounded queue between runs and the writer. Nothing here waits for the database.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use elasticjob_core::{
    clock::Clock, event::Event, fire::Status, job::RunInfo, settings::History as Keep,
};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tracing::warn;
use uuid::Uuid;

use super::{
    Settings,
    record::{End, Record},
};

pub(super) const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub(crate) struct Buffer {
    pub(super) settings: Arc<Settings>,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) arrivals: Notify,
    state: Mutex<State>,
}

/// How the writing goes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    pub pending: usize,
    /// Attempts and skips whose final row reached the database.
    pub written: u64,
    /// Those whose final row never will.
    pub dropped: u64,
    /// Whether the database's latest answer was a good one.
    pub is_up: bool,
}

#[derive(Default)]
struct State {
    /// Oldest first. An end replaces its start, so a short run is written once.
    pending: BTreeMap<Uuid, Record>,
    /// By the address of their `RunInfo`, which the weak pointer keeps from being used again.
    running: HashMap<usize, Running>,
    progress: Progress,
    drops_logged: u64,
    logged_at: Option<Instant>,
}

struct Running {
    run: Weak<RunInfo>,
    record: Record,
    is_queued: bool,
}

impl Buffer {
    pub(super) fn new(settings: Arc<Settings>, clock: Arc<dyn Clock>) -> Self {
        Self { settings, clock, arrivals: Notify::new(), state: Mutex::default() }
    }

    pub fn progress(&self) -> Progress {
        let state = self.state.lock();
        Progress { pending: state.pending.len(), ..state.progress }
    }

    pub(super) fn observe(&self, event: &Event) {
        match event {
            Event::RunStarted { run, at } => self.start(run, *at),
            Event::RunEnded { run, at, status, message, .. } => {
                let end = Some(End::new(*status, *at, message.as_deref()));
                let running = self.state.lock().running.remove(&Arc::as_ptr(run).addr());
                match running {
                    Some(Running { record, is_queued, .. }) => {
                        self.end(Record { end, ..record }, is_queued)
                    }
                    None => self.end(Record { end, ..Record::started(run, *at) }, false),
                }
            }
            Event::RunClosed { job, instance, outcome } => {
                self.end(Record::closed(job, instance, outcome), false);
            }
            Event::Skipped { job, instance, item, skip } => {
                self.end(Record::skipped(job, instance, *item, *skip, self.clock.now()), false);
            }
            _ => {}
        }
    }

    fn keeps(&self, record: &Record) -> bool {
        match self.settings.keeps(&record.job) {
            Keep::All => true,
            Keep::Failures => record.tells_of_trouble(),
            Keep::None => false,
        }
    }

    fn start(&self, run: &Arc<RunInfo>, at: DateTime<Utc>) {
        let record = Record::started(run, at);
        let is_kept = self.keeps(&record);
        let mut state = self.state.lock();
        let is_queued = is_kept && state.pending.len() < self.settings.buffer_size;
        if is_queued {
            state.pending.insert(record.id, record.clone());
            self.arrivals.notify_one();
        }
        let running = Running { run: Arc::downgrade(run), record, is_queued };
        state.running.insert(Arc::as_ptr(run).addr(), running);
    }

    /// An end whose start was queued always finds room, or its row would later read as a crash.
    fn end(&self, record: Record, start_was_queued: bool) {
        if !self.keeps(&record) {
            return;
        }
        let mut state = self.state.lock();
        if start_was_queued || state.pending.len() < self.settings.buffer_size {
            state.pending.insert(record.id, record);
            return self.arrivals.notify_one();
        }
        state.progress.dropped += 1;
        let is_due = state.logged_at.is_none_or(|at| at.elapsed() >= LOG_INTERVAL);
        drop(state);
        if is_due {
            self.log_drops("its buffer is full, since the database is too slow or down");
        }
    }

    /// Queues the running attempts again, which shows that they are alive.
    pub(super) fn vouch_for_running(&self) {
        let State { pending, running, .. } = &mut *self.state.lock();
        running.retain(|_, running| running.run.strong_count() > 0);
        for running in running.values_mut() {
            running.is_queued |=
                pending.len() < self.settings.buffer_size && self.keeps(&running.record);
            if running.is_queued {
                pending.insert(running.record.id, running.record.clone());
            }
        }
    }

    /// The oldest records. They stay queued until they are [settled](Self::settle).
    pub(super) fn peek(&self, most: usize) -> Vec<Record> {
        self.state.lock().pending.values().take(most).cloned().collect()
    }

    pub(super) fn settle(&self, records: &[Record], were_written: bool) {
        let State { pending, progress, .. } = &mut *self.state.lock();
        for record in records {
            // The attempt may have ended while its start was being written.
            if pending.get(&record.id).is_some_and(|now| now.end.is_some() == record.end.is_some())
            {
                pending.remove(&record.id);
            }
            let count = if were_written { &mut progress.written } else { &mut progress.dropped };
            *count += u64::from(record.end.is_some());
        }
    }

    pub(super) fn note_whether_up(&self, is_up: bool) {
        self.state.lock().progress.is_up = is_up;
    }

    /// Ends the attempts whose handlers the shutdown left behind.
    pub(super) fn end_running(&self) {
        let running = std::mem::take(&mut self.state.lock().running);
        let message = Some("the instance shut down before the handler returned");
        for Running { record, is_queued, .. } in running.into_values() {
            let end = Some(End::new(Status::Interrupted, self.clock.now(), message));
            self.end(Record { end, ..record }, is_queued);
        }
    }

    pub(super) fn drop_pending(&self) {
        let mut state = self.state.lock();
        state.progress.dropped += std::mem::take(&mut state.pending).len() as u64;
    }

    /// Logs the drops since the last such line, if there are any.
    pub(super) fn log_drops(&self, why: &str) {
        let mut state = self.state.lock();
        let total = state.progress.dropped;
        let new = total - std::mem::replace(&mut state.drops_logged, total);
        if new > 0 {
            state.logged_at = Some(Instant::now());
            drop(state);
            warn!(total, "the history dropped {new} rows: {why}");
        }
    }
}
