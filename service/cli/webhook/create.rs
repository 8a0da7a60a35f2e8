//! `proctor webhook create`.

use anyhow::Result;

use crate::{
    app::wire::NewWebhook,
    cli::{
        context::Context,
        terminal::{exit::Exit, input::one_of, output::note},
    },
    domain::ledger::webhook::WebhookEvent,
};

#[derive(clap::Args)]
pub struct Args {
    /// The address that events are posted to
    #[arg(value_name = "URL")]
    receiver: String,
    /// The events to send
    #[arg(long = "event", value_name = "EVENT", value_delimiter = ',', default_value = "report.weekly")]
    #[arg(value_parser = one_of(WebhookEvent::ALL, WebhookEvent::as_str))]
    events: Vec<WebhookEvent>,
}

pub async fn run(args: Args, context: &Context) -> Result<Exit> {
    let webhook = context.client()?.create_webhook(&NewWebhook { url: args.receiver, events: args.events }).await?;
    note(format!("Made webhook {}. Its signing secret is shown only once.", webhook.id));
    context.out.result(&webhook, || webhook.secret.clone().unwrap_or_default())?;
    Ok(Exit::Success)
}
