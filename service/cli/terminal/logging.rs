//! The log of a long-running command.

use std::io::Write;

use tracing_subscriber::EnvFilter;

use super::output::Escaping;

/// Logs to stderr, as text or as one JSON object a line.
pub fn start(json: bool) {
    let filter = EnvFilter::try_from_env("PROCTOR_LOG").unwrap_or_else(|_| EnvFilter::new("warn,proctor=info"));
    // Names and errors that users wrote reach the log, which is often read on a terminal.
    let stderr = move || Escaping::new(std::io::stderr(), json);
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).with_ansi(false);
    // A failed write would be reported with `eprintln!`, which panics when stderr is a closed pipe.
    let logs = logs.log_internal_errors(false);
    if json { logs.json().init() } else { logs.with_target(false).init() }
}

/// Prints the one line that says the command has started. Nobody need be reading it.
pub fn announce(json: bool, value: serde_json::Value, text: String) {
    writeln!(std::io::stdout(), "{}", if json { value.to_string() } else { text }).ok();
}
