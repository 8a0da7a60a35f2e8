//! `proctor trial cancel`.

use anyhow::Result;

use crate::{
    cli::{context::Context, terminal::Exit},
    domain::TrialId,
};

#[derive(clap::Args)]
pub struct Args {
    /// The trial's id
    trial: TrialId,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let trial = context.client()?.cancel(args.trial).await?;
    context.out.result(&trial, || format!("Cancelled trial {}.", trial.id))?;
    Ok(Exit::Success)
}
