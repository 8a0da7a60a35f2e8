use std::time::{Duration, Instant};

/// Long enough for a busy machine. It only ends a test that would otherwise hang.
pub const PATIENCE: Duration = Duration::from_secs(120);
const MAX_PAUSE: Duration = Duration::from_millis(300);

/// Polls until the condition holds, ever less often, since a look may cost as much CPU as the work that it waits for.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    let mut pause = Duration::from_millis(20);
    while !holds().await {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(pause).await;
        pause = (pause * 3 / 2).min(MAX_PAUSE);
    }
}
