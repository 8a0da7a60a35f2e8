//! Telling a database that has frozen from a query that is slow, which no time limit on a query can.

use std::time::Duration;

use sqlx::{Connection, PgConnection};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use crate::store::{Result, Store};

const PROBE_INTERVAL: Duration = Duration::from_secs(1);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// Each is on a new connection, so neither one dead connection nor a pause of this process is enough.
const MAX_MISSED_PROBES: u32 = 3;

/// Whether the database has stopped answering. One that refuses connections is not frozen: queries fail by themselves.
#[derive(Clone)]
pub struct Liveness(watch::Receiver<bool>);

impl Liveness {
    pub async fn until_frozen(&self) {
        if self.0.clone().wait_for(|is_frozen| *is_frozen).await.is_err() {
            std::future::pending().await
        }
    }
}

impl Store {
    /// Probes until the store is closed.
    pub fn liveness(&self) -> Liveness {
        let (frozen, liveness) = watch::channel(false);
        let store = self.clone();
        tokio::spawn(async move { store.pool.close_event().do_until(store.keep_probing(frozen)).await });
        Liveness(liveness)
    }

    async fn keep_probing(&self, frozen: watch::Sender<bool>) {
        let (mut connection, mut missed) = (None, 0_u32);
        loop {
            match timeout(PROBE_TIMEOUT, self.probe(connection.take())).await {
                Ok(answer) => (connection, missed) = (answer.ok(), 0),
                Err(_) => missed = missed.saturating_add(1),
            }
            if missed == MAX_MISSED_PROBES {
                tracing::warn!("the database has stopped answering");
            }
            frozen.send_if_modified(|was| std::mem::replace(was, missed >= MAX_MISSED_PROBES) != *was);
            if missed == 0 {
                sleep(PROBE_INTERVAL).await;
            }
        }
    }

    async fn probe(&self, kept: Option<PgConnection>) -> Result<PgConnection> {
        match kept {
            Some(mut connection) => connection.ping().await.map(|()| connection),
            None => PgConnection::connect_with(&self.pool.connect_options()).await,
        }
    }
}
