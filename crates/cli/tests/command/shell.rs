//! A scratch folder in which to run the command.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("with space").tempdir().unwrap())
    }

    pub fn with(self, name: &str, text: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpsched"));
        command.args(words.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Runs the command, which has to exit with `status`, and returns its stdout and stderr.
    pub fn exits(&self, status: i32, words: &str) -> (String, String) {
        let Output { status: seen, stdout, stderr } = self.command(words).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(seen.code(), Some(status), "warpsched {words}\n{stdout}{stderr}");
        (stdout, stderr)
    }

    pub fn ok(&self, words: &str) -> String {
        self.exits(0, words).0
    }

    pub fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{words} --json"))).unwrap()
    }

    /// The message of a command that is refused as bad input.
    pub fn refusal(&self, words: &str) -> String {
        let (stdout, stderr) = self.exits(2, words);
        assert_eq!(stdout, "");
        stderr.trim().trim_start_matches("error: ").to_owned()
    }

    /// The records of one kind in an event log.
    pub fn events(&self, log: &str, kind: &str) -> Vec<Value> {
        let text = self.read(log);
        let records = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.filter(|record| record["event"] == kind).collect()
    }
}
