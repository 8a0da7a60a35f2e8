//! Work on the user's disk, turned into the edits that it makes to a task's workspace.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};

use super::Args;
use crate::{
    app::wire::NewTrial,
    cli::{
        client::Client,
        task::checkout::{Checkout, beside},
        terminal::{input, note, quoted, refusal},
    },
    domain::{
        Changes, File, FileKind, Tree, TreePath,
        submission::{FileEdit, FileEdits, patch},
        task::{MANIFEST, Verifier},
        text::some_of,
    },
    formats::{archive, folder, gitignore::IgnoreRules},
};

pub(crate) async fn from_folder(client: &Client, trial: &mut NewTrial, args: &Args) -> Result<()> {
    let given = args.folder.as_deref();
    let (checkout, dir) = match (Checkout::at(given.unwrap_or(".".as_ref()))?, given) {
        (Some((checkout, workspace)), _) => (Some(checkout), workspace),
        (None, Some(dir)) => (None, dir.to_owned()),
        (None, None) => return Err(refusal("name the work: a folder, --patch, --answer or --completion")),
    };
    if let Some(checkout) = checkout.as_ref().filter(|checkout| checkout.task != trial.task) {
        return Err(refusal(format!("that is a checkout of {}, not of {}", checkout.task, trial.task)));
    }
    let outside = checkout.as_ref().map(|_| some_of(beside(&dir))).unwrap_or_default();
    if !outside.is_empty() {
        note(format!("Only {} is submitted, and not what lies beside it: {outside}.", dir.display()));
    }
    let (work, mut ignored) = match args.no_ignore {
        true => (folder::read(&dir, input::LIMIT).map_err(refusal)?, Vec::new()),
        false => folder::read_unignored(&dir, input::LIMIT).map_err(refusal)?,
    };
    let start = start_state(client, trial).await?;
    if let Some(checkout) = checkout.as_ref().filter(|checkout| checkout.start_state != start.digest()) {
        return Err(refusal(format!(
            "the workspace has changed since version {} was checked out; run `proctor task checkout {} NEW_DIR` and \
             bring your edits there",
            checkout.version,
            quoted(&checkout.task)
        )));
    }
    // Authors keep `hidden/` out of git, so it may not have been read.
    if work.contains(MANIFEST) && !start.contains(MANIFEST) && dir.join("hidden").is_dir() {
        return Err(refusal("that is a task's own folder; to try one of its answers, submit DIR/reference --overlay"));
    }
    let mut changes = start.changes_to(&work);
    restore_unread(&mut changes, &dir, &start)?;
    changes.retain(|_, change| change.is_some() || !args.overlay);
    if !args.no_ignore {
        let unchanged = undo_ignored(&mut changes, &work, &dir, checkout.is_some()).map_err(refusal)?;
        ignored.retain(|name| !start.contains(name));
        // Of a folder that the workspace has files in, only the new files are left out.
        for name in ignored.iter_mut().filter(|name| start.below(name.trim_end_matches('/')).next().is_some()) {
            *name = format!("any new file in {name}");
        }
        input::note_ignored(&ignored);
        if !unchanged.is_empty() {
            note(format!("Left as the task has them, because git ignores them: {}.", some_of(unchanged)));
        }
    }
    let deleted: Vec<_> = changes.iter().filter(|(_, change)| change.is_none()).map(|(path, _)| path).collect();
    if !deleted.is_empty() {
        note(format!("The submission deletes {}. With --overlay it would not.", some_of(deleted)));
    }
    attach(trial, start, &changes);
    Ok(())
}

/// JSON cannot carry a patch that is not UTF-8, so the files that it gives are sent in its place.
pub(crate) async fn from_raw_patch(client: &Client, trial: &mut NewTrial, patch: &[u8]) -> Result<()> {
    let start = start_state(client, trial).await?;
    let applied = patch::apply(&start, patch, &|_| true).map_err(|error| {
        refusal(format!("the patch is not UTF-8, so it has to be applied before it is sent, and that failed: {error}"))
    })?;
    note("The patch is not UTF-8, so it was applied here, and the changed files are sent byte for byte.");
    applied.repairs.iter().for_each(|repair| note(format!("Repair: {repair}")));
    attach(trial, start, &applied.changes);
    Ok(())
}

/// Also pins the trial to this version, since the edits mean nothing against another.
async fn start_state(client: &Client, trial: &mut NewTrial) -> Result<Tree> {
    if let (Some(experiment), None) = (&trial.experiment, trial.version) {
        let cells = client.experiment_cells(experiment).await?;
        trial.version = cells.iter().find(|view| view.cell.task == trial.task).map(|view| view.cell.version);
    }
    let task = client.task(&trial.task, trial.version).await?;
    if task.verifier == Verifier::Answer {
        return Err(refusal(format!("{} is graded against an answer key; use --answer", task.id)));
    }
    trial.version = Some(task.version);
    client.workspace(&task).await
}

/// Drops the changes to the workspace's files that git ignores, and names those files. A clone lacks them though nobody
/// deleted them, or holds its owner's own. In a checkout they came from the task, so an edit to one is work.
fn undo_ignored(changes: &mut Changes, work: &Tree, dir: &Path, is_checkout: bool) -> Result<Vec<TreePath>> {
    let rules = IgnoreRules::of(dir)?;
    let mut undone = Vec::new();
    for (path, change) in changes.iter().filter(|(path, _)| !work.contains(path.as_str())) {
        let is_work = is_checkout && change.is_some();
        // A file cannot stay where the work has a folder, nor below what is now a file.
        let is_displaced =
            work.below(path.as_str()).next().is_some() || path.folders().any(|above| work.contains(above));
        if !is_work && !is_displaced && rules.ignores_file(Path::new(path.as_str()))? {
            undone.push(path.clone());
        }
    }
    undone.iter().for_each(|path| drop(changes.remove(path)));
    Ok(undone)
}

/// Reading a folder passes over caches, build output and what git ignores. A start state may hold such files, and they
/// are not deleted.
fn restore_unread(changes: &mut Changes, dir: &Path, start: &Tree) -> Result<()> {
    let missing: Vec<_> = changes.iter().filter(|(_, change)| change.is_none()).map(|(path, _)| path.clone()).collect();
    for path in missing {
        let place = dir.join(path.as_str());
        let behind_a_link = path.folders().any(|folder| dir.join(folder).is_symlink());
        let file = match fs::symlink_metadata(&place).ok().filter(|_| !behind_a_link) {
            Some(found) if found.is_symlink() => {
                File::new(FileKind::Link, fs::read_link(&place)?.into_os_string().into_encoded_bytes())
            }
            Some(found) if found.is_file() && found.permissions().mode() & 0o100 != 0 => {
                File::new(FileKind::Executable, input::bytes(&place)?)
            }
            Some(found) if found.is_file() => File::regular(input::bytes(&place)?),
            _ => continue,
        };
        match start.get(path.as_str()) == Some(&file) {
            true => changes.remove(&path),
            false => changes.insert(path, Some(file)),
        };
    }
    Ok(())
}

/// Sends only the changed files, unless a change is one that the `files` form cannot express.
fn attach(trial: &mut NewTrial, mut start: Tree, changes: &Changes) {
    let needs_archive = changes.iter().any(|(path, change)| {
        let kinds = (start.get(path.as_str()).map(|old| old.kind), change.as_ref().map(|new| new.kind));
        matches!(kinds, (_, Some(FileKind::Link)) | (Some(FileKind::Executable), Some(FileKind::Regular)))
    });
    if needs_archive {
        start.apply(changes);
        trial.archive = Some(STANDARD.encode(archive::write(&start)));
    } else {
        trial.files = Some(file_edits(changes));
    }
}

pub fn file_edits(changes: &Changes) -> FileEdits {
    let edit = |file: &File| match file.kind {
        FileKind::Link => FileEdit::Link { link: String::from_utf8_lossy(file.content()).into_owned() },
        kind => FileEdit::Bytes { base64: STANDARD.encode(file.content()), executable: kind == FileKind::Executable },
    };
    changes.iter().map(|(path, change)| (path.to_string(), change.as_ref().map(edit))).collect()
}
