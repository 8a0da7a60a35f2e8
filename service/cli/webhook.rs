//! `proctor webhook`.

use anyhow::Result;

use super::{
    context::Context,
    terminal::{Exit, input::one_of, note, table, time},
};
use crate::{
    app::wire::{NewWebhook, WebhookView},
    domain::{WebhookId, ledger::webhook::WebhookEvent, text::some_of},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a webhook, and print its signing secret
    Create {
        /// The address that events are posted to
        #[arg(value_name = "URL")]
        receiver: String,
        /// The events to send
        #[arg(long = "event", value_name = "EVENT", value_delimiter = ',', default_value = "report.weekly")]
        #[arg(value_parser = one_of(WebhookEvent::ALL, WebhookEvent::as_str))]
        events: Vec<WebhookEvent>,
    },
    /// List webhooks, without their secrets
    List,
    /// Delete a webhook
    Delete {
        /// The webhook's id, from `proctor webhook list`
        id: WebhookId,
    },
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<Exit> {
    let client = context.client()?;
    match command {
        Command::Create { receiver, events } => {
            let webhook = client.create_webhook(&NewWebhook { url: receiver, events }).await?;
            note(format!("Made webhook {}. Its signing secret is shown only once.", webhook.id));
            context.out.result(&webhook, || webhook.secret.clone().unwrap_or_default())?;
        }
        Command::List => {
            let webhooks = client.webhooks().await?;
            context.out.result(&webhooks, || table(["ID", "CREATED", "EVENTS", "URL"], webhooks.iter().map(row)))?;
        }
        Command::Delete { id } => {
            let webhook = client.delete_webhook(id).await?;
            context.out.result(&webhook, || format!("Deleted webhook {}.", webhook.id))?;
        }
    }
    Ok(Exit::Success)
}

fn row(hook: &WebhookView) -> [String; 4] {
    let events = hook.disabled_at.map_or_else(|| some_of(&hook.events), |at| format!("disabled {}", time(at)));
    [hook.id.to_string(), time(hook.created_at), events, hook.url.clone()]
}
