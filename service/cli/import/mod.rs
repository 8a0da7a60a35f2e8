//! `proctor import`. An importer only turns a file's rows into task folders; sealing and reporting are shared.

mod destination;
pub mod exercism;
pub mod harbor;
pub mod humaneval;
pub mod ledger;
pub mod mbpp;
pub mod swebench;

use std::path::PathBuf;

use anyhow::Result;

use self::destination::{Destination, Item};
use super::{
    context::Context,
    terminal::{exit::Exit, input},
};
use crate::{
    domain::{error::InvalidInput, task::manifest::Manifest, tree::Tree},
    formats::records::Row,
};

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines or a JSON array, gzipped or not; - is standard input
    file: PathBuf,
    #[command(flatten)]
    destination: Destination,
}

pub async fn run(args: Args, task: fn(&Row) -> Result<Tree, InvalidInput>, context: &Context) -> Result<Exit> {
    let item = |row: Row| {
        let folder = task(&row);
        let made = folder.as_ref().ok().and_then(|folder| Manifest::in_folder(folder).ok()).map(|manifest| manifest.id);
        let id = made.or_else(|| Some(row.value["task_id"].as_str()?.to_owned()));
        Item::of_row(id, row.line, move || folder.clone())
    };
    let items = input::rows(&args.file)?.into_iter().map(item).collect();
    args.destination.deliver(items, context).await
}
