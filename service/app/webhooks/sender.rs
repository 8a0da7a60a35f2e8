//! Sending the outbox to the webhooks. Any number of servers may do so at once.

use std::time::Duration;

use anyhow::Context;
use chrono::{DateTime, Utc};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use reqwest::{
    Client, Response, StatusCode, Url,
    header::{CONTENT_TYPE, RETRY_AFTER},
    redirect::Policy,
};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

use crate::{
    app::{App, redact},
    domain::{
        WebhookId,
        address::is_this_machine,
        ledger::webhook::{WebhookEvent, backoff, retry_after, signature},
        text::clip,
    },
    store::{Delivery, Dispatch, Receipt},
};

const POLL: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(15);
/// Outlasts an attempt and the queries around it, so only a server that died loses a delivery to another.
const LEASE: Duration = Duration::from_secs(60);
/// The bound is per webhook, so a slow receiver holds up only itself.
const AT_ONCE: i32 = 16;

#[derive(Serialize)]
struct Payload {
    #[serde(rename = "type")]
    event: WebhookEvent,
    timestamp: DateTime<Utc>,
    data: Box<RawValue>,
}

/// Made on first use, because loading the root certificates is slow.
#[derive(Default)]
struct Clients {
    direct: OnceCell<Client>,
    proxied: OnceCell<Client>,
}

impl Clients {
    async fn to(&self, url: &Url) -> reqwest::Result<&Client> {
        let agent = concat!("proctor/", env!("CARGO_PKG_VERSION"));
        let builder = || crate::http_client::builder().redirect(Policy::none()).timeout(TIMEOUT).user_agent(agent);
        match is_this_machine(url) {
            true => self.direct.get_or_try_init(async || builder().no_proxy().build()).await,
            false => self.proxied.get_or_try_init(async || builder().build()).await,
        }
    }
}

impl App {
    /// Runs until the server stops. An attempt that is cut short then is made again when its lease ends.
    pub async fn deliver_webhooks(self) {
        let clients = std::sync::Arc::new(Clients::default());
        let (mut sending, mut busy) = (FuturesUnordered::new(), Vec::<WebhookId>::new());
        let deliver = async {
            loop {
                let due = self.store.claim_deliveries(&busy, AT_ONCE, LEASE).await.unwrap_or_else(|error| {
                    tracing::debug!(%error, "cannot read the webhooks' outbox");
                    Vec::new()
                });
                for dispatch in due {
                    let (app, clients, webhook) = (self.clone(), clients.clone(), dispatch.delivery.webhook);
                    let attempt = tokio::spawn(async move { app.attempt(&clients, dispatch).await });
                    busy.push(webhook);
                    sending.push(async move { (attempt.await, webhook).1 });
                }
                let mut ended = tokio::select! {
                    Some(webhook) = sending.next() => Some(webhook),
                    () = tokio::time::sleep(POLL) => None,
                };
                // One claim then refills every place that has come free.
                while let Some(webhook) = ended {
                    busy.iter().position(|other| *other == webhook).map(|place| busy.swap_remove(place));
                    ended = sending.next().now_or_never().flatten();
                }
            }
        };
        self.stopping.run_until_cancelled(deliver).await;
    }

    async fn attempt(&self, clients: &Clients, dispatch: Dispatch) {
        let reply = self.send(clients, &dispatch).await;
        let receipt = match reply.as_ref().map(Response::status) {
            Ok(status) => Receipt {
                status: Some(status.as_u16()),
                error: (!status.is_success()).then(|| format!("the receiver answered {status}")),
            },
            Err(error) => Receipt { status: None, error: Some(clip(&format!("{error:#}"), 500)) },
        };
        let asked =
            reply.ok().and_then(|reply| retry_after(reply.headers().get(RETRY_AFTER)?.to_str().ok()?, Utc::now()));
        let is_gone = receipt.status == Some(StatusCode::GONE.as_u16());
        let Delivery { id, webhook, attempts, .. } = dispatch.delivery;
        if let Some(error) = &receipt.error {
            tracing::warn!(%webhook, delivery = %id, attempts, %error, "a webhook was not delivered");
        }
        // The jitter spreads out deliveries that failed together.
        let retry = backoff(attempts).map(|wait| wait.mul_f64(rand::random_range(0.9..1.1)));
        let retry = retry.filter(|_| !is_gone).map(|wait| wait.max(asked.unwrap_or_default()));
        let record = async {
            if is_gone {
                self.store.disable_webhook(webhook).await?;
            }
            self.store.settle_delivery(&dispatch.delivery, &receipt, retry).await
        };
        if let Err(error) = record.await {
            tracing::warn!(%webhook, delivery = %id, %error, "cannot record an attempt, so it will be made again");
        }
    }

    /// The reply's body is never read.
    async fn send(&self, clients: &Clients, Dispatch { delivery, url, secret }: &Dispatch) -> anyhow::Result<Response> {
        let data = self.event_data(delivery).await.context("cannot prepare the payload")?;
        let body = serde_json::to_string(&Payload { event: delivery.event, timestamp: delivery.created_at, data })?;
        let (url, id, now) = (Url::parse(url)?, delivery.id.to_string(), Utc::now().timestamp());
        let request = clients
            .to(&url)
            .await?
            .post(url)
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-signature", signature(secret, &id, now, &body))
            .header("webhook-id", id)
            .header("webhook-timestamp", now);
        // An address can hold a secret of the receiver's, which the log must not.
        Ok(request.body(body).send().await.map_err(reqwest::Error::without_url)?)
    }

    async fn event_data(&self, Delivery { event, subject, .. }: &Delivery) -> anyhow::Result<Box<RawValue>> {
        let json = match event {
            WebhookEvent::WeeklyReport => {
                let week = subject.parse()?;
                self.store.issued_report(week).await?.context("the report is missing")?.report
            }
            WebhookEvent::TrialDone => {
                let trial = self.store.trial(subject.parse()?).await?.and_then(redact::announced);
                serde_json::to_string(&trial.context("the trial is missing")?)?
            }
        };
        Ok(RawValue::from_string(json)?)
    }
}
