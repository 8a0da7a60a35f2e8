//! `proctor trial list`.

use anyhow::Result;

use super::{filter::Filter, view};
use crate::{
    app::wire::TrialView,
    cli::{
        context::Context,
        terminal::{Exit, Limit, table, time},
    },
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    limit: Limit,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let Args { filter, limit } = args;
    let trials = filter.trials(&context.client()?, limit.to_fetch()).await?;
    limit.print(context.out, &trials, "newest", |trials| match trials.is_empty() {
        true => "No trials.".to_owned(),
        false => table(["TRIAL", "SUBMITTED", "BY", "TASK", "OUTCOME", "TESTS", "CLASS"], trials.iter().map(row)),
    })?;
    Ok(Exit::Success)
}

fn row(trial: &TrialView) -> [String; 7] {
    let verdict = trial.verdict.as_ref();
    [
        trial.id.to_string(),
        time(trial.submitted_at),
        trial.principal.clone(),
        format!("{}@{}{}", trial.task, trial.version, if trial.revoked { " (revoked)" } else { "" }),
        view::outcome(trial),
        verdict
            .filter(|verdict| !verdict.counts_withheld)
            .map(|verdict| format!("{}/{}", verdict.passed, verdict.required))
            .unwrap_or_default(),
        verdict.map(|verdict| verdict.class.to_string()).unwrap_or_default(),
    ]
}
