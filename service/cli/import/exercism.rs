//! `proctor import exercism`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::destination::{Destination, Item};
use crate::{
    cli::{
        context::Context,
        terminal::{Exit, input, refusal},
    },
    formats::folder,
    importers::exercism::{CONFIG, Config, Exercise},
};

#[derive(clap::Args)]
pub struct Args {
    /// A clone of the Python or Rust track, its exercises/practice folder, or one exercise
    dir: PathBuf,
    /// Put a copy of the tests in the workspace, as Exercism does for students
    #[arg(long)]
    show_tests: bool,
    #[command(flatten)]
    destination: Destination,
}

pub(crate) async fn run(Args { dir, show_tests, destination }: Args, context: &Context) -> Result<Exit> {
    let found =
        exercises(&dir).map_err(|error| refusal(format!("cannot read the folder {}: {error}", dir.display())))?;
    if !found.iter().any(|exercise| exercise.join(CONFIG).is_file()) {
        return Err(refusal(format!(
            "{} holds no exercise with a {CONFIG}; name a clone of the track, since a downloaded exercise has no example",
            dir.display()
        )));
    }
    destination.deliver(found.into_iter().map(|dir| item(dir, show_tests)).collect(), context).await
}

fn exercises(dir: &Path) -> io::Result<Vec<PathBuf>> {
    if dir.join(CONFIG).is_file() {
        // `.` and `..` do not say what the exercise is called.
        return Ok(vec![if dir.file_name().is_some() { dir.to_owned() } else { dir.canonicalize()? }]);
    }
    let lists = [dir.join("exercises/practice"), dir.join("practice")];
    let list = lists.iter().map(PathBuf::as_path).find(|list| list.is_dir()).unwrap_or(dir);
    let mut found = fs::read_dir(list)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    found.retain(|place| place.is_dir() && !slug(place).starts_with('.'));
    found.sort();
    Ok(found)
}

fn slug(dir: &Path) -> String {
    dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn item(dir: PathBuf, show_tests: bool) -> Item {
    let slug = slug(&dir);
    let id = input::bytes(&dir.join(CONFIG)).ok().and_then(|bytes| Config::parse(&bytes).ok()?.id(&slug).ok());
    Item::new(id, dir.display().to_string(), move || {
        let files = folder::read(&dir, input::LIMIT).map_err(|error| format!("{error:#}"))?;
        Exercise { slug: &slug, files, show_tests }.task()
    })
    .excluding_what_the_reference_fails()
}
