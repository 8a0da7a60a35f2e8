//! Sealing many tasks at once, for `task seal`, every importer and the demo.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use anyhow::Result;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio::task::{block_in_place, spawn_blocking};

use crate::{
    cli::{
        client::Client,
        terminal::{Declined, Exit, Fields, Output, Progress, count, input, refusal},
    },
    domain::{
        InvalidInput, Tree, invalid,
        task::{MANIFEST, Manifest},
        verdict::{Isolation, SealState},
    },
    formats::{archive, folder},
};

#[derive(Clone, Copy, clap::Args)]
pub struct Jobs {
    /// How many to have under way at once
    #[arg(long, short, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=512))]
    pub jobs: u16,
}

/// Gives a task's folder, or the reason for refusing it.
pub type Maker = Arc<dyn Fn() -> Result<Tree, InvalidInput> + Send + Sync>;

/// A folder on disk is read only when its turn comes, so that many large tasks fit in memory.
enum Files {
    OnDisk(PathBuf),
    InMemory(Tree),
    OnDemand(Maker),
}

/// What must be known of all tasks before any is sealed.
struct Heading {
    id: Option<String>,
    base: Option<String>,
}

impl From<Manifest> for Heading {
    fn from(manifest: Manifest) -> Self {
        let base = manifest.base().ok().flatten().map(|(id, _)| id.to_owned());
        Self { id: Some(manifest.id), base }
    }
}

pub struct Candidate {
    /// The folder or row that the user knows it by.
    source: String,
    task: Result<(Heading, Files), InvalidInput>,
}

impl Candidate {
    pub fn on_disk(dir: PathBuf) -> Self {
        let manifest = input::bytes(&dir.join(MANIFEST)).map_err(InvalidInput::new);
        let manifest = manifest.and_then(|bytes| Manifest::parse(&bytes));
        Self { source: dir.display().to_string(), task: manifest.map(|manifest| (manifest.into(), Files::OnDisk(dir))) }
    }

    /// A task's folder, or why none could be made from `source`.
    pub fn in_memory(source: String, folder: Result<Tree, InvalidInput>) -> Self {
        Self {
            source,
            task: folder.and_then(|folder| Ok((Manifest::in_folder(&folder)?.into(), Files::InMemory(folder)))),
        }
    }

    /// A task that has no `base`.
    pub fn on_demand(source: String, id: Option<String>, make: Maker) -> Self {
        Self { source, task: Ok((Heading { id, base: None }, Files::OnDemand(make))) }
    }

    fn id(&self) -> Option<&str> {
        self.task.as_ref().ok()?.0.id.as_deref()
    }

    fn base(&self) -> Option<&str> {
        self.task.as_ref().ok()?.0.base.as_deref()
    }
}

#[derive(Serialize)]
pub struct Sealed {
    source: String,
    pub id: Option<String>,
    pub version: Option<i32>,
    /// `None` when the server's answer is not known.
    state: Option<SealState>,
    pub problems: Vec<String>,
    notes: Vec<String>,
    /// The tests that an importer left out, because the reference fails them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excluded: Vec<String>,
    isolation: Option<Isolation>,
    required: Option<i32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unproven: bool,
}

impl Sealed {
    fn not(candidate: &Candidate, state: Option<SealState>, problem: String) -> Self {
        Self {
            source: candidate.source.clone(),
            id: candidate.id().map(str::to_owned),
            version: None,
            state,
            problems: vec![problem],
            notes: Vec::new(),
            excluded: Vec::new(),
            isolation: None,
            required: None,
            unproven: false,
        }
    }

    pub fn exit(&self) -> Exit {
        match self.state {
            Some(SealState::Sealed) => Exit::Success,
            Some(_) => Exit::Refused,
            None => Exit::Error,
        }
    }

    pub fn describe(&self, with_notes: bool) -> String {
        let mut heading = format!("{} ", self.state.map_or("not sealed", SealState::as_str));
        heading += self.id.as_ref().unwrap_or(&self.source);
        heading.extend(self.version.map(|version| format!("@{version}")));
        if let (Some(required), Some(isolation)) = (self.required, self.isolation) {
            heading += &format!(": {}, isolation {isolation}", count(required as usize, "required test"));
            heading.extend(self.unproven.then_some(", unproven"));
        } else if self.id.as_ref().is_some_and(|id| !self.source.starts_with(id)) {
            heading += &format!(" ({})", self.source);
        }
        let notes = self.notes.iter().filter(|_| with_notes);
        Fields::default()
            .each("problem", &self.problems)
            .each("left out, since the reference fails it", &self.excluded)
            .each("note", notes)
            .under(&heading)
    }
}

/// Gives a result for each candidate, in order. One that is refused does not stop the others.
pub(crate) async fn seal_all(client: &Client, mut candidates: Vec<Candidate>, jobs: Jobs) -> Result<Vec<Sealed>> {
    refuse_repeated_ids(&mut candidates);
    let progress = Progress::new("Sealing", candidates.len());
    let mut results: Vec<Option<Sealed>> = candidates.iter().map(|_| None).collect();
    let mut stopped = None;
    'waves: for wave in waves(&candidates) {
        let (candidates, progress) = (&candidates, &progress);
        let seal = |at: usize| async move { (at, seal(client, &candidates[at], progress).await) };
        let mut sealing = stream::iter(wave).map(seal).buffer_unordered(jobs.jobs.into());
        while let Some((at, result)) = sealing.next().await {
            progress.advance();
            match result {
                Ok(sealed) => results[at] = Some(sealed),
                Err(error) if results.iter().flatten().all(|sealed| sealed.version.is_none()) => return Err(error),
                Err(error) => {
                    stopped = Some(format!("{error:#}"));
                    break 'waves;
                }
            }
        }
    }
    let unknown = |candidate| Sealed::not(candidate, None, stopped.clone().unwrap_or_default());
    Ok(results
        .into_iter()
        .zip(&candidates)
        .map(|(result, candidate)| result.unwrap_or_else(|| unknown(candidate)))
        .collect())
}

/// Fails only where every other task would fail the same way.
async fn seal(client: &Client, candidate: &Candidate, progress: &Progress) -> Result<Sealed> {
    let name = candidate.id().unwrap_or(&candidate.source);
    let sealed = async {
        let (_, files) = candidate.task.as_ref().map_err(refusal)?;
        progress.step(&format!("{name}: uploading"));
        let packed = match files {
            Files::OnDisk(dir) => {
                block_in_place(|| folder::read(dir, input::LIMIT).map(|tree| archive::write(&tree)).map_err(refusal))
            }
            Files::InMemory(tree) => Ok(block_in_place(|| archive::write(tree))),
            // Making one can take minutes, in which the others' requests must go on.
            Files::OnDemand(make) => {
                let make = Arc::clone(make);
                let pack = move || make().and_then(|tree| Manifest::in_folder(&tree).map(|_| archive::write(&tree)));
                spawn_blocking(pack).await?.map_err(refusal)
            }
        };
        client.seal(packed?.into(), |step| progress.step(&format!("{name}: {step}"))).await
    };
    match sealed.await {
        Ok(seal) => Ok(Sealed {
            source: candidate.source.clone(),
            id: seal.id,
            version: seal.version,
            state: Some(seal.state),
            problems: seal.problems,
            notes: seal.notes,
            excluded: Vec::new(),
            isolation: seal.isolation,
            required: seal.required,
            unproven: seal.unproven,
        }),
        Err(error) => match (Declined::problem(&error).map(|problem| problem.status), Exit::of_error(&error)) {
            (Some(401 | 403), _) | (None, Exit::Error) => Err(error),
            (_, exit) => {
                Ok(Sealed::not(candidate, (exit == Exit::Refused).then_some(SealState::Refused), format!("{error:#}")))
            }
        },
    }
}

/// Of two tasks with one id, whichever finished last would silently replace the other.
fn refuse_repeated_ids(candidates: &mut [Candidate]) {
    let mut sources = HashMap::new();
    for candidate in candidates.iter_mut().filter(|candidate| candidate.id() != candidate.base()) {
        let id = candidate.id().unwrap_or_default().to_owned();
        match sources.get(&id) {
            Some(first) => candidate.task = Err(invalid!("{first} has the id {id} too; give each task its own")),
            None => drop(sources.insert(id, candidate.source.clone())),
        }
    }
}

/// The candidates' places, grouped so that each comes in a later group than its base.
fn waves(candidates: &[Candidate]) -> Vec<Vec<usize>> {
    let (mut waves, mut pending) = (Vec::new(), Vec::from_iter(0..candidates.len()));
    while !pending.is_empty() {
        let is_pending = |base, asker| pending.iter().any(|&at| at != asker && candidates[at].id() == Some(base));
        let (mut ready, mut later): (Vec<_>, Vec<_>) =
            pending.iter().partition(|&&at| candidates[at].base().is_none_or(|base| !is_pending(base, at)));
        if ready.is_empty() {
            // A circle is sound if it runs through versions that exist already, which the server knows.
            ready.push(later.remove(0));
        }
        waves.push(ready);
        pending = later;
    }
    waves
}

/// Prints the results, and gives the exit code of the worst.
pub fn report(out: Output, results: &[Sealed], with_notes: bool) -> Result<Exit> {
    out.result(&results, || {
        let mut lines: Vec<_> = results.iter().map(|sealed| sealed.describe(with_notes)).collect();
        if results.len() > 1 {
            let sealed = results.iter().filter(|sealed| sealed.exit() == Exit::Success).count();
            lines.push(format!("Sealed {sealed} of {}.", count(results.len(), "task")));
        }
        lines.join("\n")
    })?;
    Ok(results.iter().map(Sealed::exit).max().unwrap_or(Exit::Success))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidates(tasks: &[(&str, &str)]) -> Vec<Candidate> {
        let candidate = |(id, base): &(&str, &str)| {
            let base = if base.is_empty() { String::new() } else { format!("base = '{base}@1'") };
            let manifest = format!("id = '{id}'\nverifier = 'answer'\n{base}");
            Candidate::in_memory(id.to_string(), Ok(Tree::of(&[(MANIFEST, &manifest)])))
        };
        tasks.iter().map(candidate).collect()
    }

    #[test]
    fn a_task_goes_after_its_base() {
        let tasks = candidates(&[("c", "b"), ("b", "a"), ("a", ""), ("d", "elsewhere"), ("e", "e")]);
        assert_eq!(waves(&tasks), [vec![2, 3, 4], vec![1], vec![0]]);
        assert_eq!(waves(&candidates(&[("a", "b"), ("b", "a")])), [[0], [1]]);
    }

    #[test]
    fn an_id_comes_twice_only_as_its_own_next_version() {
        let mut tasks = candidates(&[("a", ""), ("a", "a"), ("a", "")]);
        refuse_repeated_ids(&mut tasks);
        assert_eq!(tasks.iter().map(|candidate| candidate.task.is_ok()).collect::<Vec<_>>(), [true, true, false]);
    }
}
