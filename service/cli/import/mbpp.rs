//! `proctor import mbpp`.

use anyhow::Result;

use super::{Args, destination::Item, original_rows};
use crate::{
    cli::{context::Context, terminal::exit::Exit},
    formats::records::Row,
    importers::mbpp::{self, Problem},
};

pub async fn run(args: Args, context: &Context) -> Result<Exit> {
    let item = |row: Row| {
        let id = mbpp::id(&row.value["task_id"]);
        Item::of_row(id, row.line, move || row.parse::<Problem>()?.task())
    };
    let items = original_rows(&args.file)?.into_iter().map(item).collect();
    args.destination.deliver(items, context).await
}
