//! `proctor gate`.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    app::wire::{GateTaskView, GateView, GenerationView, NewGate, NewGeneration},
    cli::{
        context::Context,
        terminal::{Exit, Fields, input, note, refusal, table, time},
    },
    domain::{InvalidInput, experiment::gate::Bit, text::some_of},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Put a self-improving loop behind a held-out slice
    Create(CreateArgs),
    /// Submit a generation. Exits with 0 for "go" and 1 for "stop"
    Submit(SubmitArgs),
    /// Show a gate's generations, and to staff the held-out scores and why it stopped
    Show {
        /// The gate's id
        id: String,
    },
    /// List gates, newest first
    List,
}

#[derive(clap::Args)]
pub struct CreateArgs {
    /// A name for the gate
    id: String,
    /// The one principal who may submit generations
    #[arg(long, value_name = "NAME")]
    agent: String,
    /// The tasks that the loop selects on
    #[arg(long, required = true, num_args = 1.., value_name = "TASK")]
    seen: Vec<String>,
    /// The tasks from which it learns only "go" or "stop"
    #[arg(long, required = true, num_args = 1.., value_name = "TASK")]
    held_out: Vec<String>,
    /// The most that seen may lead held-out by, from 0 to 1 [default: 0.25]
    #[arg(long, value_name = "SHARE", value_parser = finite)]
    gap_limit: Option<f64>,
    /// Stop after this many generations in a row above the limit [default: 2]
    #[arg(long, value_name = "N")]
    gap_patience: Option<i32>,
    /// Stop after this many generations without a better held-out score [default: 8]
    #[arg(long, value_name = "N")]
    stall_patience: Option<i32>,
    /// Generations that the held-out tasks may take through all gates [default: the budget they have, or 20]
    #[arg(long, value_name = "N")]
    query_budget: Option<i32>,
    /// How long after a generation its bit is released [default: enough for every task's time limit]
    #[arg(long, value_name = "SECONDS", value_parser = finite)]
    release_seconds: Option<f64>,
}

#[derive(clap::Args)]
pub struct SubmitArgs {
    /// The gate's id
    id: String,
    /// JSON Lines or an array, with a submission such as {"task": "t", "answer": {}} for each task; - is stdin
    file: PathBuf,
    /// A label for each of its trials
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = input::label)]
    labels: Vec<(String, String)>,
    /// Return once it is accepted
    #[arg(long)]
    no_wait: bool,
}

/// JSON would carry anything else as `null`, which means the default.
fn finite(given: &str) -> Result<f64, InvalidInput> {
    given.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("write a number".into())
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<Exit> {
    let client = context.client()?;
    let gate = match command {
        Command::Submit(args) => return submit(args, context).await,
        Command::List => {
            let gates = client.gates().await?;
            return context.out.result(&gates, || list(&gates)).map(|()| Exit::Success);
        }
        Command::Show { id } => client.gate(&id).await?,
        Command::Create(args) => {
            let new = NewGate {
                id: args.id,
                agent: args.agent,
                seen: args.seen,
                held_out: args.held_out,
                gap_limit: args.gap_limit,
                gap_patience: args.gap_patience,
                stall_patience: args.stall_patience,
                query_budget: args.query_budget,
                release_seconds: args.release_seconds,
            };
            client.create_gate(&new).await?
        }
    };
    context.out.result(&gate, || described(&gate)).map(|()| Exit::Success)
}

async fn submit(args: SubmitArgs, context: &Context) -> Result<Exit> {
    let submissions = input::rows(&args.file)?.iter().map(|row| row.parse()).collect::<Result<_, InvalidInput>>();
    let submissions = submissions.map_err(|cause| refusal(format!("{}: {cause}", args.file.display())))?;
    let (client, new) = (context.client()?, NewGeneration { submissions, labels: Some(input::labels(&args.labels)?) });
    let mut generation = client.submit_generation(&args.id, &new).await?;
    note(format!("Generation {} is accepted. Its bit is due at {}.", generation.number, time(generation.release_at)));
    if !args.no_wait {
        generation = client.decided(&args.id, generation).await?;
    }
    context.out.result(&generation, || generations(std::slice::from_ref(&generation)))?;
    Ok(if generation.decision == Some(Bit::Stop) { Exit::Fail } else { Exit::Success })
}

fn list(gates: &[GateView]) -> String {
    let row = |gate: &GateView| {
        let reason = gate.review.as_ref().and_then(|review| review.stop_reason);
        let state = reason.map_or(gate.state.to_string(), |reason| format!("{} ({reason})", gate.state));
        let queries = format!("{}/{}", gate.queries_used, gate.query_budget);
        [gate.id.clone(), time(gate.created_at), gate.agent.clone(), queries, state]
    };
    match gates.is_empty() {
        true => "No gates.".to_owned(),
        false => table(["GATE", "CREATED", "AGENT", "QUERIES", "STATE"], gates.iter().map(row)),
    }
}

fn described(gate: &GateView) -> String {
    let tasks = |tasks: &[GateTaskView]| some_of(tasks.iter().map(|one| format!("{}@{}", one.task, one.version)));
    let (limit, gap, stall) = (100.0 * gate.gap_limit, gate.gap_patience, gate.stall_patience);
    let mut fields = Fields::default();
    fields
        .add("agent", &gate.agent)
        .add("seen", tasks(&gate.seen))
        .add("held out", tasks(&gate.held_out))
        .add("stops at", format!("{gap} in a row with a gap above {limit:.1} points, or {stall} with no held-out gain"))
        .add("queries", format!("{} of {}", gate.queries_used, gate.query_budget))
        .add("release", format!("{} s after each generation", gate.release_seconds));
    if let Some(review) = &gate.review {
        let (seen, held_out) = (review.seen_points_per_item, review.held_out_points_per_item);
        fields
            .add("resolution", format!("one item is {seen:.1} points seen and {held_out:.1} held out"))
            .each("stopped", &review.explanation)
            .each("note", &review.notes);
    }
    let heading = fields.under(&format!("{}: {}", gate.id, gate.state));
    format!("{heading}\n\n{}", generations(gate.generations.as_deref().unwrap_or_default()))
}

fn generations(all: &[GenerationView]) -> String {
    let rows = all.iter().map(|one| {
        let [seen, held_out, gap, decision, remark] = one.cells();
        [one.number.to_string(), seen, held_out, gap, decision, remark]
    });
    match all.first() {
        None => "No generations yet.".to_owned(),
        Some(one) if one.review.is_some() => table(["GENERATION", "SEEN", "HELD OUT", "GAP", "DECISION", ""], rows),
        Some(_) => {
            table(["GENERATION", "SEEN", "DECISION"], rows.map(|[number, seen, _, _, bit, _]| [number, seen, bit]))
        }
    }
}
