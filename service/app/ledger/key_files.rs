//! What a server keeps outside the database, where the database's superuser cannot reach it.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::NamedTempFile;

use crate::{
    domain::text,
    formats::dsse::{Envelope, PrivateKey, PublicKey},
};

pub const CHECKPOINT: &str = "checkpoint.json";
pub const PRIVATE_KEY: &str = "keys/signing.pem";
pub const PUBLIC_KEY: &str = "keys/signing.pub";
/// The public half of each key that this data folder has had. None ever comes from the database.
pub const TRUSTED_KEYS: &str = "keys/trusted.pub";

/// Reads the given key, or else the data folder's own, which the first start makes.
pub fn signing_key(data_dir: &Path, given: Option<&Path>) -> Result<PrivateKey> {
    let (_turn, own) = (turn(data_dir)?, data_dir.join(PRIVATE_KEY));
    let prepare = || {
        if given.is_none() && !own.try_exists()? {
            staged(&own, PrivateKey::generate().to_pem().as_bytes(), 0o600)?.persist_noclobber(&own)?;
        }
        io::Result::Ok(())
    };
    prepare().with_context(|| format!("cannot write {}", own.display()))?;
    let key = read_key(given.unwrap_or(&own))?;
    trust(data_dir, published(data_dir).into_iter().chain([key.public()]))?;
    publish(data_dir, &key.public())?;
    Ok(key)
}

/// The key that a server on this folder signs with. It makes nothing.
pub fn key_in_use(data_dir: &Path, given: Option<&Path>) -> Result<PrivateKey> {
    if let Some(path) = given {
        return read_key(path);
    }
    let cure = "give the --data-dir and --signing-key that the server has";
    let key = read_key(&data_dir.join(PRIVATE_KEY)).map_err(|error| anyhow!("{error:#}; {cure}"))?;
    let is_published = published(data_dir).is_none_or(|public| public.id() == key.public().id());
    ensure!(is_published, "the server last started with another key than {PRIVATE_KEY}; {cure}");
    Ok(key)
}

/// Replaces the private key, and gives the old and the new public key.
pub fn rotate(data_dir: &Path, given: Option<&Path>) -> Result<[PublicKey; 2]> {
    key_in_use(data_dir, given)?;
    let (_turn, path) = (turn(data_dir)?, given.map_or_else(|| data_dir.join(PRIVATE_KEY), Path::to_owned));
    let (old, new) = (read_key(&path)?, PrivateKey::generate());
    let stage = || {
        let (target, before) = (path.canonicalize()?, path.metadata()?);
        let file = staged(&target, new.to_pem().as_bytes(), before.mode() & 0o777)?;
        // Whoever could read the old key can read the new one, even if root runs this.
        fchown(file.as_file(), Some(before.uid()), Some(before.gid()))?;
        io::Result::Ok((file, target))
    };
    let unwritable = || format!("cannot replace {}", path.display());
    let (file, target) = stage().with_context(unwritable)?;
    // The old public key is safe before its private key goes.
    trust(data_dir, published(data_dir).into_iter().chain([old.public(), new.public()]))?;
    file.persist(target).with_context(unwritable)?;
    publish(data_dir, &new.public())?;
    Ok([old.public(), new.public()])
}

pub fn read_key(path: &Path) -> Result<PrivateKey> {
    let read = || anyhow::Ok(PrivateKey::from_pem(&read_text(path)?)?);
    read().with_context(|| format!("cannot use {} as the signing key", path.display()))
}

fn read_text(path: &Path) -> Result<String> {
    Ok(text::decode(&fs::read(path)?)?)
}

/// Makes the keys' folder, and keeps others from changing it while the result lives.
fn turn(data_dir: &Path) -> Result<File> {
    let folder = data_dir.join("keys");
    let opened = DirBuilder::new().recursive(true).mode(0o700).create(&folder).and_then(|()| File::open(&folder));
    let opened = opened.with_context(|| format!("cannot write to {}", folder.display()))?;
    // Some network file systems cannot lock a folder.
    opened.lock().ok();
    Ok(opened)
}

fn published(data_dir: &Path) -> Option<PublicKey> {
    PublicKey::from_pem(&read_text(&data_dir.join(PUBLIC_KEY)).ok()?).ok()
}

fn publish(data_dir: &Path, key: &PublicKey) -> Result<()> {
    let path = data_dir.join(PUBLIC_KEY);
    replace(&path, key.to_pem().as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

/// Adds the keys that the list lacks, and keeps all that is in it.
fn trust(data_dir: &Path, keys: impl Iterator<Item = PublicKey>) -> Result<()> {
    let path = data_dir.join(TRUSTED_KEYS);
    let add = || {
        let mut list = if path.try_exists()? { read_text(&path)? } else { String::new() };
        for key in keys {
            let pem = key.to_pem();
            if !pem.lines().all(|line| list.contains(line)) {
                list += &format!("{}# {}\n{pem}", if list.is_empty() { "" } else { "\n" }, key.id());
            }
        }
        anyhow::Ok(replace(&path, list.as_bytes())?)
    };
    add().with_context(|| format!("cannot add to {}", path.display()))
}

/// The server's latest checkpoint.
#[derive(Clone)]
pub struct CheckpointFile(pub PathBuf);

impl CheckpointFile {
    pub fn in_folder(data_dir: &Path) -> Self {
        Self(data_dir.join(CHECKPOINT))
    }

    pub fn read(&self) -> Result<Option<Envelope>> {
        match fs::read(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(serde_json::from_str(&text::decode(&bytes?)?)?)),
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

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A whole file beside `path`, so that a crash never leaves half of one there.
pub fn staged(path: &Path, content: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder_of(path))?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}
