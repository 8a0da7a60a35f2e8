//! `proctor import ledger`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::{
    app::wire::ImportOptions,
    cli::{
        context::Context,
        exit::Exit,
        input::{self, one_of},
        output::count,
    },
    domain::time::DateOrder,
};

#[derive(clap::Args)]
pub struct Args {
    /// CSV or JSON Lines with `key`, `agent` and `closed_at`; - is standard input
    file: PathBuf,
    /// The zone of times with no offset [default: the server's]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// How to read 01/02/2026, where no other date in the file tells
    #[arg(long, value_parser = one_of(DateOrder::ALL, DateOrder::as_str))]
    date_order: Option<DateOrder>,
}

pub async fn run(Args { file, time_zone, date_order }: Args, context: &Context) -> Result<Exit> {
    let (client, content) = (context.client()?, input::bytes(&file)?);
    let added = client.import_ledger(content.into(), &ImportOptions { time_zone, date_order }).await;
    let added = added.with_context(|| format!("cannot import {}", file.display()))?;
    context.out.result(&added, || {
        format!(
            "Imported {}, {} and {}. Already on record: {}.",
            count(added.deliverables, "deliverable"),
            count(added.verdicts, "verdict"),
            count(added.exclusions, "exclusion"),
            count(added.already_registered, "deliverable")
        )
    })?;
    Ok(Exit::Success)
}
