//! `proctor trial list`.

use std::num::NonZeroUsize;

use anyhow::Result;

use super::{filter::Filter, view};
use crate::{
    app::wire::TrialView,
    cli::{
        context::Context,
        terminal::{
            exit::Exit,
            output::{note, table, time},
        },
    },
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    /// The most to list
    #[arg(long, value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
    /// List every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

pub async fn run(args: Args, context: &Context) -> Result<Exit> {
    let Args { filter, limit, all } = args;
    let limit = if all { usize::MAX } else { limit.get() };
    let mut trials = filter.trials(&context.client()?, limit.saturating_add(1)).await?;
    let has_more = trials.len() > limit;
    trials.truncate(limit);
    context.out.result(&trials, || match trials.is_empty() {
        true => "No trials.".to_owned(),
        false => table(["TRIAL", "SUBMITTED", "BY", "TASK", "OUTCOME", "TESTS", "CLASS"], trials.iter().map(row)),
    })?;
    if has_more {
        note(format!("These are the newest {limit}; --all lists the rest."));
    }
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
