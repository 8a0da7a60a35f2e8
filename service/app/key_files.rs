//! What a server keeps outside the database, where the database's superuser cannot reach it.

use std::{
    fs::{self, DirBuilder, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::{
    domain::text,
    formats::dsse::{Envelope, PrivateKey},
};

/// Reads the given key, or else the data folder's own, which the first start makes.
pub fn signing_key(data_dir: &Path, given: Option<&Path>) -> Result<PrivateKey> {
    let folder = data_dir.join("keys");
    let (own, public) = (folder.join("signing.pem"), folder.join("signing.pub"));
    let prepare = || {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        if given.is_none() && !own.try_exists()? {
            staged(&own, PrivateKey::generate().to_pem().as_bytes(), 0o600)?.persist_noclobber(&own)?;
        }
        io::Result::Ok(())
    };
    prepare().with_context(|| format!("cannot write to {}", folder.display()))?;
    let path = given.unwrap_or(&own);
    let read = || -> Result<PrivateKey> {
        PrivateKey::from_pem(&text::decode(&fs::read(path)?).map_err(anyhow::Error::msg)?).map_err(anyhow::Error::msg)
    };
    let key = read().with_context(|| format!("cannot use {} as the signing key", path.display()))?;
    replace(&public, key.public().to_pem().as_bytes()).with_context(|| format!("cannot write {}", public.display()))?;
    Ok(key)
}

/// The server's latest checkpoint.
#[derive(Clone)]
pub struct CheckpointFile(pub PathBuf);

impl CheckpointFile {
    pub fn in_folder(data_dir: &Path) -> Self {
        Self(data_dir.join("checkpoint.json"))
    }

    pub fn read(&self) -> Result<Option<Envelope>> {
        match fs::read(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(serde_json::from_str(&text::decode(&bytes?).map_err(anyhow::Error::msg)?)?)),
        }
    }

    pub fn write(&self, envelope: &[u8]) -> Result<()> {
        replace(&self.0, envelope).with_context(|| format!("cannot write {}", self.0.display()))
    }
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    staged(path, content, 0o644)?.persist(path)?;
    Ok(())
}

/// A whole file beside `path`, so that a crash never leaves half of one there.
fn staged(path: &Path, content: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}
