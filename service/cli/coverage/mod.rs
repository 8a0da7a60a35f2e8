//! `proctor coverage`.

pub(super) mod deliverable;
pub(super) mod report;

use anyhow::Result;

use super::{
    context::Context,
    terminal::{Exit, Fields, table, time},
};
use crate::{
    app::wire::{CoverageQuery, GroupBy},
    domain::ledger::Count,
    report::coverage::Coverage,
};

/// Which deliverables. A bare date, or a time with no offset, is in the server's time zone.
#[derive(clap::Args)]
pub struct Filter {
    /// Closed at or after this time or date
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Closed before this time or date
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Closed in this ISO week, such as 2026-W40
    #[arg(long)]
    week: Option<String>,
    /// Leave out facts recorded after this time, or after this ledger entry
    #[arg(long, value_name = "TIME|N")]
    as_of: Option<String>,
    /// Only this agent's
    #[arg(long)]
    agent: Option<String>,
    /// Only of this kind
    #[arg(long)]
    kind: Option<String>,
    /// Only in this repository
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// Only with this label; may be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = crate::cli::terminal::input::label)]
    labels: Vec<(String, String)>,
}

impl Filter {
    pub fn query(self) -> Result<CoverageQuery> {
        let Self { from, to, week, as_of, agent, kind, repo, labels } = self;
        let label =
            (!labels.is_empty()).then_some(serde_json::to_string(&crate::cli::terminal::input::labels(&labels)?)?);
        Ok(CoverageQuery { from, to, week, as_of, agent, kind, repo, label })
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    /// agent, kind, repo, week or label:NAME
    #[arg(long, visible_alias = "by", value_name = "WHAT")]
    group_by: Option<String>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let coverage = context.client()?.coverage(&args.filter.query()?, &GroupBy { group_by: args.group_by }).await?;
    context.out.result(&coverage, || describe(&coverage))?;
    Ok(Exit::Success)
}

fn describe(coverage: &Coverage) -> String {
    let (counts, rates) = (&coverage.tally.counts, &coverage.tally.rates);
    let bound = |word, at: Option<_>| at.map(|at| format!(" {word} {}", time(at))).unwrap_or_default();
    let window = bound("from", coverage.window.from) + &bound("until", coverage.window.to);
    let mut fields = Fields::default();
    fields
        .each("only", coverage.filters.iter().map(|(name, value)| format!("{name} {value}")))
        .add("closed", format!("{} ({} excluded, {} eligible)", counts.closed, counts.excluded, counts.eligible))
        .add("checked", format!("{}, of which {} passed", counts.checked, counts.passed))
        .add("strict", rates.strict)
        .add("loose", rates.loose)
        .add("self only", rates.self_only)
        .add("unverified", rates.unverified);
    let mut parts = vec![fields.under(&format!("Work closed{window}, as of {} (95% intervals)", time(coverage.as_of)))];
    let details = Count::ALL.iter().filter(|count| **count >= Count::NeedsReview && counts.get(**count) > 0);
    let details: Vec<_> = details
        .map(|count| [count.to_string(), counts.get(*count).to_string(), count.definition().to_owned()])
        .collect();
    if !details.is_empty() {
        parts.push(table(["COUNT", "N", "MEANING"], details));
    }
    if let Some(by) = &coverage.group_by {
        let rows = coverage.groups.iter().map(|group| {
            let (key, counts) = (group.key.clone().unwrap_or_else(|| "(none)".to_owned()), &group.tally.counts);
            let [loose, self_only, unverified, excluded] =
                [counts.loose, counts.self_only, counts.unverified, counts.excluded].map(|n| n.to_string());
            [key, group.tally.rates.strict.to_string(), loose, self_only, unverified, excluded]
        });
        parts.push(table([&by.to_uppercase(), "STRICT", "LOOSE", "SELF ONLY", "UNVERIFIED", "EXCLUDED"], rows));
    }
    parts
        .push("`proctor deliverable list --count NAME`, with the same options, lists those behind a count.".to_owned());
    parts.join("\n\n")
}
