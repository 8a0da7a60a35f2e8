//! `proctor import ledger`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::{
    app::wire::ImportOptions,
    cli::{
        context::Context,
        terminal::{
            Exit, count,
            input::{self, one_of},
            note,
        },
    },
    domain::{time::DateOrder, verdict::Class},
};

#[derive(clap::Args)]
pub struct Args {
    /// CSV or JSON with `key`, `agent` and `closed_at`, or the output of `gh pr list --json`; - is standard input
    file: PathBuf,
    /// Check every row and say what would be imported, but import nothing. An import cannot be undone
    #[arg(long)]
    dry_run: bool,
    /// Read a field from another column, such as agent=Author. With no column, leave the field unread
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = input::label)]
    column: Vec<(String, String)>,
    /// The class of the verdicts whose rows give none
    #[arg(long, value_parser = one_of(Class::ALL, Class::as_str))]
    class: Option<Class>,
    /// The zone of times with no offset [default: the server's]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// How to read 01/02/2026, where no other date in the file tells
    #[arg(long, value_parser = one_of(DateOrder::ALL, DateOrder::as_str))]
    date_order: Option<DateOrder>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let Args { file, dry_run, column, class, time_zone, date_order } = args;
    let columns = Some(input::labels(&column)?).filter(|columns| !columns.is_empty());
    let columns = columns.as_ref().map(serde_json::to_string).transpose()?;
    let options = ImportOptions { time_zone, date_order, columns, class, dry_run: dry_run.then_some(true) };
    let (client, content) = (context.client()?, input::bytes(&file)?);
    let added = client.import_ledger(content.into(), &options).await;
    let added = added.with_context(|| format!("cannot import {}", file.display()))?;
    added.notes.iter().for_each(note);
    context.out.result(&added, || {
        format!(
            "{} {}, {} and {}. Already on record: {}.",
            if dry_run { "Would import" } else { "Imported" },
            count(added.deliverables, "deliverable"),
            count(added.verdicts, "verdict"),
            count(added.exclusions, "exclusion"),
            count(added.already_registered, "deliverable")
        )
    })?;
    Ok(Exit::Success)
}
