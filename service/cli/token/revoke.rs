//! `proctor token revoke`.

use anyhow::Result;

use crate::cli::{
    context::Context,
    terminal::exit::{Exit, refusal},
};

#[derive(clap::Args)]
pub struct Args {
    /// The token's id, from `proctor token list`
    id: String,
}

pub async fn run(args: Args, context: &Context) -> Result<Exit> {
    // Parsed here so that a secret given by mistake is not repeated in the error.
    let id = args.id.parse().map_err(|_| refusal("that is not a token's id; `proctor token list` shows the ids"))?;
    let token = context.client()?.revoke_token(id).await?;
    context.out.result(&token, || format!("Revoked token {} of {}.", token.id, token.principal))?;
    Ok(Exit::Success)
}
