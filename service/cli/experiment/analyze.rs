//! `proctor analyze`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::power::share;
use crate::{
    cli::{
        context::Context,
        terminal::{
            Exit,
            input::{self, one_of},
            refusal,
        },
    },
    domain::{experiment::Budget, text::some_of},
    formats::trial_log::{self, Missing, Options},
    report::experiment::{Study, analyse, document},
};

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, JSON or CSV with one run a row: its task, its arm and whether it passed. `-` is standard input
    file: PathBuf,
    /// The arm that the others are compared with
    #[arg(long, value_name = "ARM")]
    control: String,
    /// The phase before the change [default: one named `before` or `baseline`]
    #[arg(long, value_name = "PHASE")]
    before: Option<String>,
    /// Read a field from another column, such as arm=model. With no column, leave the field unread
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = input::label)]
    column: Vec<(String, String)>,
    /// Also give rates by this column
    #[arg(long, value_name = "COLUMN")]
    label: Vec<String>,
    /// What to do with a row that gives no result
    #[arg(long, default_value = "refuse", value_parser = one_of(Missing::ALL, Missing::as_str))]
    missing: Missing,
    /// A limit for each run, on cost_usd, tokens, elapsed_seconds or model_calls
    #[arg(long, value_name = "NAME=LIMIT", value_parser = input::label)]
    budget: Vec<(String, String)>,
    /// The gain for which the report states the tasks needed [default: 0.2]
    #[arg(long, value_parser = share)]
    gain: Option<f64>,
    /// Seeds the bootstrap
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Write the report to a file: HTML or JSON by its ending, or else Markdown
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let name = if args.file == Path::new("-") { "standard input".to_owned() } else { args.file.display().to_string() };
    let options = Options { columns: input::labels(&args.column)?, labels: args.label, missing: args.missing };
    let budget = budget(&args.budget)?;
    let log =
        trial_log::read(&input::bytes(&args.file)?, &options).map_err(|cause| refusal(format!("{name}: {cause}")))?;
    require("arm", &args.control, log.trials.iter().map(|seen| &seen.arm))?;
    if let Some(before) = &args.before {
        require("phase", before, log.trials.iter().flat_map(|seen| &seen.phase))?;
    }
    let report = analyse(&Study {
        title: format!("Analysis of {name}"),
        control: args.control,
        before: args.before,
        budget,
        seed: args.seed,
        gain: args.gain,
        graded_elsewhere: true,
        notes: log.notes,
        observations: log.trials,
        ..Study::default()
    });
    let Some(path) = args.out else {
        return context.out.result(&report, || document(&report).markdown()).map(|()| Exit::Success);
    };
    if path.canonicalize().is_ok_and(|out| args.file.canonicalize().is_ok_and(|file| file == out)) {
        return Err(refusal("--out names the file that is analysed; name another"));
    }
    let text = match path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
        Some("html" | "htm") => document(&report).html(),
        Some("json") => serde_json::to_string_pretty(&report)?,
        _ => document(&report).markdown(),
    };
    std::fs::write(&path, text).map_err(|error| refusal(format!("cannot write {}: {error}", path.display())))?;
    context.out.result(&report, || format!("Wrote {}.", path.display())).map(|()| Exit::Success)
}

fn require<'a>(what: &str, wanted: &String, found: impl Iterator<Item = &'a String>) -> Result<()> {
    match found.collect::<BTreeSet<_>>() {
        found if found.contains(wanted) => Ok(()),
        found if found.is_empty() => Err(refusal(format!("no row has the {what} `{wanted}`, or any other"))),
        found => Err(refusal(format!("no row has the {what} `{wanted}`; the file has {}", some_of(found)))),
    }
}

fn budget(limits: &[(String, String)]) -> Result<Budget> {
    let mut fields = serde_json::Map::new();
    for (name, limit) in input::labels(limits)? {
        let number = limit.parse::<serde_json::Number>().ok().filter(|_| !limit.starts_with('-'));
        let number = number.ok_or_else(|| refusal(format!("--budget {name} must be a number, 0 or more")))?;
        fields.insert(name, number.into());
    }
    serde_json::from_value(fields.into()).map_err(|error| refusal(format!("--budget: {error}")))
}
