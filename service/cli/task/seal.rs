//! `proctor task seal`.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::sealing::{self, Candidate, Jobs};
use crate::{
    cli::{
        context::Context,
        terminal::{Exit, refusal},
    },
    domain::task::MANIFEST,
};

#[derive(clap::Args)]
pub struct Args {
    /// A task's folder, or a folder with tasks below it
    #[arg(required = true, value_name = "DIR")]
    dirs: Vec<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let (mut tasks, mut seen) = (Vec::new(), HashSet::new());
    for dir in &args.dirs {
        let dir = dir.parent().filter(|_| dir.ends_with(MANIFEST)).map_or(dir.clone(), |dir| Path::new(".").join(dir));
        let found = find(&dir, &mut HashSet::new())?;
        if found.is_empty() {
            return Err(refusal(format!(
                "there is no {MANIFEST} in or below {}; `proctor task new` writes one",
                dir.display()
            )));
        }
        tasks
            .extend(found.into_iter().filter(|task| seen.insert(task.canonicalize().unwrap_or_else(|_| task.clone()))));
    }
    let candidates = tasks.into_iter().map(Candidate::on_disk).collect();
    sealing::report(context.out, &sealing::seal_all(&context.client()?, candidates, args.jobs).await?, true)
}

/// A folder that has a task's parts but no manifest is found too, so that it is refused and not passed over.
pub fn find(dir: &Path, visited: &mut HashSet<PathBuf>) -> Result<Vec<PathBuf>> {
    let unreadable = |error| refusal(format!("cannot read the folder {}: {error}", dir.display()));
    if dir.join(MANIFEST).exists() || dir.join("hidden").is_dir() {
        return Ok(vec![dir.to_owned()]);
    }
    let mut found = Vec::new();
    if visited.insert(dir.canonicalize().map_err(unreadable)?) {
        for entry in fs::read_dir(dir).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if entry.path().is_dir() && !entry.file_name().as_encoded_bytes().starts_with(b".") {
                found.extend(find(&entry.path(), visited)?);
            }
        }
    }
    found.sort();
    Ok(found)
}
