//! Running the `elasticjob` binary, and reading what it prints.

use std::process::{Command, Stdio};

use elasticjob_tests::{Process, wait_for};
use serde_json::Value;

use crate::http::Site;

pub fn elasticjob(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_elasticjob"));
    command.env_clear().args(arguments).stdin(Stdio::null());
    command
}

/// Starts `elasticjob console` or `elasticjob demo` on a free port.
pub fn serve(command: &mut Command) -> (Process, Site) {
    let process = Process::spawn("the console", command.args(["--port", "0"]));
    let address = wait_for("the console's address", || {
        Some(process.log().split_once("is at ")?.1.split_once("/\n")?.0.to_owned())
    });
    (process, Site::new(address))
}

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.succeeds()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, code: i32, reason: &str) -> String {
        assert!(self.code == code && self.err.contains(reason), "not {code}, {reason}: {self:?}");
        self.out
    }
}

/// Requires that some line holds all these words, in order.
#[track_caller]
pub fn assert_row(text: &str, words: &[&str]) {
    let holds = |line: &str| {
        words.iter().try_fold(line, |rest, word| Some(rest.split_once(word)?.1)).is_some()
    };
    assert!(text.lines().any(holds), "no line with {words:?} in:\n{text}");
}
