use std::{env, fs, process::Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time::timeout,
};

use super::waiting::PATIENCE;

/// A `proctor worker` process. Dropping it kills it.
pub struct Worker {
    pub name: String,
    process: Child,
    log: NamedTempFile,
}

impl Worker {
    /// `engine` is a value for `DOCKER_HOST`.
    pub async fn start(database_url: &str, flags: &str, engine: Option<&str>) -> Self {
        let (mut command, log) = (Command::new(env!("CARGO_BIN_EXE_proctor")), NamedTempFile::new().unwrap());
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PROCTOR_")) {
            command.env_remove(name);
        }
        command.args(["worker", "--json"]).args(flags.split_whitespace()).kill_on_drop(true);
        command.env("DATABASE_URL", database_url).env("PROCTOR_POOL_SIZE", "0");
        command.envs(engine.map(|host| ("DOCKER_HOST", host)));
        let mut process = command.stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let first = BufReader::new(process.stdout.take().unwrap()).lines().next_line().await.unwrap();
        let started: Value = serde_json::from_str(&first.unwrap_or_default()).unwrap_or_default();
        let name = started["worker"].as_str().unwrap_or_else(|| panic!("{:?}", fs::read_to_string(log.path())));
        Self { name: name.to_owned(), process, log }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.process.id().unwrap() as i32).unwrap(), signal).unwrap();
    }

    /// Sends a signal, waits for the exit, and says whether it was a success.
    pub async fn end(&mut self, signal: Signal) -> bool {
        self.signal(signal);
        timeout(PATIENCE, self.process.wait()).await.expect("the worker does not stop").unwrap().success()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("The end of {}'s log:\n{}", self.name, lines[lines.len().saturating_sub(10)..].join("\n"));
        }
    }
}
