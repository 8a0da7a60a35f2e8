//! `proctor trial replay`.

use anyhow::{Context as _, Result};

use super::view::score;
use crate::{
    cli::{
        context::Context,
        terminal::{Exit, Fields, Progress},
    },
    domain::{TrialId, verdict::Difference},
};

#[derive(clap::Args)]
pub struct Args {
    /// The trial's id
    trial: TrialId,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let (client, progress) = (context.client()?, Progress::new("Replaying", 1));
    let replay = client.replay(args.trial, |replay| progress.step(&format!("the replay is {}", replay.state))).await?;
    drop(progress);
    let (recorded, result) = (&replay.recorded, replay.result.as_ref().context("the replay has no result")?);
    let (exit, heading) = match result.held {
        Some(true) => (Exit::Success, "held"),
        Some(false) => (Exit::Fail, "did not hold"),
        None => (Exit::Error, "could not be replayed"),
    };
    let replayed = result.held.map(|_| score(result.outcome, result.reason, Some((result.passed, recorded.required))));
    let differs =
        |Difference { field, recorded, replayed }: &Difference| format!("{field} was {recorded}, and is {replayed}");
    let text = Fields::default()
        .add("recorded", score(recorded.outcome, recorded.reason, Some((recorded.passed, recorded.required))))
        .each("replayed", replayed)
        .each("detail", &result.detail)
        .each("differs", result.differences.iter().map(differs))
        .under(&format!("The verdict of trial {} {heading}", replay.trial));
    context.out.result(&replay, || text).map(|()| exit)
}
