//! Time limits for the database, whose connection can go silent without ever closing.

use std::time::Duration;

use tokio::time::sleep;

use crate::store::{self, is_outage, within};

/// For a query on a few small rows.
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(10);
/// For a submission or a task's files.
pub const TRANSFER_TIMEOUT: Duration = Duration::from_secs(600);
const WRITE: Duration = Duration::from_secs(60);

/// Waits out a database outage, so that finished work is not thrown away.
pub(crate) async fn retrying<T, F: Future<Output = store::Result<T>>>(write: impl Fn() -> F) -> store::Result<T> {
    loop {
        match within(WRITE, write()).await {
            Err(error) if is_outage(&error) => {
                tracing::warn!(%error, "waiting for the database");
                sleep(Duration::from_secs(1)).await;
            }
            result => return result,
        }
    }
}
