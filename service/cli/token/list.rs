//! `proctor token list`.

use anyhow::Result;

use crate::cli::{
    context::Context,
    terminal::{
        exit::Exit,
        output::{table, time},
    },
};

pub async fn run(context: &Context) -> Result<Exit> {
    let tokens = context.client()?.tokens().await?;
    let rows = tokens.iter().map(|token| {
        let (revoked, label) =
            (token.revoked_at.map(time).unwrap_or_default(), token.label.clone().unwrap_or_default());
        [token.id.to_string(), token.principal.clone(), time(token.created_at), revoked, label]
    });
    context.out.result(&tokens, || table(["ID", "PRINCIPAL", "CREATED", "REVOKED", "LABEL"], rows))?;
    Ok(Exit::Success)
}
