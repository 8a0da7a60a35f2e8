//! A small trial under each isolation level. The levels take turns, so that both meet the same conditions.

use std::time::Duration;

use crate::{
    harness::{Server, fixtures::*},
    timing::{Times, milliseconds, report},
};

const TRIALS: usize = 15;
/// Lets the server finish with one trial's container before the next is timed.
pub const PAUSE: Duration = Duration::from_millis(1000);

/// The time from POST to verdict for a right submission that no earlier one equals.
pub async fn time_trial(server: &Server, task: &str, n: usize) -> f64 {
    let (agent, submission) = (server.agent(), leap_source(&format!("{LEAP_FIX}# {n}\n")));
    milliseconds(async { assert_eq!(agent.submit(task, &submission).await["verdict"]["outcome"], "pass") }).await
}

pub async fn run() {
    let server = Server::builder().flags("--pool-size 2").private_postgres().start().await;
    let mut levels = [("shared", Vec::new()), ("separate", Vec::new())];
    for (level, _) in &levels {
        server.seal(&leap(level).keys(&format!("isolation = '{level}'"))).await;
    }
    for n in 0..TRIALS {
        for (level, times) in &mut levels {
            tokio::time::sleep(PAUSE).await;
            times.push(time_trial(&server, level, n).await);
        }
    }
    let [shared, separate] = levels.map(|(_, times)| Times::of(times).median());
    report("a small trial under shared, median", shared, "ms", None);
    report("a small trial under separate, median", separate, "ms", None);
    report("shared against separate", shared / separate, "times", None);
}
