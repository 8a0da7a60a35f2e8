//! Time limits for the database, whose connection can go silent without ever closing.

use std::{io, time::Duration};

use tokio::time::{sleep, timeout};

use crate::store::is_outage;

/// For a query on a few small rows.
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(10);
/// For a submission or a task's files.
pub const TRANSFER_TIMEOUT: Duration = Duration::from_secs(600);
const WRITE: Duration = Duration::from_secs(60);

/// Turns silence into an outage.
pub async fn within<T, E: From<sqlx::Error>>(
    limit: Duration,
    query: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let silent = |_| sqlx::Error::Io(io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time"));
    timeout(limit, query).await.map_err(silent)?
}

/// Waits out a database outage, so that finished work is not thrown away.
pub async fn retrying<T, F: Future<Output = sqlx::Result<T>>>(write: impl Fn() -> F) -> sqlx::Result<T> {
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
