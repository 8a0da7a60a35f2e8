//! Hints that a job was queued or finished. They are lost across reconnects, so whoever waits also polls.

use std::{sync::Arc, time::Duration};

use sqlx::postgres::PgListener;
use tokio::sync::{Notify, broadcast};
use uuid::Uuid;

use super::{Result, Store};

pub(super) const QUEUED: &str = "proctor_queued";
pub(super) const FINISHED: &str = "proctor_finished";

#[derive(Clone)]
pub struct Signals {
    pub queued: Arc<Notify>,
    pub finished: broadcast::Sender<Uuid>,
}

impl Store {
    /// Listens until the store is closed.
    pub fn signals(&self) -> Signals {
        let signals = Signals { queued: Arc::default(), finished: broadcast::channel(1024).0 };
        let (store, relayed) = (self.clone(), signals.clone());
        tokio::spawn(async move {
            while !store.pool.is_closed() {
                if let Err(error) = store.relay(&relayed).await {
                    tracing::debug!(%error, "not listening for the database's notifications");
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
            }
        });
        signals
    }

    async fn relay(&self, signals: &Signals) -> Result<()> {
        let mut listener = PgListener::connect_with(&self.pool).await?;
        listener.listen_all([QUEUED, FINISHED]).await?;
        loop {
            let notification = listener.recv().await?;
            match notification.payload().parse() {
                Ok(id) if notification.channel() == FINISHED => drop(signals.finished.send(id)),
                _ => signals.queued.notify_one(),
            }
        }
    }
}
