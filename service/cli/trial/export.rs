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

use super::{
    filter::{Filter, design},
    junit,
};
use crate::{
    app::wire::TrialView,
    cli::{
        client::Client,
        context::Context,
        terminal::{Exit, count, escaped_json, refusal},
    },
    domain::verdict::{Class, Outcome, Reason},
    formats::junit_report::{self, Case},
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write [default: standard output]
    file: Option<PathBuf>,
    /// JSON Lines with every field, or JUnit XML with a test case for each trial
    #[arg(long, value_enum, default_value = "jsonl")]
    format: Format,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Jsonl,
    Junit,
}

enum Export {
    Rows(Vec<Value>),
    Cases(Vec<Case>),
}

pub(crate) async fn run(Args { file, format, filter }: Args, context: &Context) -> Result<Exit> {
    let client = context.client()?;
    let mut trials = filter.trials(&client, usize::MAX).await?;
    trials.reverse();
    let total = trials.len();
    let export = match format {
        Format::Jsonl => Export::Rows(rows(&client, trials).await?),
        Format::Junit => Export::Cases(trials.iter().map(junit::case).collect()),
    };
    let Some(path) = file.filter(|path| path != "-") else {
        return match write(&export, io::stdout().lock()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Exit::Success),
            written => written.context("cannot write to standard output").map(|()| Exit::Success),
        };
    };
    let name = path.display().to_string();
    save(&export, &path).map_err(|error| refusal(format!("cannot write {name}: {error}")))?;
    let text = || format!("Wrote {} to {name}.", count(total, "trial"));
    context.out.result(&json!({"file": name, "trials": total}), text).map(|()| Exit::Success)
}

async fn rows(client: &Client, trials: Vec<TrialView>) -> Result<Vec<Value>> {
    let task_labels: BTreeMap<_, _> = client.tasks().await?.into_iter().map(|task| (task.id, task.labels)).collect();
    let mut rows = Vec::new();
    for mut trial in trials {
        if trial.more_annotations {
            trial.annotations = client.annotations(trial.id).await?;
        }
        let mut row = row(&trial);
        row["task_labels"] = json!(task_labels.get(&trial.task));
        rows.push(row);
    }
    Ok(rows)
}

/// What the service knows stands at the top, even as null, so that nothing in `record` can pass for it.
fn row(trial: &TrialView) -> Value {
    let verdict = trial.verdict.as_ref();
    let provenance = verdict.map(|verdict| &verdict.provenance);
    let design = |field| design(trial, field);
    let scored = verdict.filter(|verdict| verdict.outcome != Outcome::Error);
    json!({
        "trial_id": trial.id, "task_id": trial.task, "task_version": trial.version, "attempt": trial.attempt,
        "experiment": design("experiment"), "arm": design("arm"), "phase": design("phase"),
        "principal": trial.principal, "submitted_at": trial.submitted_at, "deliverable": trial.deliverable,
        "state": trial.state, "revoked": trial.revoked, "after_full_feedback": trial.after_full_feedback,
        "claim": trial.claim,
        "passed": scored.map(|verdict| verdict.outcome == Outcome::Pass),
        "score": scored.and_then(|verdict| verdict.score),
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

fn write(export: &Export, to: impl Write) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    match export {
        Export::Rows(rows) => rows.iter().try_for_each(|row| writeln!(to, "{}", escaped_json(&row.to_string())))?,
        Export::Cases(cases) => junit_report::write(cases, &mut to)?,
    }
    to.flush()
}

/// A failed export must not destroy the one before it. A pipe or a device is written to, never replaced.
fn save(export: &Export, path: &Path) -> io::Result<()> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if target.exists() && !target.is_file() {
        return write(export, fs::File::create(&target)?);
    }
    let mut staged = NamedTempFile::new_in(target.parent().unwrap_or(Path::new(".")))?;
    write(export, &mut staged)?;
    staged.persist(&target).map(drop).map_err(|failed| failed.error)
}
