//! Child processes that cannot outlive their test.

use std::{
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
};

use rustix::process::Pid;
pub use rustix::process::Signal;
use tempfile::NamedTempFile;

use crate::{wait_for, wait_until};

const LOG_LINES_ON_FAILURE: usize = 60;

/// The path of one of the workspace's binaries or examples, which `tests/run` builds.
pub fn binary(name: &str) -> PathBuf {
    let this = std::env::current_exe().unwrap();
    let folders = this.ancestors().skip(1).take(2);
    let mut places = folders.flat_map(|dir| [dir.join(name), dir.join("examples").join(name)]);
    places
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("{name} is not built: run tests/run"))
}

/// A running process whose output is captured. It is killed on drop, and if the test is killed.
/// When a test fails, the end of the output is printed.
pub struct Process {
    name: String,
    child: Child,
    /// Kills the child when the pipe from this process closes, however this process ends.
    watchdog: Child,
    log: NamedTempFile,
}

impl Process {
    /// Starts `command`, with standard output and error going to one log.
    pub fn spawn(name: &str, command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || log.as_file().try_clone().unwrap();
        command.env("NO_COLOR", "1").stdin(Stdio::null()).stdout(output()).stderr(output());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        let watchdog = Command::new("sh")
            .args(["-c", r#"trap '' INT TERM HUP; read -r _; kill -9 "$0""#])
            .arg(child.id().to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self { name: name.to_owned(), child, watchdog, log }
    }

    /// The process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal, such as [`Signal::STOP`], unless the process has ended.
    pub fn signal(&mut self, signal: Signal) {
        if self.exit_status().is_none() {
            rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    /// Sends SIGKILL, and waits for the end.
    pub fn kill(&mut self) {
        self.dismiss_watchdog();
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait()
    }

    /// Waits for the process to end by itself.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_for(&format!("{} to exit", self.name), || self.exit_status())
    }

    /// How the process ended, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().unwrap()?;
        // The id may now go to another process.
        self.dismiss_watchdog();
        Some(status)
    }

    /// Everything printed so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// Waits until the log contains `text`.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(&format!("{} to print {text:?}", self.name), || self.log().contains(text));
    }

    fn dismiss_watchdog(&mut self) {
        let _ = self.watchdog.kill();
        let _ = self.watchdog.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let end = last_lines(&self.log(), LOG_LINES_ON_FAILURE);
            eprintln!("--- the log of {} (pid {}) ends:\n{end}", self.name, self.pid());
        }
    }
}

pub(crate) fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}
