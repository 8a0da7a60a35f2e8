//! `proctor import cases`.

use std::sync::Arc;

use anyhow::Result;

use super::destination::Item;
use crate::{
    cli::{
        context::Context,
        terminal::{Exit, count, input, note},
    },
    formats::records::{self, Row},
    importers::cases::{self, Dataset, SEVERAL_ANSWERS_LABEL, Settings},
    verifier::cases::languages::Language,
};

#[derive(clap::Args)]
#[group(id = "cases")]
pub struct Args {
    #[command(flatten)]
    common: super::Args,
    /// What each task's id starts with [default: the dataset's name, or the file's]
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// The languages that a program may be written in, of python, c, cpp and rust. A completion is in the first
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "python,cpp,rust")]
    #[arg(value_parser = Language::built_in)]
    languages: Vec<Language>,
    /// Seconds for each case [default: as in the dataset's own harness]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// The image that solutions run in. The built-in ones have only each language's standard library
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
    /// Make each row's first solution its reference, and refuse a row whose solution fails or is missing
    #[arg(long)]
    prove: bool,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let Args { common, prefix, languages, timeout, image, prove } = args;
    let rows = input::rows_with(&common.file, records::read_with_text)?;
    let settings = Arc::new(Settings { languages, seconds: timeout, image, proves: prove });
    let name = common.file.file_name().filter(|name| *name != "-").map(|name| name.to_string_lossy());
    let stem = name.as_deref().and_then(|name| name.split('.').find(|part| !part.is_empty())).unwrap_or("stdin");
    let doubtful = rows.iter().filter(|(row, _)| cases::may_have_several_answers(&row.value)).count();
    let item = |(index, (row, json)): (usize, (Row, String))| {
        let (id, dataset) = (cases::id(&row.value, index, stem, prefix.as_deref()), Dataset::of(&row.value));
        let settings = settings.clone();
        Item::of_row(Some(id.clone()), row.line, move || cases::task(&id, dataset, &json, &settings))
    };
    let exit = common.destination.deliver(rows.into_iter().enumerate().map(item).collect(), context).await?;
    if doubtful > 0 {
        note(format!(
            "The wording of {} suggests several right answers, of which only one passes. Such tasks have the label \
             `{SEVERAL_ANSWERS_LABEL}`: leave them out, or write them with --out and add a checker.",
            count(doubtful, "row")
        ));
    }
    Ok(exit)
}
