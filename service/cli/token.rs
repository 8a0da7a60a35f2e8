//! `proctor token`.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    client::Client,
    context::Context,
    ops::backup,
    terminal::{Exit, input::one_of, note, refusal, table, time},
};
use crate::{
    app::wire::{NewPrincipal, NewTaskToken, NewToken, PrincipalView, TokenView},
    domain::{Role, text::some_of},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token, and its principal if that is new
    Create {
        /// The principal that the token belongs to
        name: String,
        /// A new principal's roles [default: agent]
        #[arg(long = "role", value_name = "ROLE", value_delimiter = ',', value_parser = one_of(Role::ALL, Role::as_str))]
        roles: Vec<Role>,
        /// What the token is for
        #[arg(long)]
        label: Option<String>,
    },
    /// Exchange an agent's token for a short-lived one that opens one task, to hand to a model
    Exchange {
        /// The one task that the new token opens
        task: String,
        /// How long it lasts, up to a day [default: 3600]
        #[arg(long, value_name = "S")]
        seconds: Option<i32>,
    },
    /// List tokens, without their secrets
    List,
    /// Revoke a token
    Revoke {
        /// The token's id, from `proctor token list`
        id: String,
    },
    /// Make an admin's token with no token, from the server's data folder or database
    Recover(backup::Installation),
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<Exit> {
    match command {
        Command::Create { name, roles, label } => {
            let client = context.client()?;
            let PrincipalView { name, roles, .. } = principal(&client, name, BTreeSet::from_iter(roles)).await?;
            let token = client.create_token(&NewToken { principal: name, label }).await?;
            note(format!(
                "Made token {} for {} ({}). It is shown only once.",
                token.id,
                token.principal,
                some_of(roles)
            ));
            context.out.result(&token, || token.token.clone().unwrap_or_default())?;
        }
        Command::Exchange { task, seconds } => {
            let made = context.client()?.exchange_token(&task, NewTaskToken { seconds }).await?;
            let until = time(made.expires_at);
            note(format!("This token opens only {}, as {}, until {until}.", made.task, made.principal));
            context.out.result(&made, || made.token.clone())?;
        }
        Command::List => {
            let tokens = context.client()?.tokens().await?;
            let heading = ["ID", "PRINCIPAL", "CREATED", "REVOKED", "LABEL"];
            context.out.result(&tokens, || table(heading, tokens.iter().map(row)))?;
        }
        Command::Revoke { id } => {
            // Parsed here so that a secret given by mistake is not repeated in the error.
            let id = id.parse().map_err(|_| refusal("that is not a token's id; `proctor token list` shows the ids"))?;
            let token = context.client()?.revoke_token(id).await?;
            context.out.result(&token, || format!("Revoked token {} of {}.", token.id, token.principal))?;
        }
        Command::Recover(installation) => return backup::recover_token(installation, context).await,
    }
    Ok(Exit::Success)
}

/// The principal of that name, made if there is none.
async fn principal(client: &Client, name: String, roles: BTreeSet<Role>) -> Result<PrincipalView> {
    match client.principals().await?.into_iter().find(|principal| principal.name == name) {
        Some(known) if roles.is_empty() || roles == known.roles.iter().copied().collect() => Ok(known),
        Some(known) => Err(refusal(format!(
            "{name} exists as {}, and roles never change; leave out --role, or choose another name",
            some_of(known.roles)
        ))),
        None => {
            let roles = if roles.is_empty() { vec![Role::Agent] } else { Vec::from_iter(roles) };
            client.create_principal(&NewPrincipal { name, roles }).await
        }
    }
}

fn row(token: &TokenView) -> [String; 5] {
    let revoked = token.revoked_at.map(time).unwrap_or_default();
    let label = token.label.clone().unwrap_or_default();
    [token.id.to_string(), token.principal.clone(), time(token.created_at), revoked, label]
}
