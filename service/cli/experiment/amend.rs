//! `proctor experiment amend`.

use anyhow::Result;
use serde_json::{Map, Value};

use super::view;
use crate::{
    app::wire::NewAmendment,
    cli::{
        context::Context,
        terminal::{input, refusal},
    },
    domain::{
        experiment::{Budget, Changes},
        text::suggest,
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// The experiment's id
    experiment: String,
    /// Why; the report shows it
    #[arg(long)]
    reason: String,
    /// Set a limit of the budget per task, or lift it with NAME=none; may be repeated
    #[arg(long, value_name = "NAME=LIMIT", value_parser = input::label)]
    budget: Vec<(String, String)>,
    /// The same for the total budget
    #[arg(long, value_name = "NAME=LIMIT", value_parser = input::label)]
    total_budget: Vec<(String, String)>,
    /// The attempts allowed in each cell
    #[arg(long)]
    attempts: Option<u32>,
    /// May be repeated
    #[arg(long, value_name = "ID[@VERSION]")]
    add_task: Vec<String>,
    /// A task that has no trials; may be repeated
    #[arg(long, value_name = "ID")]
    drop_task: Vec<String>,
    /// May be repeated
    #[arg(long, value_name = "NAME")]
    add_agent: Vec<String>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let client = context.client()?;
    let plan = client.experiment(&args.experiment).await?.plan;
    let changes = Changes {
        budget: changed("--budget", plan.budget, &args.budget)?,
        total_budget: changed("--total-budget", plan.total_budget, &args.total_budget)?,
        attempts: args.attempts,
        add_agents: args.add_agent,
        add_tasks: args.add_task,
        drop_tasks: args.drop_task,
    };
    let amendment = client.amend_experiment(&args.experiment, &NewAmendment { reason: args.reason, changes }).await?;
    context.out.result(&amendment, || format!("Amended: {}", view::amendment(&amendment)))
}

/// The budget with these limits set, and its others kept.
fn changed(flag: &str, budget: Budget, limits: &[(String, String)]) -> Result<Option<Budget>> {
    if limits.is_empty() {
        return Ok(None);
    }
    let mut fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(budget)?)?;
    for (name, limit) in limits {
        let number = || limit.parse().map_err(|_| refusal(format!("{flag}: {limit} is neither a number nor `none`")));
        fields.insert(name.clone(), if limit == "none" { Value::Null } else { Value::Number(number()?) });
    }
    let budget = serde_json::from_value(Value::Object(fields));
    budget.map(Some).map_err(|error| refusal(format!("{flag}: {}", suggest(&error.to_string()))))
}
