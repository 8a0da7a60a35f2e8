//! `proctor import`. An importer only turns a file's rows into task folders; sealing and reporting are shared.

pub mod humaneval;
pub mod ledger;

use std::path::PathBuf;

use anyhow::Result;

use super::{
    context::Context,
    exit::Exit,
    input,
    sealing::{self, Candidate, Jobs},
};
use crate::{domain::tree::Tree, formats::records::Row};

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines or a JSON array, gzipped or not; - is standard input
    file: PathBuf,
    #[command(flatten)]
    jobs: Jobs,
}

pub async fn run(args: Args, task: impl Fn(&Row) -> Result<Tree, String>, context: &Context) -> Result<Exit> {
    let name = |row: &Row| {
        let id = ["task_id", "instance_id", "id"].iter().find_map(|field| row.value[field].as_str());
        id.map_or_else(|| format!("line {}", row.line), |id| format!("{id} (line {})", row.line))
    };
    let rows = input::rows(&args.file)?;
    let candidates = rows.iter().map(|row| Candidate::in_memory(name(row), task(row))).collect();
    let results = sealing::seal_all(&context.client()?, candidates, args.jobs).await?;
    // Notes would repeat for every problem. `task show` and --json have them.
    sealing::report(context.out, &results, false)
}
