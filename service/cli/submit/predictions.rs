//! `proctor submit --predictions`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::bulk::{Options, grade_all, refuse_file};
use crate::{
    app::wire::{NewTrial, TrialView},
    cli::{
        context::Context,
        terminal::{Exit, Fields, count, input, note, refusal},
    },
    domain::{
        Digest, invalid,
        text::{clip, some_of},
    },
    formats::records::Row,
    importers::swebench::{self, Finding, Instance, Prediction, Summary, folders},
};

const ERRORS_SHOWN: usize = 10;

#[derive(clap::Args)]
#[group(id = "swebench", multiple = true, conflicts_with_all = ["task", "samples"])]
pub struct Args {
    /// The rows or task folders that were imported, for the total and for each listed test's status
    #[arg(long, value_name = "FILE")]
    dataset: Option<PathBuf>,
    /// Names the run's files [default: the time]
    #[arg(long, value_name = "NAME")]
    run_id: Option<String>,
    /// Where the summary and logs/ are written [default: the current folder]
    #[arg(long, value_name = "DIR")]
    report_dir: Option<PathBuf>,
}

pub(crate) async fn run(
    file: &Path,
    args: &Args,
    bulk: &Options,
    template: &NewTrial,
    context: &Context,
) -> Result<Exit> {
    let predictions = Prediction::all(&rows(file)?).map_err(|faults| refuse_file(file, faults))?;
    let dataset = args.dataset.as_deref().map(|dataset| instances(dataset, &predictions)).transpose()?;
    let (client, dataset) = (context.client()?, dataset.unwrap_or_default());
    let tasks = client.tasks().await?;
    if !predictions.iter().any(|one| tasks.iter().any(|task| task.id == one.instance_id)) {
        let first = &predictions[0].instance_id;
        return Err(refusal(format!("no prediction's task is sealed, such as {first}; see `proctor import swebench`")));
    }
    let files = RunFiles::claim(args, &predictions[0])?;

    let trial = |one: &Prediction| {
        let mut labels = template.labels.clone().unwrap_or_default();
        if let Some(model) = &one.model_name_or_path {
            labels.entry("model".to_owned()).or_insert_with(|| clip(model, 500));
        }
        let (task, patch) = (one.instance_id.clone(), Some(one.patch().to_owned()));
        NewTrial { task, patch, labels: Some(labels), ..template.clone() }
    };
    let run = bulk.start_run(&client, &files.summary.file_stem().unwrap_or_default().to_string_lossy()).await?;
    // A batch leaves out each test's result.
    let with_tests = async |trial: TrialView| match trial.verdict.as_ref().is_some_and(|it| !it.counts_withheld) {
        true => client.trial(trial.id).await.map(finding),
        false => Ok(finding(trial)),
    };
    let graded = grade_all(&client, &run, predictions.iter().map(trial).collect(), bulk, with_tests).await;
    let findings: Vec<_> = predictions
        .into_iter()
        .zip(graded.into_iter().map(|one| one.unwrap_or_else(|error| Finding::Not(format!("{error:#}")))))
        .collect();
    let summary = Summary::of(&findings, dataset.keys());
    context.out.result(&summary, || describe(&summary, &run, &files.summary))?;

    write_json(&files.summary, &summary)?;
    for (prediction, finding) in &findings {
        let id = &prediction.instance_id;
        let Some(report) = swebench::instance_report(prediction, finding, dataset.get(id)) else { continue };
        let folder = files.logs.join(file_name(prediction.model())).join(file_name(id));
        write_json(&folder.join("report.json"), &report)?;
        write(&folder.join("patch.diff"), prediction.patch())?;
    }
    if dataset.is_empty() {
        note("Without --dataset, the total counts only these predictions, and reports have no `tests_status`.");
    } else if findings
        .iter()
        .any(|(one, finding)| !one.patch().trim().is_empty() && matches!(finding, Finding::Verdict { tests: None, .. }))
    {
        note("A report has `tests_status` only where you may see the tests, as after an import with --feedback tests.");
    }
    Ok(if summary.error_ids.is_empty() { Exit::Success } else { Exit::Error })
}

fn rows(file: &Path) -> Result<Vec<Row>> {
    swebench::unkeyed(input::rows(file)?).map_err(|cause| refuse_file(file, vec![cause.into()]))
}

fn instances(file: &Path, predictions: &[Prediction]) -> Result<BTreeMap<String, Instance>> {
    let of_folder = |folder: &PathBuf| folders::read(folder).map_err(|cause| invalid!("{}: {cause}", folder.display()));
    let instances: Result<Vec<Instance>, _> = match file.is_dir() {
        true => folders::list(file).and_then(|all| all.iter().map(of_folder).collect()),
        false => rows(file)?.iter().map(Row::parse).collect(),
    };
    let instances = instances.map_err(|fault| refuse_file(file, vec![fault.into()]))?;
    let instances = BTreeMap::from_iter(instances.into_iter().map(|one| (one.instance_id.clone(), one)));
    match some_of(predictions.iter().map(|one| &one.instance_id).filter(|id| !instances.contains_key(*id))) {
        strangers if strangers.is_empty() => Ok(instances),
        strangers => Err(refuse_file(file, vec![format!("it has no row for {strangers}")])),
    }
}

fn finding(trial: TrialView) -> Finding {
    trial.verdict.map_or(Finding::HeldOut, |verdict| Finding::Verdict {
        reason: verdict.reason,
        tests: verdict.tests.map(|tests| tests.into_iter().map(|test| (test.id, test.satisfied)).collect()),
    })
}

/// Where the harness would put a run's files.
struct RunFiles {
    summary: PathBuf,
    logs: PathBuf,
}

impl RunFiles {
    /// Done before any work, so that a bad path costs nothing and no report of another run is replaced or mixed in.
    fn claim(args: &Args, first: &Prediction) -> Result<Self> {
        let now = || chrono::Utc::now().format("%Y%m%d-%H%M%S").to_string();
        let (run, model) = (file_name(&args.run_id.clone().unwrap_or_else(now)), file_name(first.model()));
        let dir = args.report_dir.clone().unwrap_or_default();
        let (summary, logs) = (dir.join(format!("{model}.{run}.json")), dir.join("logs/run_evaluation").join(&run));
        if summary.exists() {
            return Err(refusal(format!("{} exists; choose another --run-id", summary.display())));
        }
        input::require_empty(&logs.join(&model))?;
        let made = fs::create_dir_all(logs.join(&model));
        made.map_err(|error| refusal(format!("cannot write in {}: {error}", logs.display())))?;
        Ok(Self { summary, logs })
    }
}

/// One part of a path, spelled as the harness spells a model's name, and short enough for two to make a file's name.
fn file_name(text: &str) -> String {
    let name = text.replace('/', "__").replace(char::is_control, "_");
    let name = match name.len() {
        ..=120 => name,
        _ => format!("{}-{:.16}", &name[..name.floor_char_boundary(100)], Digest::of(text)),
    };
    if matches!(name.as_str(), "" | "." | "..") { format!("_{name}") } else { name }
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, &(serde_json::to_string_pretty(value)? + "\n"))
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

fn describe(run: &Summary, name: &str, file: &Path) -> String {
    let errors = run.error_ids.iter().map(|id| format!("{id}: {}", run.failure_reasons[id]));
    Fields::default()
        .add("resolved", run.resolved_instances)
        .add("unresolved", run.unresolved_instances)
        .add("empty patch", run.empty_patch_instances)
        .add("incomplete", run.incomplete_ids.len())
        .add("errors", run.error_instances)
        .each("error", errors.take(ERRORS_SHOWN))
        .add("run", name)
        .add("summary", file.display())
        .under(&format!(
            "{} for {}",
            count(run.submitted_instances, "prediction"),
            count(run.total_instances, "instance")
        ))
}
