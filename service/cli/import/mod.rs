//! `proctor import`. An importer only turns a file's rows into task folders; sealing and reporting are shared.

mod cases;
mod destination;
mod evalplus;
mod exercism;
mod harbor;
mod ledger;
mod swebench;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::destination::{Destination, Item};
use super::{
    context::Context,
    terminal::{Exit, input, quoted, refusal},
};
use crate::{
    domain::task::Manifest,
    formats::records::{self, Row},
    importers::{evalplus::has_plus_inputs, humaneval, mbpp},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Problems in HumanEval's format
    Humaneval(Args),
    /// Problems in MBPP's format, original or sanitized
    Mbpp(Args),
    /// HumanEval+ or MBPP+, from EvalPlus's release files
    Evalplus(evalplus::Args),
    /// Rows of inputs and outputs, as APPS, TACO, CodeContests and LiveCodeBench publish them
    Cases(cases::Args),
    /// Exercises of Exercism's Python or Rust track
    Exercism(exercism::Args),
    /// Instances in SWE-bench's format
    Swebench(Box<swebench::Args>),
    /// Work that was closed and judged before Proctor
    Ledger(ledger::Args),
    /// Seal Harbor's single-container tasks
    Harbor(harbor::Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines or a JSON array, gzipped or not; - is standard input
    file: PathBuf,
    #[command(flatten)]
    destination: Destination,
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<Exit> {
    match command {
        Command::Humaneval(args) => deliver_rows(args, humaneval_item, context).await,
        Command::Mbpp(args) => deliver_rows(args, mbpp_item, context).await,
        Command::Evalplus(args) => evalplus::run(args, context).await,
        Command::Cases(args) => cases::run(args, context).await,
        Command::Exercism(args) => exercism::run(args, context).await,
        Command::Swebench(args) => swebench::run(*args, context).await,
        Command::Ledger(args) => ledger::run(args, context).await,
        Command::Harbor(args) => harbor::run(args, context).await,
    }
}

async fn deliver_rows(args: Args, item: fn(Row) -> Item, context: &Context) -> Result<Exit> {
    let items = original_rows(&args.file)?.into_iter().map(item).collect();
    args.destination.deliver(items, context).await
}

fn humaneval_item(row: Row) -> Item {
    let folder = row.parse::<humaneval::Problem>().and_then(|problem| problem.task());
    let made = folder.as_ref().ok().and_then(|folder| Manifest::in_folder(folder).ok()).map(|manifest| manifest.id);
    let id = made.or_else(|| Some(row.value["task_id"].as_str()?.to_owned()));
    Item::of_row(id, row.line, move || folder.clone())
}

fn mbpp_item(row: Row) -> Item {
    Item::of_row(mbpp::id(&row.value["task_id"]), row.line, move || row.parse::<mbpp::Problem>()?.task())
}

/// Refuses EvalPlus's files, since a score without their extra inputs would be taken for one with them.
fn original_rows(file: &Path) -> Result<Vec<Row>> {
    let rows = Vec::from_iter(input::rows_with(file, records::read_with_text)?.into_iter().map(|(row, _)| row));
    if rows.iter().any(has_plus_inputs) {
        let name = file.to_string_lossy();
        return Err(refusal(format!(
            "{name} has EvalPlus's extra inputs, which this importer would drop; run `proctor import evalplus {}`",
            quoted(&name)
        )));
    }
    Ok(rows)
}
