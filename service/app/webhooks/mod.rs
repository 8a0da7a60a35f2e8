//! Managing webhooks.

pub(super) mod sender;

use reqwest::Url;

use super::{
    App, Caller, Error, Fault, Result,
    wire::{DeliveryView, NewWebhook, Page, Paging, WebhookView},
};
use crate::{
    domain::{Role, WebhookId, ledger::webhook::shown_secret},
    store::Webhook,
};

impl From<Webhook> for WebhookView {
    fn from(Webhook { id, url, events, created_by, created_at, disabled_at }: Webhook) -> Self {
        Self { id, url, events, created_by, created_at, disabled_at, secret: None }
    }
}

fn unknown(id: WebhookId) -> Error {
    Fault::NotFound.because(format!("no webhook has the id {id}"))
}

impl App {
    pub async fn add_webhook(
        &self,
        caller: &Caller,
        NewWebhook { url, mut events }: NewWebhook,
    ) -> Result<WebhookView> {
        caller.require(&[Role::Admin])?;
        let url = Url::parse(&url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= 2000)
            .ok_or_else(|| Error::invalid("url", "`url` must be an http or https address of at most 2,000 bytes"))?;
        events.sort();
        events.dedup();
        if events.is_empty() {
            return Err(Error::invalid("events", "give at least one event, such as `report.weekly`"));
        }
        let secret = rand::random::<[u8; 32]>();
        let webhook = self.store.add_webhook(url.as_str(), &events, &secret, caller.name()).await?;
        Ok(WebhookView { secret: Some(shown_secret(&secret)), ..webhook.into() })
    }

    pub async fn webhooks(&self, caller: &Caller, paging: &Paging) -> Result<Page<WebhookView>> {
        caller.require(&[Role::Admin])?;
        let rows = self.store.webhooks(paging.position()?, paging.rows()?).await?;
        Ok(paging.page(rows, |webhook| webhook.id.to_string())?.map(Into::into))
    }

    pub async fn delete_webhook(&self, caller: &Caller, id: WebhookId) -> Result<WebhookView> {
        caller.require(&[Role::Admin])?;
        self.store.delete_webhook(id).await?.map(Into::into).ok_or_else(|| unknown(id))
    }

    pub async fn deliveries(&self, caller: &Caller, id: WebhookId, paging: &Paging) -> Result<Page<DeliveryView>> {
        caller.require(&[Role::Admin])?;
        self.store.webhook(id).await?.ok_or_else(|| unknown(id))?;
        let rows = self.store.deliveries(id, paging.position()?, paging.rows()?).await?;
        Ok(paging.page(rows, |delivery| delivery.number.to_string())?.map(|delivery| DeliveryView {
            id: delivery.id,
            event: delivery.event,
            subject: delivery.subject,
            created_at: delivery.created_at,
            state: delivery.state,
            attempts: delivery.attempts,
            last_attempt_at: delivery.last_attempt_at,
            next_attempt_at: delivery.next_attempt_at,
            last_status: delivery.last_status,
            last_error: delivery.last_error,
        }))
    }
}
