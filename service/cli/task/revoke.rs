//! `proctor task revoke`.

use anyhow::Result;

use crate::{
    app::wire::NewRevocation,
    cli::{context::Context, terminal::Exit},
};

#[derive(clap::Args)]
pub struct Args {
    /// The task's id
    task: String,
    /// Why the version is bad; it is recorded
    #[arg(long)]
    reason: String,
    /// By default the latest that is not revoked
    #[arg(long)]
    version: Option<i32>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let revocation = NewRevocation { version: args.version, reason: args.reason };
    let revoked = context.client()?.revoke_task(&args.task, &revocation).await?;
    context.out.result(&revoked, || format!("Revoked {}@{}: {}", revoked.task, revoked.version, revoked.reason))?;
    Ok(Exit::Success)
}
