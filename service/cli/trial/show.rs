//! `proctor trial show`.

use anyhow::Result;
use serde_json::json;

use super::view;
use crate::{
    app::wire::TrialView,
    cli::{
        client::Client,
        context::Context,
        terminal::{Exit, Progress},
    },
    domain::TrialId,
};

#[derive(clap::Args)]
pub struct Args {
    /// The trial's id
    trial: TrialId,
    /// Print the run's console output instead
    #[arg(long)]
    log: bool,
    /// Wait for the verdict, and exit as `submit` does
    #[arg(long)]
    wait: bool,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let client = context.client()?;
    let trial = client.trial(args.trial).await?;
    let (trial, exit) = if args.wait { wait(&client, trial).await? } else { (trial, Exit::Success) };
    if args.log {
        let log = client.log(trial.id).await?;
        context.out.result(&json!({"id": trial.id, "log": log}), || log.clone())?;
    } else {
        context.out.result(&trial, || view::describe(&trial, true))?;
    }
    Ok(exit)
}

/// Waits for the verdict in sight of the user, and gives the exit code that goes with it.
pub(crate) async fn wait(client: &Client, trial: TrialView) -> Result<(TrialView, Exit)> {
    let (progress, id) = (Progress::new("Grading", 1), trial.id);
    let trial = client.settled(trial, |state| progress.step(&format!("trial {id} is {state}"))).await?;
    let exit = trial.verdict.as_ref().map_or(Exit::Success, |verdict| verdict.outcome.into());
    Ok((trial, exit))
}
