//! `proctor trial attest`.

use anyhow::Result;

use crate::{
    cli::{
        context::Context,
        terminal::{Exit, Output},
    },
    domain::TrialId,
};

#[derive(clap::Args)]
pub struct Args {
    /// The trial's id
    trial: TrialId,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let envelope = context.client()?.attestation(args.trial).await?;
    Output { json: true }.result(&envelope, String::new).map(|()| Exit::Success)
}
