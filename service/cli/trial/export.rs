//! `proctor trial export`.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{
    app::wire::{AnnotationView, TrialFilter, TrialView},
    cli::{
        context::Context,
        exit::{Exit, refusal},
        input::{self, one_of},
        output::{count, escaped_json},
    },
    domain::{
        record_values::{FieldValue, Reading},
        verdict::{Class, Outcome, Reason},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the JSON Lines [default: standard output]
    file: Option<PathBuf>,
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

pub async fn run(args: Args, context: &Context) -> Result<Exit> {
    let Args { file, task, principal, deliverable, outcome, experiment, arm, label } = args;
    let client = context.client()?;
    let trials = client.trials(&TrialFilter { task, principal, deliverable, outcome }, usize::MAX).await?;
    let task_labels: BTreeMap<_, _> = client.tasks().await?.into_iter().map(|task| (task.id, task.labels)).collect();
    let mut rows = Vec::new();
    for mut trial in trials.into_iter().rev() {
        if !label.iter().all(|(name, value)| trial.labels.get(name) == Some(value)) {
            continue;
        }
        if trial.annotations.len() == AnnotationView::SHOWN_ON_TRIAL {
            trial.annotations = client.annotations(trial.id).await?;
        }
        let mut row = row(&trial);
        row["task_labels"] = json!(task_labels.get(&trial.task));
        let fits = |field: &str, wanted: &Option<String>| wanted.as_ref().is_none_or(|wanted| row[field] == *wanted);
        if fits("experiment", &experiment) && fits("arm", &arm) {
            rows.push(row);
        }
    }
    let Some(path) = file.filter(|path| path != "-") else {
        return match write(&rows, io::stdout().lock()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Exit::Success),
            written => written.context("cannot write to standard output").map(|()| Exit::Success),
        };
    };
    let name = path.display().to_string();
    save(&rows, &path).map_err(|error| refusal(format!("cannot write {name}: {error}")))?;
    let text = || format!("Wrote {} to {name}.", count(rows.len(), "trial"));
    context.out.result(&json!({"file": name, "trials": rows.len()}), text).map(|()| Exit::Success)
}

/// What the service knows stands at the top, even as null, so that nothing in `record` can pass for it.
fn row(trial: &TrialView) -> Value {
    let verdict = trial.verdict.as_ref();
    let provenance = verdict.map(|verdict| &verdict.provenance);
    let design = |field: &str| {
        let recorded = trial.record.get(field).and_then(|value| String::read(value, Reading::Typed));
        recorded.or_else(|| trial.labels.get(field).cloned())
    };
    let scored = verdict.filter(|verdict| verdict.outcome != Outcome::Error);
    json!({
        "trial_id": trial.id, "task_id": trial.task, "task_version": trial.version, "attempt": trial.attempt,
        "experiment": design("experiment"), "arm": design("arm"), "phase": design("phase"),
        "principal": trial.principal, "submitted_at": trial.submitted_at, "deliverable": trial.deliverable,
        "state": trial.state, "revoked": trial.revoked, "after_full_feedback": trial.after_full_feedback,
        "claim": trial.claim,
        "passed": scored.map(|verdict| verdict.outcome == Outcome::Pass),
        "outcome": verdict.map(|verdict| verdict.outcome),
        "reason": verdict.map(|verdict| verdict.reason),
        "edited": scored.and_then(|verdict| edited(verdict.reason)),
        "class": verdict.map(|verdict| verdict.class),
        "isolation": verdict.map(|verdict| verdict.isolation),
        "verdict_origin": verdict.map(|_| "proctor"),
        "verdict_author_outside_write_set": verdict.map(|verdict| verdict.class == Class::Strict),
        "verifier_hash": provenance.map(|from| &from.verifier_hash),
        "prompt_hash": provenance.map(|from| &from.prompt_hash),
        "start_state_hash": provenance.map(|from| &from.start_state_hash),
        "submission_hash": provenance.map(|from| &from.submission_hash),
        "image_id": provenance.map(|from| &from.image_id),
        "labels": trial.labels, "record": trial.record, "annotations": trial.annotations,
    })
}

/// A pass does not say: on some tasks the right answer is to change nothing.
fn edited(reason: Option<Reason>) -> Option<bool> {
    reason.map(|reason| reason != Reason::EmptySubmission)
}

fn write(rows: &[Value], to: impl Write) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    rows.iter().try_for_each(|row| writeln!(to, "{}", escaped_json(&row.to_string())))?;
    to.flush()
}

/// A failed export must not destroy the one before it. A pipe or a device is written to, never replaced.
fn save(rows: &[Value], path: &Path) -> io::Result<()> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if target.exists() && !target.is_file() {
        return write(rows, fs::File::create(&target)?);
    }
    let mut staged = NamedTempFile::new_in(target.parent().unwrap_or(Path::new(".")))?;
    write(rows, &mut staged)?;
    staged.persist(&target).map(drop).map_err(|failed| failed.error)
}
