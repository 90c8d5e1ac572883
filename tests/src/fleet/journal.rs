//! One file of JSON lines, to which workers append what they do and a test what it does to them.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use elasticjob_core::{
    event::{Event, Observer},
    fire::{FireId, Outcome, Skip},
};
use serde::{Deserialize, Serialize};

/// The name under which a fault of ZooKeeper itself is noted.
pub const EVERYONE: &str = "*";

/// One line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The host's time, whatever the worker's clock says.
    pub at: DateTime<Utc>,
    /// The worker that it is about.
    pub worker: String,
    /// What happened.
    pub fact: Fact,
}

/// Names one attempt at one shard of one fire.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are the context's")]
pub struct RunId {
    pub job: String,
    pub fire: FireId,
    pub item: u32,
    pub attempt: u32,
}

/// What a line says.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the variants explain their fields")]
pub enum Fact {
    /// A handler was entered, and begins after the step of its checkpoint.
    Start { run: RunId, total: u32, token: u64, source: String, parameter: String, from: u32 },
    /// A handler had the answer to a checkpoint.
    Checkpoint { run: RunId, checkpoint: Checkpoint },
    /// A handler was left, after this many steps of all attempts.
    End { run: RunId, how: Ending, position: u32 },
    /// The runtime skipped fires.
    Skipped { job: String, item: u32, skip: Skip },
    /// The runtime closed a run without a handler.
    Closed { job: String, outcome: Outcome },
    /// A job started on the worker, or its configuration changed.
    Configured { job: String, cron: Option<String>, total: u32, paused: bool },
    /// The worker's shards changed.
    Assigned { job: String, items: Vec<u32> },
    /// The worker began or ceased to lead.
    Leading { job: String, leading: bool },
    /// The worker gained or lost its connection.
    Connected(bool),
    /// The runtime reported something to the operator.
    Problem { job: String, message: String },
    /// The test is about to do this to the worker.
    Fault(Fault),
    /// The test has undone it.
    Mended(Fault),
    /// The test's trigger was accepted.
    Triggered { job: String, fire: FireId },
}

/// One call of `save_checkpoint`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    /// When the call began.
    pub asked: DateTime<Utc>,
    /// The number of steps done.
    pub position: u32,
    /// Whether it was saved, or refused.
    pub saved: bool,
}

/// How a handler was left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// It did all its steps.
    Done,
    /// It saw a cancellation, or had a checkpoint refused.
    Cancelled,
    /// The runtime dropped it.
    Dropped,
}

/// The faults that can keep a worker from stopping a run, or from recording its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// SIGKILL.
    Killed,
    /// SIGSTOP.
    Frozen,
    /// ZooKeeper is out of reach.
    CutOff,
}

/// Appends in one worker's name. Each line is one write, so processes can share the file.
#[derive(Clone, Debug)]
pub struct Journal {
    file: Arc<File>,
    path: PathBuf,
    worker: String,
}

impl Journal {
    /// Opens the file, creating it if needed.
    pub fn open(path: &Path, worker: &str) -> Self {
        let file = File::options().create(true).append(true).open(path);
        let file = file.unwrap_or_else(|error| panic!("cannot open {}: {error}", path.display()));
        Self { file: Arc::new(file), path: path.to_owned(), worker: worker.to_owned() }
    }

    /// Appends a line, and returns its time.
    pub fn write(&self, fact: Fact) -> DateTime<Utc> {
        let entry = Entry { at: Utc::now(), worker: self.worker.clone(), fact };
        let mut line = serde_json::to_vec(&entry).unwrap();
        line.push(b'\n');
        (&*self.file).write_all(&line).unwrap();
        entry.at
    }

    /// The file whose existence ends the runs that have `gated` in their script.
    pub(super) fn gate(&self) -> PathBuf {
        self.path.with_extension("gate")
    }
}

impl Observer for Journal {
    fn observe(&self, event: &Event) {
        self.write(match event.clone() {
            Event::Skipped { job, item, skip, .. } => {
                Fact::Skipped { job: job.name.clone(), item, skip }
            }
            Event::RunClosed { job, outcome, .. } => {
                Fact::Closed { job: job.name.clone(), outcome }
            }
            Event::Configured { job } => Fact::Configured {
                job: job.name.clone(),
                cron: job.cron.clone(),
                total: job.sharding_total_count,
                paused: job.disabled,
            },
            Event::Assigned { job, items } => Fact::Assigned { job: job.name.clone(), items },
            Event::Leadership { job, leading } => Fact::Leading { job: job.name.clone(), leading },
            Event::Problem { job, message } => Fact::Problem { job: job.name.clone(), message },
            Event::Connection { connected } => Fact::Connected(connected),
            _ => return,
        });
    }
}
