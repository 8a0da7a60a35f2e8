//! `proctor deliverable`.

use anyhow::Result;

use super::Filter;
use crate::{
    app::wire::{DeliverableView, NewDeliverable, NewExclusion, NewReview, WhichCount},
    cli::{
        context::Context,
        terminal::{
            Exit, Limit,
            input::{self, one_of},
            table, time,
        },
    },
    domain::{ledger::Count, verdict::Claim},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Register a piece of closed work
    Add(Add),
    /// List deliverables, the last closed first
    List(List),
    /// Give a deliverable a loose verdict
    Review {
        /// The deliverable's key
        key: String,
        /// Your opinion
        #[arg(value_parser = one_of(Claim::ALL, Claim::as_str))]
        outcome: Claim,
        /// Why
        #[arg(long)]
        comment: Option<String>,
        /// The model that judged, if it was not a person
        #[arg(long, value_name = "NAME")]
        model: Option<String>,
    },
    /// Take a deliverable out of coverage
    Exclude {
        /// The deliverable's key
        key: String,
        /// Shown in every report
        #[arg(long)]
        reason: String,
    },
}

#[derive(clap::Args)]
pub struct Add {
    /// Its name elsewhere, such as PR-481
    key: String,
    /// The principal that did the work [default: you, if you are an agent]
    #[arg(long)]
    agent: Option<String>,
    /// What sort of work it is
    #[arg(long)]
    kind: Option<String>,
    /// [default: now]
    #[arg(long, value_name = "TIME")]
    closed_at: Option<String>,
    /// What the agent says of it
    #[arg(long, value_parser = one_of(Claim::ALL, Claim::as_str))]
    claim: Option<Claim>,
    /// Count only a trial of exactly this submission
    #[arg(long, value_name = "SHA256")]
    submission_hash: Option<String>,
    /// May be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = input::label)]
    labels: Vec<(String, String)>,
}

#[derive(clap::Args)]
pub struct List {
    /// Only those behind this count of `proctor coverage`, such as unchecked
    #[arg(long, value_name = "NAME", value_parser = one_of(Count::ALL, Count::as_str), hide_possible_values = true)]
    count: Option<Count>,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    limit: Limit,
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<Exit> {
    let (client, out) = (context.client()?, context.out);
    match command {
        Command::Add(Add { key, agent, kind, closed_at, claim, submission_hash, labels }) => {
            let new = NewDeliverable {
                key,
                agent,
                kind,
                closed_at,
                claim,
                submission_hash,
                labels: Some(input::labels(&labels)?),
            };
            let registered = client.register(&new).await?;
            let when = if registered.deliverables == 0 { "was already" } else { "is" };
            out.result(&registered, || format!("{} {when} registered.", new.key))?;
        }
        Command::List(List { count, filter, limit }) => {
            let found = client.deliverables(&filter.query()?, WhichCount { count }, limit.to_fetch()).await?;
            limit.print(out, &found, "latest", |found| match found.is_empty() {
                true => "No deliverables.".to_owned(),
                false => table(["KEY", "CLOSED", "AGENT", "KIND", "CLASS", "OUTCOME", "BASIS"], found.iter().map(row)),
            })?;
        }
        Command::Review { key, outcome, comment, model } => {
            let review = client.review(&NewReview { deliverable: key, outcome, comment, judge: None, model }).await?;
            out.result(&review, || format!("{} has a loose {outcome}, by a {}.", review.deliverable, review.judge))?;
        }
        Command::Exclude { key, reason } => {
            out.result(&client.exclude(&key, &NewExclusion { reason }).await?, || format!("{key} is excluded."))?;
        }
    }
    Ok(Exit::Success)
}

fn row(one: &DeliverableView) -> [String; 7] {
    let class =
        if one.exclusion.is_some() { "excluded" } else { one.class.map_or("unverified", |class| class.as_str()) };
    let (outcome, basis) = (one.outcome.map_or("", Claim::as_str), one.basis.map_or("", |basis| basis.as_str()));
    let outcome =
        outcome.to_owned() + &one.warnings().map(|warning| format!(" ({warning} on record)")).collect::<String>();
    [&one.key, &time(one.closed_at), &one.agent, &one.kind, class, outcome.trim_start(), basis].map(str::to_owned)
}
