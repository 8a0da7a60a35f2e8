//! `proctor submit`.

pub mod bulk;
mod edits;
mod predictions;
mod samples;
mod tally;

use std::{
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::ArgGroup;
use serde_json::{Map, Value};

use super::{
    context::Context,
    terminal::{
        Exit,
        input::{self, one_of},
        refusal,
    },
    trial::{show, view},
};
use crate::{
    app::wire::NewTrial,
    domain::{text, verdict::Claim},
};

pub use edits::file_edits;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("work").args(["folder", "patch", "answer", "completion", "samples", "predictions"])))]
pub struct Args {
    /// The task's id
    #[arg(required_unless_present_any = ["samples", "predictions"], conflicts_with = "run")]
    task: Option<String>,
    /// A checkout, or any copy of the whole workspace [default: the current folder, if it is a checkout]
    folder: Option<PathBuf>,
    /// The folder holds only the changed files: delete nothing
    #[arg(long, requires = "folder")]
    overlay: bool,
    /// Also send the files that git ignores
    #[arg(long, conflicts_with_all = ["patch", "answer", "completion", "samples", "predictions"])]
    no_ignore: bool,
    /// A unified diff; - is standard input
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    /// A value for each item of an answer key
    #[arg(long, value_name = "FILE|JSON")]
    answer: Option<String>,
    /// The text that completes the task's file
    #[arg(long, value_name = "FILE")]
    completion: Option<PathBuf>,
    /// What the agent says of its own work
    #[arg(long, value_parser = one_of(Claim::ALL, Claim::as_str))]
    claim: Option<Claim>,
    /// The deliverable that the trial vouches for
    #[arg(long, value_name = "KEY")]
    deliverable: Option<String>,
    /// Recorded with the trial; may be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = input::label)]
    labels: Vec<(String, String)>,
    /// By default the latest that is not revoked, which is the only one that an agent gets
    #[arg(long)]
    version: Option<i32>,
    /// Return once the trial is queued
    #[arg(long)]
    no_wait: bool,
    /// What the harness observed, such as cost and tokens
    #[arg(long, value_name = "FILE|JSON", conflicts_with = "samples")]
    record: Option<String>,

    /// The experiment to join, which pins the task's version
    #[arg(long, value_name = "ID", help_heading = "Experiments")]
    experiment: Option<String>,
    /// The arm that was run
    #[arg(long, help_heading = "Experiments")]
    arm: Option<String>,
    /// The phase that was run
    #[arg(long, help_heading = "Experiments")]
    phase: Option<String>,

    /// Grade rows of `task_id` and `completion` or `solution`, or EvalPlus's folder of samples, and print pass@k
    #[arg(long, value_name = "FILE|DIR", help_heading = "Many samples")]
    #[arg(conflicts_with_all = ["task", "no_wait", "version", "deliverable"])]
    samples: Option<PathBuf>,
    /// The values of k
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "1,10,100",
        conflicts_with = "task",
        help_heading = "Many samples"
    )]
    k: Vec<NonZeroU32>,
    /// Write human-eval's results file
    #[arg(long, value_name = "FILE", conflicts_with = "task", help_heading = "Many samples")]
    results: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Many samples")]
    bulk: bulk::Options,

    /// Grade SWE-bench predictions, and write that harness's reports
    #[arg(long, value_name = "FILE", help_heading = "SWE-bench")]
    #[arg(conflicts_with_all = ["task", "no_wait", "version", "deliverable", "record", "k", "results"])]
    predictions: Option<PathBuf>,
    #[command(flatten, next_help_heading = "SWE-bench")]
    swebench: predictions::Args,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let mut trial = NewTrial {
        task: args.task.clone().unwrap_or_default(),
        version: args.version,
        claim: args.claim,
        deliverable: args.deliverable.clone(),
        labels: Some(input::labels(&args.labels)?),
        record: args.record.as_deref().map(record).transpose()?,
        experiment: args.experiment.clone(),
        arm: args.arm.clone(),
        phase: args.phase.clone(),
        ..NewTrial::default()
    };
    if let Some(file) = &args.samples {
        return samples::run(file, &args, &trial, context).await;
    }
    if let Some(file) = &args.predictions {
        return predictions::run(file, &args.swebench, &args.bulk, &trial, context).await;
    }
    let client = context.client()?;
    if let Some(file) = &args.patch {
        let patch = input::bytes(file)?;
        match text::decode(&patch) {
            Ok(text) => trial.patch = Some(text),
            Err(_) => edits::from_raw_patch(&client, &mut trial, &patch).await?,
        }
    } else if let Some(given) = &args.answer {
        trial.answer = Some(json("--answer", given)?);
    } else if let Some(file) = &args.completion {
        trial.completion = Some(input::text(file)?);
    } else {
        edits::from_folder(&client, &mut trial, &args).await?;
    }
    let trial = client.submit(&trial, !args.no_wait).await?;
    let (trial, exit) = if args.no_wait { (trial, Exit::Success) } else { show::wait(&client, trial).await? };
    context.out.result(&trial, || view::describe(&trial, false))?;
    Ok(exit)
}

fn record(given: &str) -> Result<Map<String, Value>> {
    match json("--record", given)? {
        Value::Object(fields) => Ok(fields),
        _ => Err(refusal("--record must be a JSON object")),
    }
}

fn json(flag: &str, given: &str) -> Result<Value> {
    let is_inline = given.trim_start().starts_with(['{', '[']) && !Path::new(given).exists();
    let (name, json) = if is_inline { (flag, given.to_owned()) } else { (given, input::text(given.as_ref())?) };
    serde_json::from_str(&json).map_err(|error| refusal(format!("{name} is not valid JSON: {error}")))
}
