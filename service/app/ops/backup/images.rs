//! The engine's part of a backup.

use std::io::{self, Write};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures_util::stream;
use tokio::sync::mpsc;

use crate::{
    formats::backup::{Reader, Section, Writer},
    sandbox::{Docker, Progress},
};

/// The ids of one archive travel in one URL.
const PER_ARCHIVE: usize = 400;

pub(crate) async fn engine() -> Result<Docker> {
    Ok(Docker::connect("backup").await?)
}

pub(crate) async fn missing(ids: &[String]) -> Result<Vec<String>> {
    if ids.is_empty() { Ok(Vec::new()) } else { Ok(engine().await?.lacking(ids).await?) }
}

pub fn archives(ids: &[String], missing: &[String]) -> Vec<Vec<String>> {
    let held: Vec<_> = ids.iter().filter(|id| !missing.contains(id)).cloned().collect();
    held.chunks(PER_ARCHIVE).map(<[String]>::to_vec).collect()
}

pub(crate) async fn save(
    archives: &[Vec<String>],
    writer: &mut Writer<impl Write>,
    progress: Progress<'_>,
) -> Result<()> {
    for (place, ids) in archives.iter().enumerate() {
        progress(&format!("saving images, archive {} of {}", place + 1, archives.len()));
        let section = Section::Images(place);
        engine().await?.save(ids, |bytes| writer.append(section, bytes)).await.context("cannot save the images")?;
        writer.end(section)?;
    }
    Ok(())
}

/// Loads each archive that holds an image which the engine lacks.
pub(crate) async fn load(archives: &[Vec<String>], reader: &mut Reader, progress: Progress<'_>) -> Result<()> {
    for (place, ids) in archives.iter().enumerate() {
        let (section, wanted) = (Section::Images(place), missing(ids).await?);
        if wanted.is_empty() {
            reader.skip(section)?;
            continue;
        }
        progress(&format!("loading images, archive {} of {}", place + 1, archives.len()));
        let (parts, mut received) = mpsc::channel::<io::Result<Bytes>>(1);
        let archive = stream::poll_fn(move |context| received.poll_recv(context));
        let loading = async { anyhow::Ok(engine().await?.load(archive, &wanted).await?) };
        tokio::try_join!(loading, feed(reader, section, parts))?;
    }
    Ok(())
}

async fn feed(reader: &mut Reader, section: Section, parts: mpsc::Sender<io::Result<Bytes>>) -> Result<()> {
    while let Some(part) = reader.part(section)? {
        // If the engine has stopped reading, its own answer says why.
        parts.send(Ok(part.into())).await.ok();
    }
    Ok(())
}
