//! A run: one go at a task, with its attempts, judged against the task's budget.

use std::collections::BTreeMap;

use crate::{
    domain::{
        experiment::Budget,
        submission::record::Record,
        verdict::{Class, Outcome},
    },
    report::experiment::{Observation, Study},
};

pub const PASS: &str = "pass";
pub const NEVER_SENT: &str = "never_sent";
pub const DISTANCE: &str = "distance";
pub const RESOURCES: [&str; 4] = ["cost_usd", "tokens", "elapsed_seconds", "model_calls"];

pub struct Run<'a> {
    pub task: &'a str,
    pub trials: Vec<&'a Observation>,
    /// How each trial ended.
    pub words: Vec<&'static str>,
    pub labels: BTreeMap<&'a str, &'a str>,
}

pub fn used(record: &Record, resource: &str) -> Option<f64> {
    match resource {
        "cost_usd" => record.cost_usd,
        "tokens" => record.total_tokens().map(|tokens| tokens as f64),
        "elapsed_seconds" => record.elapsed_seconds,
        "model_calls" => record.model_calls.map(|calls| calls as f64),
        _ => None,
    }
}

impl<'a> Run<'a> {
    pub fn new(study: &'a Study, task: &'a str, trials: Vec<&'a Observation>) -> Self {
        let words = judge(&trials, study.task_budgets.get(task).unwrap_or(&study.budget));
        let mut labels = BTreeMap::new();
        for record in trials.iter().map(|trial| &trial.record) {
            let distance = record.novelty_distance.map(|distance| distance.as_str());
            let known =
                [(DISTANCE, distance), ("family", record.family_id.as_deref()), ("suite", record.suite.as_deref())];
            labels.extend(known.into_iter().filter_map(|(name, value)| Some((name, value?))));
        }
        // The task's own labels come last, so that a harness cannot move a task to another stratum.
        for (name, value) in trials.iter().map(|trial| &trial.labels).chain(study.task_labels.get(task)).flatten() {
            labels.insert(if name == "novelty_distance" { DISTANCE } else { name }, value);
        }
        Self { task, trials, words, labels }
    }

    pub fn solved(&self) -> bool {
        self.words.contains(&PASS)
    }

    /// A failure stays one even if a later attempt was aborted.
    pub fn errored(&self) -> bool {
        !self.trials.is_empty() && self.trials.iter().all(|trial| trial.outcome == Some(Outcome::Error))
    }

    pub fn ending(&self) -> &'static str {
        if self.solved() {
            return PASS;
        }
        let last_scored = self.trials.iter().rposition(|trial| trial.outcome != Some(Outcome::Error));
        last_scored.map(|at| &self.words[at]).or(self.words.last()).copied().unwrap_or(NEVER_SENT)
    }

    pub fn label(&self, name: &str) -> Option<&'a str> {
        self.labels.get(name).copied()
    }

    pub fn batch(&self) -> Option<&'a str> {
        self.trials.first()?.record.batch.as_deref()
    }

    pub fn seed(&self) -> Option<&'a str> {
        self.trials.first()?.record.seed.as_deref()
    }

    /// By all its attempts; unknown if one of them does not say.
    pub fn used(&self, resource: &str) -> Option<f64> {
        self.trials.first()?;
        self.trials.iter().map(|trial| used(&trial.record, resource)).sum()
    }

    /// The latest attempt's that has it.
    pub fn score(&self, name: &str) -> Option<f64> {
        self.trials.iter().rev().find_map(|trial| trial.record.scores.as_ref()?.get(name).copied())
    }

    pub fn share(&self) -> Option<f64> {
        Some(f64::from(self.solved()))
    }
}

fn judge(trials: &[&Observation], budget: &Budget) -> Vec<&'static str> {
    let mut left: Vec<_> = budget.limits().map(|(name, limit)| (name, limit * (1.0 + 1e-9))).collect();
    let mut unknown = false;
    let word = |trial: &&Observation| {
        for (resource, left) in &mut left {
            match used(&trial.record, resource) {
                Some(amount) => *left -= amount,
                None => unknown |= trial.outcome != Some(Outcome::Error),
            }
        }
        match trial.outcome {
            None => "pending",
            Some(Outcome::Pass) if trial.class.is_some_and(|class| class != Class::Strict) => "not_strict",
            Some(Outcome::Pass) if left.iter().any(|(_, left)| *left < 0.0) => "over_budget",
            // Otherwise leaving out the cost would be a way to stay within the budget.
            Some(Outcome::Pass) if unknown => "budget_unknown",
            Some(Outcome::Pass) => PASS,
            Some(outcome) => trial.reason.map_or(outcome.as_str(), |reason| reason.as_str()),
        }
    };
    trials.iter().map(word).collect()
}
