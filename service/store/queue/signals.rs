//! Hints that a job was queued or finished. They are lost across reconnects, so whoever waits also polls.

use std::{sync::Arc, time::Duration};

use sqlx::postgres::{PgListener, PgPoolOptions};
use tokio::{
    sync::{Notify, broadcast},
    time::timeout,
};

use crate::{
    domain::JobId,
    store::{Result, Store},
};

pub(in crate::store) const QUEUED: &str = "proctor_queued";
pub(in crate::store) const FINISHED: &str = "proctor_finished";
/// After this long without a notification, the connection is tested.
const QUIET: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Signals {
    pub queued: Arc<Notify>,
    pub finished: broadcast::Sender<JobId>,
}

impl Store {
    /// Listens until the store is closed.
    pub fn signals(&self) -> Signals {
        let signals = Signals { queued: Arc::default(), finished: broadcast::channel(1024).0 };
        let (store, relayed) = (self.clone(), signals.clone());
        tokio::spawn(async move {
            while !store.pool.is_closed() {
                if let Err(error) =
                    store.pool.close_event().do_until(store.relay(&relayed)).await.and_then(|ended| ended)
                {
                    tracing::debug!(%error, "not listening for the database's notifications");
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
            }
        });
        signals
    }

    async fn relay(&self, signals: &Signals) -> Result<()> {
        // A connection that has gone silent is never given back, so it must not be one of the store's.
        let own = PgPoolOptions::new().max_connections(1).connect_lazy_with((*self.pool.connect_options()).clone());
        let mut listener = PgListener::connect_with(&own).await?;
        let silent = |_| sqlx::Error::PoolTimedOut;
        timeout(QUIET, listener.listen_all([QUEUED, FINISHED])).await.map_err(silent)??;
        loop {
            let Ok(notification) = timeout(QUIET, listener.recv()).await else {
                timeout(QUIET, sqlx::query("SELECT").execute(&mut listener)).await.map_err(silent)??;
                continue;
            };
            let notification = notification?;
            match notification.payload().parse() {
                Ok(id) if notification.channel() == FINISHED => drop(signals.finished.send(id)),
                _ => signals.queued.notify_one(),
            }
        }
    }
}
