//! `proctor submit --samples`.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::{BufWriter, Write},
    os::unix::fs::MetadataExt,
    path::Path,
};

use anyhow::{Context as _, Result};

use super::{
    Args, bulk,
    tally::{Graded, Tally},
};
use crate::{
    app::wire::{NewTrial, TaskView},
    cli::{
        client::Client,
        context::Context,
        terminal::{
            exit::{Exit, refusal},
            input,
            output::{count, note},
        },
    },
    domain::{submission::FileEdit, text::nearest, verdict::SealState},
    formats::records::Row,
    importers::humaneval::{
        self,
        evalplus::{Code, Sample},
    },
};

pub async fn run(file: &Path, args: &Args, template: &NewTrial, context: &Context) -> Result<Exit> {
    let rows = input::rows(file)?;
    let client = context.client()?;
    let tasks = client.tasks().await?;
    let samples = checked(file, &rows, &tasks)?;
    let results = args.results.as_deref().map(|results| open_results(results, file)).transpose()?;
    note_unsampled(&samples, &tasks);
    note_doubled(&rows);

    let graded = grade_all(&client, &samples, &tasks, template, args.jobs.jobs.into()).await;
    let each = rows.iter().zip(&samples).zip(&graded);
    let tally = Tally::of(each.map(|((row, sample), graded)| (row.line, sample.task_id.as_str(), graded)), &args.k);
    context.out.result(&tally, || tally.describe())?;
    if let (Some(results), Some(path)) = (results, &args.results) {
        write_results(results, &rows, &graded).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(if tally.errors == 0 { Exit::Success } else { Exit::Error })
}

/// Every row as a sample, or a refusal that names the bad ones.
fn checked(file: &Path, rows: &[Row], tasks: &[TaskView]) -> Result<Vec<Sample>> {
    let tasks: HashMap<&str, &TaskView> = tasks.iter().map(|task| (task.id.as_str(), task)).collect();
    let (mut samples, mut faults, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for row in rows {
        match Sample::of(row) {
            Err(fault) => faults.push(fault.into()),
            Ok(sample) => {
                if seen.insert(sample.task_id.clone()) {
                    let fault = unfit(&sample.task_id, &tasks);
                    faults
                        .extend(fault.map(|fault| format!("line {}: the task {:?} {fault}", row.line, sample.task_id)));
                }
                samples.push(sample);
            }
        }
    }
    if faults.is_empty() { Ok(samples) } else { Err(bulk::refuse_file(file, faults)) }
}

fn unfit(id: &str, tasks: &HashMap<&str, &TaskView>) -> Option<String> {
    match tasks.get(id) {
        None => Some(match nearest(id, tasks.keys().copied()) {
            Some(near) => format!("is not sealed; the nearest is {near:?}"),
            None => "is not sealed; import or seal it first".to_owned(),
        }),
        Some(task) if task.state == SealState::Revoked => Some("is revoked".to_owned()),
        Some(task) if task.completion.is_none() => Some("takes no completion".to_owned()),
        Some(_) => None,
    }
}

/// A score over part of a benchmark is easily mistaken for a score over all of it.
fn note_unsampled(samples: &[Sample], tasks: &[TaskView]) {
    let sampled: HashSet<&str> = samples.iter().map(|sample| sample.task_id.as_str()).collect();
    let set = |id: &str| id.rsplit_once('/').map(|(set, _)| set.to_owned());
    let sets: HashSet<String> = sampled.iter().filter_map(|id| set(id)).collect();
    let live = tasks.iter().filter(|task| task.state == SealState::Sealed && !sampled.contains(task.id.as_str()));
    let left_out: Vec<_> =
        live.map(|task| &task.id).filter(|id| set(id).is_some_and(|set| sets.contains(&set))).collect();
    if let Some(first) = left_out.first() {
        let left_out = count(left_out.len(), "sealed task");
        note(format!(
            "The file has no sample for {left_out} of the same set, such as {first}. pass@k leaves them out."
        ));
    }
}

/// EvalPlus would grade the other field.
fn note_doubled(rows: &[Row]) {
    let has_both = |row: &&Row| row.value["solution"].is_string() && row.value["completion"].is_string();
    if let Some(Row { line, .. }) = rows.iter().find(has_both) {
        note(format!("Where a row has both `solution` and `completion`, as on line {line}, `completion` is graded."));
    }
}

/// Opened before any work, so that a bad path costs nothing; emptied only once there are results to write.
fn open_results(path: &Path, samples: &Path) -> Result<File> {
    let identity = |path| fs::metadata(path).ok().map(|meta| (meta.dev(), meta.ino()));
    if path == "-" || identity(path).is_some_and(|results| Some(results) == identity(samples)) {
        return Err(refusal("--results must name a file of its own"));
    }
    let opened = File::options().append(true).create(true).open(path);
    opened.map_err(|error| refusal(format!("cannot write {}: {error}", path.display())))
}

async fn grade_all(
    client: &Client,
    samples: &[Sample],
    tasks: &[TaskView],
    template: &NewTrial,
    jobs: usize,
) -> Vec<Graded> {
    let appended: HashMap<&str, &str> = tasks
        .iter()
        .filter_map(|task| Some((task.id.as_str(), task.completion.as_ref().filter(|to| to.append)?.file.as_str())))
        .collect();
    let trial = |sample: &Sample| {
        let mut trial = NewTrial { task: sample.task_id.clone(), ..template.clone() };
        match (&sample.code, appended.get(sample.task_id.as_str())) {
            // A whole program replaces the file that a completion would be added to.
            (Code::Solution(text), Some(file)) => {
                trial.files = Some([((*file).to_owned(), Some(FileEdit::Text(text.clone())))].into());
            }
            (Code::Solution(text) | Code::Completion(text), _) => trial.completion = Some(text.clone()),
        }
        trial
    };
    let graded = bulk::grade_all(client, samples.iter().map(trial), jobs, Graded::from).await;
    graded.into_iter().map(|graded| graded.unwrap_or_else(|error| Graded::Not(format!("{error:#}")))).collect()
}

fn write_results(file: File, rows: &[Row], graded: &[Graded]) -> Result<()> {
    if file.metadata()?.is_file() {
        file.set_len(0)?;
    }
    let mut file = BufWriter::new(file);
    for (row, graded) in rows.iter().zip(graded) {
        let (passed, result) = match graded {
            Graded::Verdict { reason, .. } => humaneval::result_of(*reason),
            Graded::HeldOut => (None, "held out".to_owned()),
            Graded::Not(cause) => (None, format!("error: {cause}")),
        };
        let line = humaneval::with_result(row.value.as_object().cloned().unwrap_or_default(), passed, &result);
        file.write_all(line.as_bytes())?;
    }
    Ok(file.flush()?)
}
