//! Webhooks and their outbox.

use std::time::Duration;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{Result, Store, db::connect::Transaction};
use crate::domain::{
    DeliveryId, WebhookId,
    ledger::webhook::{DeliveryState, WebhookEvent},
};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Webhook {
    pub id: WebhookId,
    pub url: String,
    pub events: Vec<WebhookEvent>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub disabled_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Delivery {
    pub number: i64,
    pub id: DeliveryId,
    pub webhook: WebhookId,
    pub event: WebhookEvent,
    pub subject: String,
    pub created_at: DateTime<Utc>,
    pub state: DeliveryState,
    pub attempts: i32,
    pub next_attempt_at: Option<DateTime<Utc>>,
    pub last_attempt_at: Option<DateTime<Utc>>,
    pub last_status: Option<i32>,
    pub last_error: Option<String>,
}

/// A delivery that this server holds until its lease ends.
#[derive(sqlx::FromRow)]
pub struct Dispatch {
    #[sqlx(flatten)]
    pub delivery: Delivery,
    pub url: String,
    pub secret: Vec<u8>,
}

/// How one attempt at a delivery went.
pub struct Receipt {
    pub status: Option<u16>,
    /// `None` if the receiver took it.
    pub error: Option<String>,
}

/// Queues an event for each webhook that asks for it, in the transaction that records the event.
pub(super) async fn announce(transaction: &mut Transaction, event: WebhookEvent, subject: &str) -> Result<()> {
    // Without the lock, a webhook deleted at this moment would fail the event's whole transaction.
    let queue = sqlx::query(
        "INSERT INTO webhook_deliveries (webhook, event, subject)
         SELECT id, $1, $2 FROM webhooks WHERE $1 = ANY (events) AND disabled_at IS NULL FOR KEY SHARE",
    );
    queue.bind(event).bind(subject).execute(&mut **transaction).await.map(drop)
}

impl Store {
    pub async fn add_webhook(&self, url: &str, events: &[WebhookEvent], secret: &[u8], by: &str) -> Result<Webhook> {
        sqlx::query_as(
            "INSERT INTO webhooks (id, url, events, secret, created_by) VALUES ($1, $2, $3, $4, $5) RETURNING *",
        )
        .bind(WebhookId::generate())
        .bind(url)
        .bind(events)
        .bind(secret)
        .bind(by)
        .fetch_one(&self.pool)
        .await
    }

    pub async fn webhooks(&self, after: Option<WebhookId>, limit: i64) -> Result<Vec<Webhook>> {
        let query = sqlx::query_as("SELECT * FROM webhooks WHERE id > $1 ORDER BY id LIMIT $2");
        query.bind(after.map(Uuid::from).unwrap_or_default()).bind(limit).fetch_all(&self.pool).await
    }

    pub async fn webhook(&self, id: WebhookId) -> Result<Option<Webhook>> {
        sqlx::query_as("SELECT * FROM webhooks WHERE id = $1").bind(id).fetch_optional(&self.pool).await
    }

    /// Its secret and its deliveries go with it.
    pub async fn delete_webhook(&self, id: WebhookId) -> Result<Option<Webhook>> {
        sqlx::query_as("DELETE FROM webhooks WHERE id = $1 RETURNING *").bind(id).fetch_optional(&self.pool).await
    }

    /// Sends it nothing more, and gives up on what waits for it.
    pub async fn disable_webhook(&self, id: WebhookId) -> Result<()> {
        let disable = sqlx::query(
            "WITH disabled AS (UPDATE webhooks SET disabled_at = coalesce(disabled_at, now()) WHERE id = $1)
             UPDATE webhook_deliveries SET state = 'failed', next_attempt_at = NULL, last_error = 'the webhook is disabled'
             WHERE webhook = $1 AND state = 'pending'",
        );
        disable.bind(id).execute(&self.pool).await.map(drop)
    }

    /// Newest first.
    pub async fn deliveries(&self, webhook: WebhookId, before: Option<i64>, limit: i64) -> Result<Vec<Delivery>> {
        let query = sqlx::query_as(
            "SELECT * FROM webhook_deliveries WHERE webhook = $1 AND number < $2 ORDER BY number DESC LIMIT $3",
        );
        query.bind(webhook).bind(before.unwrap_or(i64::MAX)).bind(limit).fetch_all(&self.pool).await
    }

    /// Leases due deliveries, so that each webhook has at most `each` under way. `busy` names the webhook of each
    /// one that already is.
    pub async fn claim_deliveries(&self, busy: &[WebhookId], each: i32, lease: Duration) -> Result<Vec<Dispatch>> {
        sqlx::query_as(
            "WITH due AS MATERIALIZED (
                 SELECT waiting.number, url, secret FROM webhooks, LATERAL (
                     SELECT number FROM webhook_deliveries
                     WHERE webhook = webhooks.id AND state = 'pending' AND next_attempt_at <= now()
                     ORDER BY next_attempt_at LIMIT greatest($2 - cardinality(array_positions($1, webhooks.id)), 0)
                     FOR UPDATE SKIP LOCKED) AS waiting)
             UPDATE webhook_deliveries AS delivery
             SET attempts = attempts + 1, last_attempt_at = now(), next_attempt_at = now() + make_interval(secs => $3)
             FROM due WHERE delivery.number = due.number RETURNING delivery.*, url, secret",
        )
        .bind(busy)
        .bind(each)
        .bind(lease.as_secs_f64())
        .fetch_all(&self.pool)
        .await
    }

    /// Records an attempt, unless another server has taken the delivery over. A failure with no `retry` is final.
    pub async fn settle_delivery(&self, delivery: &Delivery, receipt: &Receipt, retry: Option<Duration>) -> Result<()> {
        let (state, retry) = match (&receipt.error, retry) {
            (None, _) => (DeliveryState::Delivered, None),
            (Some(_), None) => (DeliveryState::Failed, None),
            (Some(_), Some(wait)) => (DeliveryState::Pending, Some(wait.as_secs_f64())),
        };
        sqlx::query(
            "UPDATE webhook_deliveries
             SET state = $3, next_attempt_at = now() + make_interval(secs => $4), last_status = $5, last_error = $6
             WHERE number = $1 AND attempts = $2",
        )
        .bind(delivery.number)
        .bind(delivery.attempts)
        .bind(state)
        .bind(retry)
        .bind(receipt.status.map(i32::from))
        .bind(&receipt.error)
        .execute(&self.pool)
        .await
        .map(drop)
    }
}
