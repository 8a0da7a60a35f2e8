//! `proctor repo`, `proctor check` and `proctor hook`.

mod add;
pub mod check;
mod history;
pub mod hook;
mod sender;

use anyhow::Result;

use super::{
    context::Context,
    terminal::{Exit, table, time},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Enrol a git repository, so that `proctor check` can grade its changes. Repeat it to change the settings
    Add(Box<add::Args>),
    /// List the enrolled repositories
    List,
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<Exit> {
    if let Command::Add(args) = command {
        return add::run(*args, context).await;
    }
    let repos = context.client()?.repos().await?;
    context.out.result(&repos, || {
        let rows = repos.iter().map(|repo| {
            [repo.name.clone(), repo.verifier.to_string(), repo.version.to_string(), time(repo.enrolled_at)]
        });
        table(["REPOSITORY", "VERIFIER", "VERSION", "ENROLLED"], rows)
    })?;
    Ok(Exit::Success)
}
