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
    tally::{Graded, Suites, Tally},
};
use crate::{
    app::wire::{NewTrial, TaskView, TrialView},
    cli::{
        client::Client,
        context::Context,
        terminal::{Exit, count, input, note, refusal},
    },
    domain::{
        submission::FileEdit,
        task::{Feedback, Verifier},
        text::nearest,
        verdict::SealState,
    },
    formats::{folder, records::Row},
    importers::{
        evalplus::{
            SUITES,
            samples::{self, Code, Sample},
        },
        humaneval,
    },
};

pub(crate) async fn run(file: &Path, args: &Args, template: &NewTrial, context: &Context) -> Result<Exit> {
    let rows = if file.is_dir() { rows_of_folder(file)? } else { input::rows(file)? };
    let client = context.client()?;
    let tasks = client.tasks().await?;
    let samples = checked(file, &rows, &tasks)?;
    let results = args.results.as_deref().map(|results| open_results(results, file)).transpose()?;
    note_unsampled(&samples, &tasks);
    note_doubled(&rows);

    let run = args.bulk.start_run(&client, &stem(file)).await?;
    let mut graded = grade_all(&client, &run, &samples, &tasks, template, &args.bulk).await;
    Graded::settle_suites(&mut graded);
    let each = rows.iter().zip(&samples).zip(&graded);
    let tally =
        Tally::of(run, each.map(|((row, sample), graded)| (row.line, sample.task_id.as_str(), graded)), &args.k);
    context.out.result(&tally, || tally.describe())?;
    if let (Some(results), Some(path)) = (results, &args.results) {
        write_results(results, &rows, &graded).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(if tally.errors == 0 { Exit::Success } else { Exit::Error })
}

fn rows_of_folder(dir: &Path) -> Result<Vec<Row>> {
    let files = folder::read(dir, input::LIMIT).map_err(refusal)?;
    samples::rows_of_folder(&files).map_err(|cause| refusal(format!("{}: {cause}", dir.display())))
}

/// A model's name may have dots of its own, so only known endings go.
fn stem(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    [".gz", ".jsonl", ".json"].into_iter().fold(&*name, |name, ending| name.trim_end_matches(ending)).to_owned()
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
                    let path = row.value["file"].as_str().filter(|_| file.is_dir());
                    let place = path.map_or_else(|| format!("line {}", row.line), str::to_owned);
                    faults.extend(fault.map(|fault| format!("{place}: the task {:?} {fault}", sample.task_id)));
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

/// human-eval would grade the other field, and its files may carry a right answer as `solution`.
fn note_doubled(rows: &[Row]) {
    let has_both = |row: &&Row| row.value["solution"].is_string() && row.value["completion"].is_string();
    if let Some(Row { line, .. }) = rows.iter().find(has_both) {
        note(format!("Where a row has both `solution` and `completion`, as on line {line}, `solution` is graded."));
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
    run: &str,
    samples: &[Sample],
    tasks: &[TaskView],
    template: &NewTrial,
    options: &bulk::Options,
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
    let shows_cases = |task: &&TaskView| task.verifier == Verifier::Cases && task.feedback >= Feedback::Tests;
    let may_have_suites: HashSet<&str> = tasks.iter().filter(shows_cases).map(|task| task.id.as_str()).collect();
    // Only the whole trial names its tests.
    let keep = async |trial: TrialView| {
        let is_pair = trial.verdict.as_ref().is_some_and(|verdict| verdict.required as usize <= SUITES.len());
        match is_pair && may_have_suites.contains(trial.task.as_str()) {
            true => client.trial(trial.id).await.map(Graded::with_suites),
            false => Ok(Graded::from(trial)),
        }
    };
    let graded = bulk::grade_all(client, run, samples.iter().map(trial).collect(), options, keep).await;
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
        let mut fields = row.value.as_object().cloned().unwrap_or_default();
        if let Graded::Verdict { suites: Suites::Passed(suites), .. } = graded {
            let status = |has_passed: bool| passed.map(|_| if has_passed { "pass" } else { "fail" }).into();
            fields.extend(SUITES.iter().zip(suites).map(|(name, it)| (format!("{name}_status"), status(*it))));
        }
        let line = humaneval::with_result(fields, passed, &result);
        file.write_all(line.as_bytes())?;
    }
    Ok(file.flush()?)
}
