use std::time::{Duration, Instant};

/// Long enough for a busy machine. It only ends a test that would otherwise hang.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until the condition holds.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(30)).await;
    }
}
