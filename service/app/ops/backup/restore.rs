//! Restoring a backup into an empty data folder and an empty database.

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use anyhow::{Context, Result};

use super::{
    Place, Summary,
    files::{self, Files},
    images, leftovers, refused, require_known_schema, unless,
};
use crate::{
    app::ledger::key_files,
    formats::{
        backup::{Manifest, Reader, Section},
        dsse::PrivateKey,
    },
    images::PrivatePostgres,
    sandbox::Progress,
    store::Restore,
};

pub(crate) async fn restore(
    place: &Place,
    path: &Path,
    with_images: bool,
    stop: impl Future<Output = ()>,
    progress: Progress<'_>,
) -> Result<Summary> {
    let (dir, mut stop) = (&place.data_dir, std::pin::pin!(stop));
    leftovers::remove_leftovers(dir, progress).await;
    require_empty(dir, None)?;
    unless(&mut stop, check(path)).await?;
    let (manifest, mut files, reader) = open(path)?;
    let mut own_key = None;
    if let Some(path) = &place.signing_key {
        let key = files.take_key()?;
        own_key = needs_key(path, &key, dir)?.then_some((path, key));
    }

    // All is made in a folder that no server reads, and that goes away if anything fails.
    let unwritable = |error| refused(format!("cannot write to {}: {error}", dir.display()));
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(unwritable)?;
    let (staging, _in_use) = leftovers::staging_folder(dir).map_err(unwritable)?;
    files.lay(staging.path())?;
    let (url, private) = match &place.database_url {
        Some(url) => (url.clone(), None),
        None => {
            let private = PrivatePostgres::start(&images::engine().await?, staging.path(), progress).await?;
            (private.nearest_url().await, Some(private))
        }
    };
    let committed = async {
        let restore = unless(stop, load(&url, &manifest, reader, with_images, progress)).await?;
        require_empty(dir, Some(staging.path()))?;
        restore.commit().await
    };
    let committed = committed.await;
    if let Some(private) = private {
        private.stop().await;
    }
    committed?;

    // The database is committed, so these files must not be taken for a leftover if this process is killed.
    let (staging, whole) = (staging.keep(), dir.join(".restored"));
    let unmoved = |folder: &Path| format!("only the files in {} are yet to be moved", folder.display());
    fs::rename(&staging, &whole).with_context(|| unmoved(&staging))?;
    publish(&whole, dir).with_context(|| unmoved(&whole))?;
    if let Some((path, key)) = own_key {
        files::create(path, key.to_pem().as_bytes(), 0o600)
            .with_context(|| format!("only {} is yet to be written", path.display()))?;
    }
    let missing = images::missing(&manifest.database.images).await.ok();
    Ok(Summary::of(manifest, missing))
}

fn open(path: &Path) -> Result<(Manifest, Files, Reader)> {
    if !fs::metadata(path).map_err(refused)?.is_file() {
        return Err(refused("it is not a regular file, and a backup is read twice"));
    }
    let (manifest, mut reader) = Reader::open(File::open(path).map_err(refused)?)?;
    Ok((manifest, Files::read(&mut reader)?, reader))
}

/// Reads the whole file before any of it is used.
async fn check(path: &Path) -> Result<()> {
    let (manifest, _, mut reader) = open(path)?;
    require_known_schema("it", manifest.database.schema_version)?;
    let tables = (0..manifest.database.tables.len()).map(Section::Table);
    for section in tables.chain((0..manifest.image_archives.len()).map(Section::Images)) {
        while reader.part(section)?.is_some() {
            tokio::task::yield_now().await;
        }
    }
    Ok(reader.finish()?)
}

async fn load(
    url: &str,
    manifest: &Manifest,
    mut reader: Reader,
    with_images: bool,
    progress: Progress<'_>,
) -> Result<Restore> {
    let (mut restore, Manifest { database, image_archives, .. }) = (Restore::open(url).await?, manifest);
    if let Some(table) = restore.tables().await?.last() {
        return Err(refused(format!("the database is not empty: it has the table {}", table.name)));
    }
    let schema = restore.prepare(database.schema_version).await?;
    if let Some(lacking) = schema.iter().find(|own| database.tables.iter().all(|table| table.name != own.name)) {
        return Err(refused(format!("it lacks the table {}", lacking.name)));
    }
    for (place, table) in database.tables.iter().enumerate() {
        let section = Section::Table(place);
        if schema.iter().any(|own| own.name == table.name) {
            let filled = restore.fill(table, || Ok(reader.part(section)?)).await;
            filled.with_context(|| format!("cannot load the table {}", table.name))?;
        } else {
            progress(&format!("leaving out the table {}, which is not Proctor's", table.name));
            reader.skip(section)?;
        }
    }
    restore.settle(&database.sequences).await?;
    if with_images {
        let loaded = images::load(image_archives, &mut reader, progress).await;
        loaded.context("cannot load the images (--no-images leaves them out)")?;
    } else {
        (0..image_archives.len()).try_for_each(|place| reader.skip(Section::Images(place)))?;
    }
    reader.finish()?;
    Ok(restore)
}

fn require_empty(dir: &Path, own: Option<&Path>) -> Result<()> {
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        entries => entries.map_err(|error| refused(format!("cannot use {}: {error}", dir.display())))?,
    };
    for entry in entries {
        let name = entry?.file_name();
        // A new volume has a lost+found.
        if name != "lost+found" && Some(name.as_os_str()) != own.and_then(Path::file_name) {
            return Err(refused(format!(
                "the data folder {} is not empty: it holds {}",
                dir.display(),
                name.display()
            )));
        }
    }
    Ok(())
}

/// Whether the key has yet to be written there.
fn needs_key(path: &Path, key: &PrivateKey, dir: &Path) -> Result<bool> {
    if path.symlink_metadata().is_ok() {
        return match key_files::read_key(path).map_err(refused)?.public().id() == key.public().id() {
            true => Ok(false),
            false => Err(refused(format!("{} holds another key than the backup's", path.display()))),
        };
    }
    if !path.starts_with(dir) {
        key_files::staged(path, &[], 0o600)
            .map_err(|error| refused(format!("cannot write {}: {error}", path.display())))?;
    }
    Ok(true)
}

fn publish(staging: &Path, dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(staging)?.collect::<io::Result<Vec<_>>>()? {
        fs::rename(entry.path(), dir.join(entry.file_name()))?;
    }
    fs::remove_dir(staging)?;
    File::open(dir)?.sync_all()
}
