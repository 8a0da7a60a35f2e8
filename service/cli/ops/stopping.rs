//! The signals that stop a long-running command.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::cli::terminal::Exit;

/// SIGTERM and SIGINT, which no longer end the process once this exists.
pub struct StopSignals(Signal, Signal);

impl StopSignals {
    pub fn catch() -> std::io::Result<Self> {
        Ok(Self(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?))
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }

    /// For work that blocks its thread: a signal runs `clean_up` apart from it, and then ends the process.
    pub fn exit_after(mut self, clean_up: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(async move {
            self.next().await;
            clean_up.await;
            std::process::exit(Exit::Error as i32);
        });
    }
}
