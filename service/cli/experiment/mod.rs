//! `proctor experiment`.

mod amend;
pub(super) mod analyze;
pub(super) mod gate;
pub(super) mod power;
mod view;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;
use serde_json::{json, value::RawValue};

use super::{
    context::Context,
    terminal::{
        Exit,
        input::{self, one_of},
        refusal,
    },
};
use crate::{
    app::wire::{NewDecision, NewExperiment},
    domain::{experiment::Choice, text::suggest},
    report::weekly::ReportFormat,
};

#[derive(Subcommand)]
pub enum Command {
    /// Freeze a plan before its first trial
    Create {
        /// The plan, in TOML; - is standard input
        file: PathBuf,
    },
    /// List every experiment, with what was found and decided
    List,
    /// Show an experiment's plan, amendments and decisions
    Show(Which),
    /// List the cells to run, in order
    Cells(Which),
    /// Record a dated change to the plan
    Amend(Box<amend::Args>),
    /// Print the outcomes, measures, flags and advice
    Report(ReportArgs),
    /// Record what you decided, and why
    Decide(DecideArgs),
}

#[derive(clap::Args)]
pub struct Which {
    /// The experiment's id
    experiment: String,
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The experiment's id
    experiment: String,
    /// How to write the report [default: by the ending of --out, or else markdown]
    #[arg(long, value_parser = one_of(ReportFormat::ALL, ReportFormat::as_str))]
    format: Option<ReportFormat>,
    /// Write the report to a file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct DecideArgs {
    /// The experiment's id
    experiment: String,
    /// What to do with the change
    #[arg(value_parser = one_of(Choice::ALL, Choice::as_str))]
    choice: Choice,
    /// Why; it is recorded
    #[arg(long)]
    reason: String,
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<Exit> {
    let out = context.out;
    match command {
        Command::Create { file } => {
            let new = plan(&file)?;
            let experiment = context.client()?.register_experiment(&new).await?;
            out.result(&experiment, || view::describe(&experiment))
        }
        Command::List => {
            let experiments = context.client()?.experiments().await?;
            out.result(&experiments, || view::list(&experiments))
        }
        Command::Show(which) => {
            let experiment = context.client()?.experiment(&which.experiment).await?;
            out.result(&experiment, || view::describe(&experiment))
        }
        Command::Cells(which) => {
            let cells = context.client()?.experiment_cells(&which.experiment).await?;
            out.result(&cells, || view::cells(&cells))
        }
        Command::Amend(args) => amend::run(*args, context).await,
        Command::Report(args) => report(args, context).await,
        Command::Decide(DecideArgs { experiment, choice, reason }) => {
            let decision = context.client()?.decide_experiment(&experiment, &NewDecision { choice, reason }).await?;
            out.result(&decision, || format!("Recorded: {}", view::decision(&decision)))
        }
    }?;
    Ok(Exit::Success)
}

fn plan(file: &Path) -> Result<NewExperiment> {
    let text = input::text(file)?;
    let new: NewExperiment = toml::from_str(&text).map_err(|error| {
        let start = error.span().filter(|_| !error.message().starts_with("missing field")).map(|span| span.start);
        let line = start.and_then(|start| text.get(..start)).map(|above| above.split('\n').count());
        let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
        refusal(format!("{}{line}: {}", file.display(), suggest(error.message())))
    })?;
    // JSON would carry these as null, which means no limit.
    let budgets = [&new.budget, &new.total_budget].into_iter().chain(new.task_budgets.values());
    if let Some((name, _)) = budgets.flat_map(|budget| budget.limits()).find(|(_, limit)| !limit.is_finite()) {
        return Err(refusal(format!("{}: `{name}` must be a finite number", file.display())));
    }
    Ok(new)
}

async fn report(args: ReportArgs, context: &Context) -> Result<()> {
    let by_ending = || args.out.as_ref()?.extension()?.to_str()?.to_lowercase().parse().ok();
    let format = match args.format.or_else(by_ending) {
        _ if context.out.json && args.out.is_none() => ReportFormat::Json,
        Some(format) => format,
        None => ReportFormat::Markdown,
    };
    let text = context.client()?.experiment_report(&args.experiment, format).await?;
    match &args.out {
        Some(path) => {
            std::fs::write(path, &text)
                .map_err(|error| refusal(format!("cannot write {}: {error}", path.display())))?;
            context.out.result(&json!({"file": path, "format": format}), || format!("Wrote {}.", path.display()))
        }
        None if context.out.json => context.out.result(&RawValue::from_string(text)?, String::new),
        None => context.out.result(&(), || text),
    }
}
