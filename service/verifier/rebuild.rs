//! `[rebuild]` in `task.toml`: a command that runs before Python tests, if a submission changes what the image built.

use serde::{Deserialize, Serialize};

use super::{Plan, command_line::CommandLine, section};
use crate::domain::{Globs, InvalidInput, TreePath, invalid, task::Task};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RebuildSection {
    run: CommandLine,
    paths: Option<Vec<String>>,
}

/// `launch.py` is the other end.
#[derive(Serialize)]
pub struct Order<'a> {
    argv: Vec<String>,
    unchanged: Vec<&'a TreePath>,
}

/// The command, and the paths whose change calls for it.
fn read(task: &Task) -> Result<(CommandLine, Globs), InvalidInput> {
    let RebuildSection { run, paths } = section("rebuild", &task.manifest.rebuild)?;
    if run.text().is_empty() {
        return Err("task.toml: `rebuild.run` is empty".into());
    }
    let paths = Globs::paths(&paths.unwrap_or_else(|| vec!["**".to_owned()]));
    Ok((run, paths.map_err(|cause| invalid!("task.toml: `rebuild.paths`: {cause}"))?))
}

pub fn problem(task: &Task) -> Option<String> {
    task.manifest.rebuild.as_ref().and_then(|_| read(task).err()).map(String::from)
}

/// `None` if what the image built will do for this run.
pub fn order<'a>(plan: &Plan<'a>) -> Option<Order<'a>> {
    let task = plan.task;
    let (run, paths) = task.manifest.rebuild.as_ref().and_then(|_| read(task).ok())?;
    let changes = task.workspace.changes_to(&task.with_hidden(plan.submitted.clone()));
    let unchanged = task.workspace.paths().filter(|path| !changes.contains_key(*path));
    let is_needed = changes.keys().any(|path| paths.matches(path.as_str()));
    is_needed.then(|| Order { argv: run.argv(&[]), unchanged: unchanged.collect() })
}
