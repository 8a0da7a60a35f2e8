//! `proctor report weekly`.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    cli::{
        context::Context,
        terminal::{Exit, input::one_of, note, refusal},
    },
    domain::ledger::Week,
    report::weekly::{ReportFormat, WeeklyReport, render},
};

#[derive(clap::Args)]
pub struct Args {
    /// An ISO week, such as 2026-W40 [default: the last one that is over]
    week: Option<Week>,
    /// Only this repository's deliverables
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// How to write the report [default: by the ending of --out, or else markdown]
    #[arg(long, value_parser = one_of(ReportFormat::ALL, ReportFormat::as_str))]
    format: Option<ReportFormat>,
    /// Write the report to a file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let client = context.client()?;
    let json = client.weekly_report(args.week, args.repo.clone()).await?;
    let report: WeeklyReport = serde_json::from_str(json.get())?;
    let changes = client.weekly_corrections(report.week).await?.changes;
    let by_ending = || args.out.as_ref()?.extension()?.to_str()?.to_lowercase().parse().ok();
    let mut text = render(json.get(), args.format.or_else(by_ending).unwrap_or(ReportFormat::Markdown))?;
    if let Some(path) = &args.out {
        std::fs::write(path, &text).map_err(|error| refusal(format!("cannot write {}: {error}", path.display())))?;
        text = format!("{}\nWrote {}.", report.summary, path.display());
    }
    context.out.result(&json, || text)?;
    if !changes.is_empty() && args.repo.is_none() {
        note(format!("Correction: facts recorded after the report of {} was issued change its figures.", report.week));
        changes
            .iter()
            .for_each(|change| note(format!("  {} was {}, and is now {}", change.figure, change.was, change.now)));
    }
    Ok(Exit::Success)
}
