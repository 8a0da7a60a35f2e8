//! `proctor task checkout`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    cli::{
        context::Context,
        terminal::{Exit, count, input, quoted, refusal},
    },
    domain::{Digest, Tree, task::Verifier},
    formats::folder,
};

const MARKER: &str = ".proctor-checkout.json";
const PROMPT: &str = "prompt.md";
const WORKSPACE: &str = "workspace";

#[derive(clap::Args)]
pub struct Args {
    /// The task's id
    task: String,
    /// A new or empty folder [default: named after the task]
    dir: Option<PathBuf>,
    /// By default the latest that is not revoked
    #[arg(long)]
    version: Option<i32>,
}

/// What a folder was checked out from. It lies beside the workspace, as the prompt does, so neither is submitted.
#[derive(Serialize, Deserialize)]
pub struct Checkout {
    pub task: String,
    pub version: i32,
    pub start_state: Digest,
}

impl Checkout {
    /// The checkout that `dir` is, or is the workspace of, and where that workspace is.
    pub fn at(dir: &Path) -> Result<Option<(Self, PathBuf)>> {
        let real = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
        let above = real.parent().filter(|_| real.ends_with(WORKSPACE));
        let Some(root) = [dir].into_iter().chain(above).find(|root| root.join(MARKER).is_file()) else {
            return Ok(None);
        };
        let checkout = serde_json::from_str(&input::text(&root.join(MARKER))?);
        let checkout = checkout.map_err(|error| refusal(format!("{}: {error}", root.join(MARKER).display())))?;
        Ok(Some((checkout, root.join(WORKSPACE))))
    }
}

/// What has been put beside a checkout's workspace. It may be work that was saved one folder too high.
pub fn beside(workspace: &Path) -> Vec<String> {
    let entries = fs::read_dir(workspace.join("..")).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.retain(|name| !name.starts_with('.') && ![PROMPT, WORKSPACE].contains(&name.as_str()));
    names.sort();
    names
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let dir = args.dir.unwrap_or_else(|| args.task.replace('/', "-").into());
    input::require_empty(&dir)?;
    let client = context.client()?;
    let task = client.task(&args.task, args.version).await?;
    let workspace = client.workspace(&task).await?;
    folder::write(&workspace, &dir.join(WORKSPACE))?;
    folder::write(&Tree::of(&[(PROMPT, task.prompt.as_deref().unwrap_or_default())]), &dir)?;
    let checkout = Checkout { task: task.id.clone(), version: task.version, start_state: workspace.digest() };
    fs::write(dir.join(MARKER), serde_json::to_vec(&checkout)?).with_context(|| format!("cannot write {MARKER}"))?;

    let dir = dir.to_string_lossy();
    context.out.result(&json!({"task": task.id, "version": task.version, "dir": dir, "files": workspace.len()}), || {
        let work = if task.verifier == Verifier::Answer { "--answer FILE".to_owned() } else { quoted(&dir) };
        format!(
            "Wrote {}@{} to {dir}: {PROMPT}, and {} in {WORKSPACE}/.\nWhen the work is done, run: proctor submit {} {work}",
            task.id,
            task.version,
            count(workspace.len(), "file"),
            quoted(&task.id)
        )
    })?;
    Ok(Exit::Success)
}
