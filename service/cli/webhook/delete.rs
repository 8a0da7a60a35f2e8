//! `proctor webhook delete`.

use anyhow::Result;

use crate::{
    cli::{context::Context, terminal::exit::Exit},
    domain::id::WebhookId,
};

#[derive(clap::Args)]
pub struct Args {
    /// The webhook's id, from `proctor webhook list`
    id: WebhookId,
}

pub async fn run(args: Args, context: &Context) -> Result<Exit> {
    let webhook = context.client()?.delete_webhook(args.id).await?;
    context.out.result(&webhook, || format!("Deleted webhook {}.", webhook.id))?;
    Ok(Exit::Success)
}
