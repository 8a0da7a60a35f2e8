//! `proctor token exchange`.

use anyhow::Result;

use crate::{
    app::wire::NewTaskToken,
    cli::{
        context::Context,
        terminal::{
            exit::Exit,
            output::{note, time},
        },
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// The one task that the new token opens
    task: String,
    /// How long it lasts, up to a day [default: 3600]
    #[arg(long, value_name = "S")]
    seconds: Option<i32>,
}

pub async fn run(Args { task, seconds }: Args, context: &Context) -> Result<Exit> {
    let made = context.client()?.exchange_token(&task, NewTaskToken { seconds }).await?;
    note(format!("This token opens only {}, as {}, until {}.", made.task, made.principal, time(made.expires_at)));
    context.out.result(&made, || made.token.clone())?;
    Ok(Exit::Success)
}
