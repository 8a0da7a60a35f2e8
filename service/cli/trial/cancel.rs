//! `proctor trial cancel`.

use anyhow::Result;
use uuid::Uuid;

use crate::cli::{context::Context, terminal::exit::Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The trial's id
    trial: Uuid,
}

pub async fn run(args: Args, context: &Context) -> Result<Exit> {
    let trial = context.client()?.cancel(args.trial).await?;
    context.out.result(&trial, || format!("Cancelled trial {}.", trial.id))?;
    Ok(Exit::Success)
}
