//! Writing a backup, whole or not at all.

use std::{fs::File, path::Path};

use anyhow::{Context, Result};
use futures_util::TryStreamExt;

use super::{Place, Summary, database, files::Files, images, leftovers, refused, require_known_schema, unless};
use crate::{
    app::ledger::key_files::folder_of,
    formats::backup::{Contents, FORMAT, Manifest, Section, Writer},
    sandbox::Progress,
    store::Dump,
};

pub(crate) async fn save(
    place: &Place,
    path: &Path,
    with_images: bool,
    stop: impl Future<Output = ()>,
    progress: Progress<'_>,
) -> Result<Summary> {
    if path.symlink_metadata().is_ok() {
        return Err(refused(format!("{} exists, and a backup never replaces a file", path.display())));
    }
    let unwritable = |error| refused(format!("cannot write {}: {error}", path.display()));
    leftovers::remove_leftovers(folder_of(path), progress).await;
    let staged = leftovers::staging_file(folder_of(path)).map_err(unwritable)?;
    // The files come before the snapshot, so that the checkpoint is never ahead of the ledger.
    let files = Files::gather(place)?;
    let (url, started) = database(place, progress).await?;
    let written = unless(stop, write(&url, &files, staged.as_file(), with_images, progress)).await;
    if let Some(private) = started {
        private.stop().await;
    }
    let summary = written?;
    staged.as_file().sync_all()?;
    staged.persist_noclobber(path).map_err(|failed| unwritable(failed.error))?;
    // A folder that may be written but not read cannot be synced.
    File::open(folder_of(path)).and_then(|folder| folder.sync_all()).ok();
    Ok(summary)
}

async fn write(url: &str, files: &Files, out: &File, with_images: bool, progress: Progress<'_>) -> Result<Summary> {
    let mut dump = Dump::open(url).await?;
    let database = dump.contents().await?.ok_or_else(|| refused("no Proctor server has started on this database"))?;
    require_known_schema("the database", database.schema_version)?;
    require_agreement(files, &database, &mut dump).await?;
    let missing = if with_images { Some(images::missing(&database.images).await?) } else { None };
    let image_archives = missing.iter().flat_map(|missing| images::archives(&database.images, missing)).collect();
    let proctor_version = env!("CARGO_PKG_VERSION").to_owned();
    let manifest = Manifest { format: FORMAT, proctor_version, database, image_archives };

    let mut writer = Writer::new(out, &manifest)?;
    files.write(&mut writer)?;
    for (place, table) in manifest.database.tables.iter().enumerate() {
        let unreadable = || format!("cannot read the table {}", table.name);
        let mut rows = dump.rows(table).await.with_context(unreadable)?;
        while let Some(row) = rows.try_next().await.with_context(unreadable)? {
            writer.append(Section::Table(place), &row)?;
        }
        writer.end(Section::Table(place))?;
    }
    dump.close().await?;
    images::save(&manifest.image_archives, &mut writer, progress).await?;
    writer.finish()?;
    Ok(Summary::of(manifest, missing))
}

/// A server that was restored with a checkpoint which its ledger lacks would never sign again.
async fn require_agreement(files: &Files, database: &Contents, dump: &mut Dump) -> Result<()> {
    let Some(checkpoint) = files.checkpoint().map_err(refused)? else { return Ok(()) };
    if checkpoint.installation != database.installation {
        return Err(refused("the data folder and the database belong to different installations"));
    }
    if !dump.passes_through(&checkpoint.ledger).await? {
        return Err(refused(format!(
            "the ledger lacks entry {} as the data folder's checkpoint.json signs it; run `proctor verify`, or move \
             that file away to back up the database as it is",
            checkpoint.ledger.seq
        )));
    }
    Ok(())
}
