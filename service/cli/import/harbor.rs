//! `proctor import harbor`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use tokio::runtime::Handle;

use super::destination::{Destination, Item};
use crate::{
    cli::{
        context::Context,
        ops::stopping::StopSignals,
        task::seal,
        terminal::{Exit, input, refusal},
    },
    domain::{File, InvalidInput, Tree, TreePath, invalid, task::MANIFEST},
    formats::{archive, folder},
    importers::harbor::{self, Source, rehearsal},
    sandbox::{Docker, Sandbox},
};

#[derive(clap::Args)]
pub struct Args {
    /// A task's folder, a folder with tasks below it, or a tar.gz or zip of either
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Build environment/Dockerfile even where task.toml names a prebuilt image
    #[arg(long)]
    build: bool,
    #[command(flatten)]
    destination: Destination,
}

struct Found {
    id: String,
    source: String,
    files: Arc<dyn Fn() -> Result<Tree, InvalidInput> + Send + Sync>,
}

pub(crate) async fn run(Args { paths, build, destination }: Args, context: &Context) -> Result<Exit> {
    let mut found = Vec::new();
    for path in &paths {
        let path =
            path.parent().filter(|_| path.ends_with(MANIFEST)).map_or(path.clone(), |dir| Path::new(".").join(dir));
        let tasks = if path.is_dir() { in_folder(&path)? } else { in_archive(&path)? };
        if tasks.is_empty() {
            return Err(refusal(format!("there is no {MANIFEST} in or below {}", path.display())));
        }
        found.extend(tasks);
    }
    let docker = Docker::for_command().await?;
    docker.check().await?;
    let to_stop = docker.clone();
    StopSignals::catch()?.exit_after(async move { to_stop.shutdown().await });
    let item = |Found { id, source, files }| {
        let (docker, runtime) = (docker.clone(), Handle::current());
        Item::new(Some(id.clone()), source, move || {
            let source = Source::read(&id, &files()?, build)?;
            source.task(runtime.block_on(rehearsal::observe(&docker, &source))?)
        })
    };
    let exit = destination.deliver(found.into_iter().map(item).collect(), context).await;
    docker.shutdown().await;
    exit
}

fn in_folder(top: &Path) -> Result<Vec<Found>> {
    let task = |dir: PathBuf| {
        let manifest = File::regular(input::bytes(&dir.join(MANIFEST)).unwrap_or_default());
        let manifest = Tree::from_iter([(TreePath::new(MANIFEST).map_err(refusal)?, manifest)]);
        Ok(Found {
            id: harbor::id(&manifest, &dir.canonicalize()?.file_name().unwrap_or_default().to_string_lossy()),
            source: dir.display().to_string(),
            files: Arc::new(move || folder::read(&dir, input::LIMIT).map_err(|error| invalid!("{error:#}"))),
        })
    };
    seal::find(top, &mut Default::default())?.into_iter().map(task).collect()
}

fn in_archive(path: &Path) -> Result<Vec<Found>> {
    let all = archive::read(&input::bytes(path)?, input::LIMIT);
    let all = all.map_err(|error| refusal(format!("{} is not a folder, and {error}", path.display())))?;
    let task = |files: Tree, name: &str, source| {
        let files = folder::without_tool_output(files);
        Found { id: harbor::id(&files, name), source, files: Arc::new(move || Ok(files.clone())) }
    };
    if all.contains(MANIFEST) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        return Ok(vec![task(all, name.trim_end_matches(".tar"), path.display().to_string())]);
    }
    let is_task = |place: &&str| all.contains(&format!("{place}/{MANIFEST}"));
    let mut places: Vec<_> = all.paths().filter_map(|path| path.folders().find(is_task)).collect();
    places.dedup();
    let below = |place: &str| {
        task(all.subtree(place), place.rsplit('/').next().unwrap_or(place), format!("{place} in {}", path.display()))
    };
    Ok(places.into_iter().map(below).collect())
}
