//! `proctor run`.

mod regrade;

use anyhow::Result;

use super::{
    context::Context,
    terminal::{Exit, Limit, one_line, table, time},
};
use crate::{
    app::wire::{RunComparison, RunView},
    domain::text::some_of,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List runs with their scores, newest first
    List(Limit),
    /// Show two runs' scores, and the second's wins and losses against the first
    Compare {
        /// The run to compare with
        first: String,
        /// The run whose wins and losses are counted
        second: String,
    },
    /// Grade a run's submissions on the tasks' newest versions, as a new run, and list the verdicts that changed
    Regrade(regrade::Args),
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<Exit> {
    match command {
        Command::List(limit) => {
            let runs = context.client()?.runs(limit.to_fetch()).await?;
            let text = |runs: &[RunView]| if runs.is_empty() { "No runs.".to_owned() } else { scores(runs) };
            limit.print(context.out, &runs, "newest", text)?;
        }
        Command::Compare { first, second } => {
            let comparison = context.client()?.compare_runs(&first, &second).await?;
            context.out.result(&comparison, || describe(&comparison))?;
        }
        Command::Regrade(args) => return regrade::run(args, context).await,
    }
    Ok(Exit::Success)
}

fn scores<'a>(runs: impl IntoIterator<Item = &'a RunView>) -> String {
    let row = |RunView { name, principal, created_at, score }: &RunView| {
        let [tasks, trials, unscored] = [score.tasks, score.trials, score.unscored].map(|count| count.to_string());
        [name.clone(), score.describe(), tasks, trials, unscored, principal.clone(), time(*created_at)]
    };
    table(["RUN", "PASS@1 (95% INTERVAL)", "TASKS", "TRIALS", "UNSCORED", "BY", "STARTED"], runs.into_iter().map(row))
}

fn describe(RunComparison { first, second, paired }: &RunComparison) -> String {
    let lists = paired.lists().into_iter().map(|(heading, tasks)| format!("{heading}: {}.", some_of(tasks)));
    let lines = paired.sentences(&first.name, &second.name).into_iter().chain(lists).map(|line| one_line(&line));
    format!("{}\n\n{}", scores([first, second]), Vec::from_iter(lines).join("\n"))
}
