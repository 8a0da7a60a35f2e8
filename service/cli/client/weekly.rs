//! The routes of weekly reports and webhooks.

use anyhow::Result;
use serde_json::value::RawValue;

use super::Client;
use crate::{
    app::wire::{Corrections, NewWebhook, WebhookView, WhichRepo},
    domain::{WebhookId, ledger::Week},
};

impl Client {
    /// The report's JSON, byte for byte.
    pub async fn weekly_report(&self, week: Option<Week>, repo: Option<String>) -> Result<Box<RawValue>> {
        let week = week.map_or("last".to_owned(), |week| week.to_string());
        self.0.get(&["v1", "reports", "weekly", &week]).query(&WhichRepo { repo }).reply().await
    }

    pub async fn weekly_corrections(&self, week: Week) -> Result<Corrections> {
        self.0.get(&["v1", "reports", "weekly", &week.to_string(), "corrections"]).reply().await
    }

    pub async fn webhooks(&self) -> Result<Vec<WebhookView>> {
        self.list(&["v1", "webhooks"], &(), usize::MAX).await
    }

    pub async fn create_webhook(&self, webhook: &NewWebhook) -> Result<WebhookView> {
        self.0.post(&["v1", "webhooks"]).json(webhook).reply().await
    }

    pub async fn delete_webhook(&self, id: WebhookId) -> Result<WebhookView> {
        self.0.delete(&["v1", "webhooks", &id.to_string()]).reply().await
    }
}
