//! `proctor task new`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::examples;
use crate::{
    cli::{
        context::Context,
        terminal::{
            Exit, count,
            input::{self, one_of},
            quoted, refusal,
        },
    },
    domain::{
        Tree,
        task::{MANIFEST, Task, Verifier},
    },
    formats::folder,
};

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder
    dir: PathBuf,
    /// What grades the task
    #[arg(long, default_value = "pytest", value_parser = one_of(Verifier::ALL, Verifier::as_str))]
    verifier: Verifier,
    /// The task's id [default: the folder's name]
    #[arg(long)]
    id: Option<String>,
    /// Write a starter suite of tasks, with its experiment file
    #[arg(long, value_parser = examples::SUITES, conflicts_with_all = ["verifier", "id"])]
    suite: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    input::require_empty(&args.dir)?;
    if let Some(suite) = &args.suite {
        return write_suite(suite, &args.dir, context);
    }
    let named = || Some(std::path::absolute(&args.dir).ok()?.file_name()?.to_str()?.to_owned());
    let id = args.id.or_else(named).ok_or_else(|| refusal("the folder's name cannot be the task's id; give --id"))?;
    let mut task = examples::task(args.verifier);
    let example = task.get(MANIFEST).map(|file| String::from_utf8_lossy(file.content())).unwrap_or_default();
    let settings: String = example.split_inclusive('\n').filter(|line| !line.starts_with("id = ")).collect();
    task.overlay(&Tree::of(&[(MANIFEST, &format!("id = {}\n{settings}", toml::Value::from(id.as_str())))]));
    Task::from_folder(&task).map_err(|problems| refusal(problems.join("; ")))?;
    folder::write(&task, &args.dir)?;

    let dir = args.dir.to_string_lossy();
    context.out.result(&json!({"id": id, "dir": dir, "files": Vec::from_iter(task.paths())}), || {
        let files: String = task.paths().map(|path| format!("  {path}\n")).collect();
        format!("Wrote the task {id} to {dir}:\n{files}Edit it, then run: proctor task seal {}", quoted(&dir))
    })?;
    Ok(Exit::Success)
}

fn write_suite(name: &str, dir: &Path, context: &Context) -> Result<Exit> {
    let suite = examples::folder(name);
    folder::write(&suite, dir)?;

    let dir = dir.to_string_lossy();
    let files = Vec::from_iter(suite.paths());
    let tasks = files.iter().filter(|path| Path::new(path.as_str()).ends_with(MANIFEST)).count();
    context.out.result(&json!({"suite": name, "dir": dir, "tasks": tasks, "files": files}), || {
        format!(
            "Wrote {} to {dir}. Read its README.md, then run: proctor task seal {}",
            count(tasks, "task"),
            quoted(&dir)
        )
    })?;
    Ok(Exit::Success)
}
