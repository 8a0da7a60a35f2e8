//! The flags that choose trials, for `trial list` and `trial export`.

use anyhow::Result;

use crate::{
    app::wire::{TrialFilter, TrialView},
    cli::{
        client::Client,
        terminal::input::{self, one_of},
    },
    domain::{
        submission::record_values::{FieldValue, Reading},
        verdict::Outcome,
    },
};

#[derive(clap::Args)]
pub struct Filter {
    /// Only trials of this task
    #[arg(long)]
    task: Option<String>,
    /// Only trials by this principal
    #[arg(long)]
    principal: Option<String>,
    /// Only trials that name this deliverable
    #[arg(long, value_name = "KEY")]
    deliverable: Option<String>,
    /// Only trials with this outcome
    #[arg(long, value_parser = one_of(Outcome::ALL, Outcome::as_str))]
    outcome: Option<Outcome>,
    /// Only trials of this experiment
    #[arg(long, value_name = "NAME")]
    experiment: Option<String>,
    /// Only trials of this arm
    #[arg(long)]
    arm: Option<String>,
    /// Only trials with this label
    #[arg(long, value_name = "NAME=VALUE", value_parser = input::label)]
    label: Vec<(String, String)>,
}

impl Filter {
    /// The newest `most` trials that match, newest first.
    pub async fn trials(self, client: &Client, most: usize) -> Result<Vec<TrialView>> {
        let Self { task, principal, deliverable, outcome, experiment, arm, label } = self;
        // The server knows nothing of these three, so any trial may be the next that matches.
        let fetched = if experiment.is_some() || arm.is_some() || !label.is_empty() { usize::MAX } else { most };
        let trials = client.trials(&TrialFilter { task, principal, deliverable, outcome }, fetched).await?;
        let matches = |trial: &TrialView| {
            let fits = |field, wanted: &Option<String>| wanted.is_none() || design(trial, field) == *wanted;
            fits("experiment", &experiment)
                && fits("arm", &arm)
                && label.iter().all(|(name, value)| trial.labels.get(name) == Some(value))
        };
        Ok(trials.into_iter().filter(matches).take(most).collect())
    }
}

/// A trial's experiment, arm or phase: from its record, or else its labels.
pub fn design(trial: &TrialView, field: &str) -> Option<String> {
    let recorded = trial.record.get(field).and_then(|value| String::read(value, Reading::Typed));
    recorded.or_else(|| trial.labels.get(field).cloned())
}
