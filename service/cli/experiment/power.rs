//! `proctor power`.

use anyhow::Result;
use serde_json::json;

use crate::{
    cli::{
        context::Context,
        terminal::{Exit, Fields, refusal},
    },
    domain::InvalidInput,
    stats::{detectable_gain, paired_tasks, tasks_per_arm},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("question").required(true).args(["target", "gain", "tasks"]))]
pub struct Args {
    /// The control's solve rate, such as 0.6 or 60%
    #[arg(long, value_name = "RATE", value_parser = share)]
    baseline: f64,
    /// The solve rate to tell from it
    #[arg(long, value_name = "RATE", value_parser = share)]
    target: Option<f64>,
    /// The same, as a gain over the baseline
    #[arg(long, value_parser = share)]
    gain: Option<f64>,
    /// Ask instead what gain this many tasks per arm can detect
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    tasks: Option<u64>,
    /// The share of tasks that only the worse arm solves [default: as if the arms' results were unrelated]
    #[arg(long, value_name = "SHARE", value_parser = share, conflicts_with = "tasks")]
    losses: Option<f64>,
    /// The chance of detecting a gain that is there
    #[arg(long, default_value = "0.8", value_parser = share)]
    power: f64,
    /// The chance of detecting one that is not, two-sided
    #[arg(long, default_value = "0.05", value_parser = share)]
    alpha: f64,
}

pub fn share(text: &str) -> Result<f64, InvalidInput> {
    let share =
        text.strip_suffix('%').map_or(text.parse(), |percent| percent.parse().map(|percent: f64| percent / 100.0));
    share
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a share from 0 to 1, or a percentage such as 60%".into())
}

fn percent(share: f64) -> String {
    format!("{}%", (share * 1e4).round() / 100.0)
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    if !(0.0 < args.alpha && args.alpha < args.power && args.power < 1.0) {
        return Err(refusal("--alpha must be above 0, and --power between it and 1"));
    }
    match args.tasks {
        Some(tasks) => gain_within_reach(&args, tasks, context),
        None => tasks_needed(&args, context),
    }
    .map(|()| Exit::Success)
}

fn tasks_needed(args: &Args, context: &Context) -> Result<()> {
    let Args { baseline, power, alpha, .. } = *args;
    let target = args.target.unwrap_or(((baseline + args.gain.unwrap_or(0.0)) * 1e12).round() / 1e12);
    let per_arm = tasks_per_arm(baseline, target, power, alpha)
        .ok_or_else(|| refusal("the target must differ from the baseline, and be at most 100%"))?;
    let (worse, better) = (baseline.min(target), baseline.max(target));
    let (losses, most) = (args.losses.unwrap_or(worse * (1.0 - better)), worse.min(1.0 - better));
    let paired = paired_tasks(losses + better - worse, losses, power, alpha)
        .filter(|_| losses <= most + 1e-9)
        .ok_or_else(|| refusal(format!("at these rates --losses is at most {}", percent(most))))?;
    let value = json!({"baseline": baseline, "target": target, "power": power, "alpha": alpha,
        "tasks_per_arm": per_arm, "paired_tasks": paired, "losses": losses});
    context.out.result(&value, || {
        Fields::default()
            .add("different tasks", format!("{per_arm} tasks per arm"))
            .add("the same tasks", format!("{paired} tasks, if the worse arm alone solves {} of them", percent(losses)))
            .add("note", "repeats of a task do not count as further tasks")
            .under(&format!(
                "To tell {} from {}, with power {power} at two-sided {alpha}:",
                percent(target),
                percent(baseline)
            ))
    })
}

fn gain_within_reach(args: &Args, tasks: u64, context: &Context) -> Result<()> {
    let Args { baseline, power, alpha, .. } = *args;
    let gain = detectable_gain(baseline, tasks, power, alpha);
    let value = json!({"baseline": baseline, "tasks_per_arm": tasks, "power": power, "alpha": alpha,
        "detectable_gain": gain, "points_per_task": 100.0 / tasks as f64});
    context.out.result(&value, || {
        let reach = match gain {
            Some(gain) => format!("a rise from {} to {} or more", percent(baseline), percent(baseline + gain)),
            None => format!("no rise from {}, not even to 100%", percent(baseline)),
        };
        format!("With power {power} at two-sided {alpha}, arms of {tasks} detect {reach}.")
    })
}
