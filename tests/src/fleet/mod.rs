//! Worker processes that share a configuration file and a journal, and the audit of that journal.

mod audit;
mod history;
mod journal;
mod operator;
mod script;
mod worker;

use std::{
    cell::{Cell, Ref, RefCell},
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub use audit::{Breach, Violation, audit};
use chrono::{DateTime, Utc};
pub use history::{Attempt, History};
pub use journal::{Checkpoint, EVERYONE, Ending, Entry, Fact, Fault, Journal, RunId};
pub use operator::Operator;
pub use script::follow_script;
use serde_json::{Value, json};
use tempfile::TempDir;
pub use worker::{Launch, Worker};

use crate::{PATIENCE, process::last_lines, wait_for, wait_until};

/// The session timeout of workers, unless a variable sets another.
pub const SESSION_TIMEOUT: Duration = Duration::from_secs(4);

const LINES_ON_FAILURE: usize = 80;

/// The deployment of one test: an `application.yml` with a namespace of its own, and a journal.
pub struct Fleet {
    home: TempDir,
    configuration: Value,
    launched: Cell<u32>,
    reader: RefCell<Reader>,
}

struct Reader {
    file: BufReader<File>,
    /// A line that is still being written.
    partial: String,
    history: History,
}

impl Fleet {
    /// A deployment without jobs, on the ZooKeeper at these addresses.
    pub fn new(servers: &str) -> Self {
        let home = TempDir::new().unwrap();
        let configuration = json!({ "elasticjob": {
            "regCenter": {
                "serverLists": servers,
                "namespace": format!("fleet-{:016x}", fastrand::u64(..)),
                "sessionTimeoutMilliseconds": SESSION_TIMEOUT.as_millis(),
            },
            "defaults": { "timeZone": "UTC" },
        }});
        let file = BufReader::new(File::create_new(journal_in(home.path())).unwrap());
        let reader = Reader { file, partial: String::new(), history: History::default() };
        Self { home, configuration, launched: Cell::new(0), reader: RefCell::new(reader) }
    }

    /// Declares a job that [follows its parameter](follow_script), or adds to its settings.
    #[must_use]
    pub fn job(mut self, name: &str, settings: &[(&str, &str)]) -> Self {
        let job = &mut self.configuration["elasticjob"]["jobs"][name];
        job["elasticJobClass"] = "Scripted".into();
        settings.iter().for_each(|(key, value)| job[key] = (*value).into());
        // JSON is YAML.
        fs::write(self.home.path().join("application.yml"), self.configuration.to_string())
            .unwrap();
        self
    }

    /// The addresses of ZooKeeper.
    pub fn servers(&self) -> &str {
        self.reg_center("serverLists")
    }

    /// The namespace, without a slash.
    pub fn namespace(&self) -> &str {
        self.reg_center("namespace")
    }

    fn reg_center(&self, key: &str) -> &str {
        self.configuration["elasticjob"]["regCenter"][key].as_str().unwrap()
    }

    /// The absolute path of a node, from its path in the namespace.
    pub fn path(&self, relative: &str) -> String {
        format!("/{}/{relative}", self.namespace())
    }

    /// Prepares a worker. They are named `w1`, `w2` and so on.
    pub fn worker(&self) -> Launch<'_> {
        self.launched.set(self.launched.get() + 1);
        Launch::new(self, format!("w{}", self.launched.get()))
    }

    /// Where the journal is.
    pub fn journal_path(&self) -> PathBuf {
        journal_in(self.home.path())
    }

    /// Writes to the journal under a name.
    pub fn journal(&self, worker: &str) -> Journal {
        Journal::open(&self.journal_path(), worker)
    }

    /// Lets `gated` runs end, now and from now on.
    pub fn open_gate(&self) {
        fs::write(self.journal(EVERYONE).gate(), "").unwrap();
    }

    /// Holds `gated` runs again.
    pub fn close_gate(&self) {
        fs::remove_file(self.journal(EVERYONE).gate()).unwrap();
    }

    /// What has happened so far. Drop it before asking again.
    pub fn history(&self) -> Ref<'_, History> {
        {
            let Reader { file, partial, history } = &mut *self.reader.borrow_mut();
            while file.read_line(partial).unwrap() > 0 && partial.ends_with('\n') {
                history.push(serde_json::from_str(partial).unwrap());
                partial.clear();
            }
        }
        Ref::map(self.reader.borrow(), |reader| &reader.history)
    }

    /// Waits until `probe` finds something in the history.
    #[track_caller]
    pub fn wait_for<T>(&self, what: &str, mut probe: impl FnMut(&History) -> Option<T>) -> T {
        wait_for(what, || probe(&self.history()))
    }

    /// Waits until the history meets a condition.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut condition: impl FnMut(&History) -> bool) {
        wait_until(what, || condition(&self.history()));
    }

    /// Waits for the first attempt that matches.
    #[track_caller]
    pub fn attempt(&self, what: &str, matches: impl Fn(&Attempt) -> bool) -> Attempt {
        self.wait_for(what, |history| history.attempts.iter().find(|it| matches(it)).cloned())
    }

    /// Waits until these workers own all of a job's shards between them, evenly.
    #[track_caller]
    pub fn wait_until_shared<'w>(
        &self,
        job: &str,
        total: u32,
        workers: impl IntoIterator<Item = &'w Worker>,
    ) {
        let names: Vec<_> = workers.into_iter().map(|worker| &worker.name).collect();
        self.wait_until(&format!("{names:?} to share the shards of {job}"), |history| {
            let shares: Vec<_> = names.iter().map(|name| history.shards(name, job)).collect();
            let mut items = shares.concat();
            items.sort_unstable();
            let is_even = shares.iter().all(|share| share.len() >= total as usize / names.len());
            is_even && items.into_iter().eq(0..total)
        });
    }

    /// Audits the journal once the runs that are due by `until` have finished, or have ceased to.
    pub fn audit(&self, until: DateTime<Utc>) -> Vec<Violation> {
        let (mut fewest, mut progressed) = (usize::MAX, Instant::now());
        loop {
            let violations = audit(&self.history(), until);
            let missing = violations.iter().filter(|it| it.breach == Breach::Lost).count();
            if missing < fewest {
                (fewest, progressed) = (missing, Instant::now());
            }
            if missing == 0 || progressed.elapsed() > PATIENCE {
                return violations;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let journal = fs::read_to_string(self.journal_path()).unwrap_or_default();
            eprintln!("--- the journal ends:\n{}", last_lines(&journal, LINES_ON_FAILURE));
        }
    }
}

fn journal_in(home: &Path) -> PathBuf {
    home.join("journal.jsonl")
}
