//! The data folder's part of a backup.

use std::{
    collections::BTreeMap,
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use anyhow::{Context, Result};

use super::{Place, refused};
use crate::{
    app::ledger::key_files::{self, CHECKPOINT, PRIVATE_KEY, PUBLIC_KEY, TRUSTED_KEYS},
    domain::text,
    formats::{
        backup::{Reader, Writer},
        dsse::{Envelope, PrivateKey},
        export::Checkpoint,
    },
};

/// In the order of the format. A restore writes no other path.
const PATHS: [&str; 8] = [
    CHECKPOINT,
    PRIVATE_KEY,
    PUBLIC_KEY,
    TRUSTED_KEYS,
    "tokens/admin",
    "tokens/agent",
    "tokens/author",
    "tokens/reviewer",
];

pub struct Files(BTreeMap<&'static str, Vec<u8>>);

impl Files {
    pub fn gather(Place { data_dir, signing_key, .. }: &Place) -> Result<Self> {
        let key = key_files::key_in_use(data_dir, signing_key.as_deref()).map_err(refused)?;
        let mut files = BTreeMap::from([(PRIVATE_KEY, key.to_pem().into_bytes())]);
        for name in PATHS.into_iter().filter(|name| *name != PRIVATE_KEY) {
            let path = data_dir.join(name);
            match fs::read(&path) {
                Ok(content) => drop(files.insert(name, content)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(refused(format!("cannot read {}: {error}", path.display()))),
            }
        }
        Ok(Self(files))
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let mut files = BTreeMap::new();
        for name in PATHS {
            files.extend(reader.file(name)?.map(|content| (name, content)));
        }
        Ok(Self(files))
    }

    pub fn write(&self, writer: &mut Writer<impl Write>) -> io::Result<()> {
        PATHS.iter().try_for_each(|name| self.0.get(name).map_or(Ok(()), |content| writer.file(name, content)))
    }

    pub fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        let open = |bytes: &Vec<u8>| {
            let envelope: Envelope = serde_json::from_str(&text::decode(bytes)?)?;
            anyhow::Ok(envelope.unverified()?)
        };
        self.0.get(CHECKPOINT).map(open).transpose().with_context(|| format!("cannot read {CHECKPOINT}"))
    }

    /// Takes the private key out, for a server that keeps it outside the data folder.
    pub fn take_key(&mut self) -> Result<PrivateKey> {
        let pem = self.0.remove(PRIVATE_KEY).unwrap_or_default();
        PrivateKey::from_pem(&String::from_utf8_lossy(&pem)).map_err(|_| refused("the backup holds no signing key"))
    }

    pub fn lay(&self, folder: &Path) -> io::Result<()> {
        for (name, content) in &self.0 {
            let is_secret = *name == PRIVATE_KEY || name.starts_with("tokens/");
            create(&folder.join(name), content, if is_secret { 0o600 } else { 0o644 })?;
        }
        Ok(())
    }
}

pub fn create(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(key_files::folder_of(path))?;
    key_files::staged(path, content, mode)?.persist_noclobber(path)?;
    Ok(())
}
