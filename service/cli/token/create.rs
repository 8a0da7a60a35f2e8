//! `proctor token create`.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    app::wire::{NewPrincipal, NewToken},
    cli::{
        context::Context,
        terminal::{
            exit::{Exit, refusal},
            input::one_of,
            output::note,
        },
    },
    domain::{role::Role, text::some_of},
};

#[derive(clap::Args)]
pub struct Args {
    /// The principal that the token belongs to
    name: String,
    /// A new principal's roles [default: agent]
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',', value_parser = one_of(Role::ALL, Role::as_str))]
    roles: Vec<Role>,
    /// What the token is for
    #[arg(long)]
    label: Option<String>,
}

pub async fn run(args: Args, context: &Context) -> Result<Exit> {
    let client = context.client()?;
    let asked = BTreeSet::from_iter(args.roles);
    let principal = match client.principals().await?.into_iter().find(|principal| principal.name == args.name) {
        Some(known) if asked.is_empty() || asked == known.roles.iter().copied().collect() => known,
        Some(known) => {
            return Err(refusal(format!(
                "{} exists as {}, and roles never change; leave out --role, or choose another name",
                known.name,
                some_of(known.roles)
            )));
        }
        None => {
            let roles = if asked.is_empty() { vec![Role::Agent] } else { Vec::from_iter(asked) };
            client.create_principal(&NewPrincipal { name: args.name, roles }).await?
        }
    };
    let token = client.create_token(&NewToken { principal: principal.name, label: args.label }).await?;
    note(format!(
        "Made token {} for {} ({}). It is shown only once.",
        token.id,
        token.principal,
        some_of(principal.roles)
    ));
    context.out.result(&token, || token.token.clone().unwrap_or_default())?;
    Ok(Exit::Success)
}
