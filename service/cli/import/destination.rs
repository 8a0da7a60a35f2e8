//! Where every importer's tasks go: to the server to be sealed, or into folders.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context as _, Result};
use globset::{Glob, GlobMatcher};
use serde::Serialize;

use crate::{
    cli::{
        client::Client,
        context::Context,
        task::sealing::{self, Candidate, Jobs, Maker},
        terminal::{Exit, Fields, count, input, note, refusal},
    },
    domain::{
        InvalidInput, Tree, invalid,
        task::{MANIFEST, Manifest, proof},
        verdict::SealState,
    },
    formats::folder,
};

/// One task to import. Its folder is made only when its turn comes, so that many large tasks fit in memory.
pub struct Item {
    /// `None` if the row is too damaged to have one.
    id: Option<String>,
    /// The row or folder that the user knows it by.
    source: String,
    make: Maker,
    may_exclude: bool,
    /// A label and its value, by which a sealed version is known to be this task.
    mark: Option<(&'static str, String)>,
}

impl Item {
    /// `make` gives the task's folder, or the reason for refusing it.
    pub fn new(
        id: Option<String>,
        source: String,
        make: impl Fn() -> Result<Tree, InvalidInput> + Send + Sync + 'static,
    ) -> Self {
        Self { id, source, make: Arc::new(make), may_exclude: false, mark: None }
    }

    /// For a source whose right answers need not pass its optional tests. Only sealing can tell which those are.
    pub fn excluding_what_the_reference_fails(self) -> Self {
        Self { may_exclude: true, ..self }
    }

    /// For a task that is costly to make, or is not made the same twice.
    pub fn unless_sealed_with(self, mark: Option<(&'static str, String)>) -> Self {
        Self { mark, ..self }
    }

    fn candidate(&self, excluded: &[String]) -> Candidate {
        let (make, excluded) = (self.make.clone(), excluded.to_vec());
        let make = move || if excluded.is_empty() { make() } else { Ok(excluding(make()?, &excluded)) };
        Candidate::on_demand(self.source.clone(), self.id.clone(), Arc::new(make))
    }

    /// The task of the row that starts on `line`.
    pub fn of_row(
        id: Option<String>,
        line: usize,
        make: impl Fn() -> Result<Tree, InvalidInput> + Send + Sync + 'static,
    ) -> Self {
        let source = id.as_ref().map_or_else(|| format!("line {line}"), |id| format!("{id} (line {line})"));
        Self::new(id, source, make)
    }
}

#[derive(clap::Args)]
pub struct Destination {
    /// Write task folders here instead of sealing them
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Import only the tasks whose ids match; may be repeated
    #[arg(long, value_name = "GLOB", value_parser = |text: &str| Glob::new(text).map(|glob| glob.compile_matcher()))]
    only: Vec<GlobMatcher>,
    #[command(flatten)]
    jobs: Jobs,
}

#[derive(Serialize)]
struct Written {
    source: String,
    id: Option<String>,
    folder: Option<PathBuf>,
    problems: Vec<String>,
}

impl Destination {
    pub async fn deliver(self, items: Vec<Item>, context: &Context) -> Result<Exit> {
        let items = self.chosen(items)?;
        if let Some(dir) = &self.out {
            return tokio::task::block_in_place(|| write_all(dir, items, context));
        }
        let client = &context.client()?;
        let items = not_yet_sealed(client, items).await?;
        let candidates = items.iter().map(|item| item.candidate(&[])).collect();
        let mut results = sealing::seal_all(client, candidates, self.jobs).await?;
        for (item, result) in items.iter().zip(&mut results).filter(|(item, _)| item.may_exclude) {
            if let Some(excluded) = proof::suggested_exclusions(&result.problems) {
                *result = sealing::seal_all(client, vec![item.candidate(&excluded)], self.jobs).await?.remove(0);
                result.excluded = excluded;
            }
        }
        // Notes would repeat for every problem. `task show` and --json have them.
        sealing::report(context.out, &results, false)
    }

    fn chosen(&self, mut items: Vec<Item>) -> Result<Vec<Item>> {
        let matches = |glob: &GlobMatcher, item: &Item| {
            item.id.as_ref().is_some_and(|id| glob.is_match(id) || id == glob.glob().glob())
        };
        if let Some(idle) = self.only.iter().find(|glob| !items.iter().any(|item| matches(glob, item))) {
            let example = items.iter().find_map(|item| item.id.as_ref()).map(|id| format!("; one of them is {id}"));
            return Err(refusal(format!("--only {} matches no task's id{}", idle.glob(), example.unwrap_or_default())));
        }
        items.retain(|item| self.only.is_empty() || self.only.iter().any(|glob| matches(glob, item)));
        Ok(items)
    }
}

async fn not_yet_sealed(client: &Client, mut items: Vec<Item>) -> Result<Vec<Item>> {
    if items.iter().all(|item| item.mark.is_none()) {
        return Ok(items);
    }
    let sealed = client.tasks().await?.into_iter().filter(|task| task.state == SealState::Sealed);
    let labels: HashMap<_, _> = sealed.filter_map(|task| Some((task.id, task.labels?))).collect();
    let is_sealed = |item: &mut Item| {
        let found = item.id.as_ref().and_then(|id| labels.get(id));
        found.zip(item.mark.as_ref()).is_some_and(|(found, (name, value))| found.get(*name) == Some(value))
    };
    match items.extract_if(.., is_sealed).count() {
        0 => {}
        kept => note(format!("Kept {} sealed from the same rows.", count(kept, "task"))),
    }
    Ok(items)
}

fn excluding(mut task: Tree, ids: &[String]) -> Tree {
    let text = task.get(MANIFEST).map(|file| String::from_utf8_lossy(file.content())).unwrap_or_default();
    let manifest = format!("exclude = {}\n{text}", toml::Value::from(ids.to_vec()));
    task.overlay(&Tree::of(&[(MANIFEST, &manifest)]));
    task
}

fn write_all(dir: &Path, items: Vec<Item>, context: &Context) -> Result<Exit> {
    fs::create_dir_all(dir).with_context(|| format!("cannot make the folder {}", dir.display()))?;
    let (mut results, mut owners) = (Vec::new(), HashMap::new());
    for Item { id, source, make, .. } in items {
        let placed = make().and_then(|task| {
            let place = dir.join(folder_name(&Manifest::in_folder(&task)?.id));
            match owners.entry(place.clone()).or_insert_with(|| source.clone()) {
                owner if *owner == source => {
                    write(&task, &place).map(|()| place).map_err(|error| invalid!("{error:#}"))
                }
                owner => Err(invalid!("{owner} goes in {} too; give each task its own id", place.display())),
            }
        });
        results.push(Written {
            source,
            id,
            folder: placed.clone().ok(),
            problems: Vec::from_iter(placed.err().map(String::from)),
        });
    }
    let written = results.iter().filter(|result| result.folder.is_some()).count();
    context.out.result(&results, || {
        let refused = results.iter().filter(|result| result.folder.is_none());
        let mut lines: Vec<_> = refused
            .map(|one| Fields::default().each("problem", &one.problems).under(&format!("refused {}", one.source)))
            .collect();
        lines.push(format!("Wrote {written} of {} to {}.", count(results.len(), "task"), dir.display()));
        lines.join("\n")
    })?;
    Ok(if written == results.len() { Exit::Success } else { Exit::Refused })
}

/// One visible folder name, whatever the id holds.
fn folder_name(id: &str) -> String {
    let name = id.replace(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter), "-");
    if name.starts_with(['.', '-']) { format!("_{name}") } else { name }
}

/// A folder appears whole or not at all, and one that somebody has edited stays.
fn write(task: &Tree, place: &Path) -> Result<()> {
    if place.exists() {
        let is_same = folder::read(place, input::LIMIT)?.digest() == task.digest();
        anyhow::ensure!(is_same, "{} exists with other content; delete it to have it written again", place.display());
        return Ok(());
    }
    let draft = tempfile::tempdir_in(place.parent().context("the folder has no parent")?)?;
    folder::write(task, &draft.path().join("task"))?;
    fs::rename(draft.path().join("task"), place).with_context(|| format!("cannot write {}", place.display()))
}
