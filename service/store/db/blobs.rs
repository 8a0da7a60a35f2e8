//! Task files, addressed by content, so that tasks cut from one repository share them.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use futures_util::TryStreamExt;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    connect::to_json,
    error::{Result, damaged},
};
use crate::{
    domain::{Digest, File, FileKind, Tree, TreePath},
    store::Store,
};

const PART_BYTES: usize = 4 << 20;

type Listing = BTreeMap<TreePath, (FileKind, Digest)>;

impl Store {
    /// Stores a tree's files and gives the address of its listing.
    pub async fn put_tree(&self, tree: &Tree) -> Result<Digest> {
        self.put_blobs(tree.iter().map(|(_, file)| (file.digest(), file.content().clone())).collect()).await?;
        let listing: Listing = tree.iter().map(|(path, file)| (path.clone(), (file.kind, file.digest()))).collect();
        self.put_json(&listing).await
    }

    /// Loads the wanted files of a tree. Those that `cached` has are not fetched.
    pub async fn tree(
        &self,
        listing: Digest,
        wanted: impl Fn(&TreePath) -> bool,
        cached: impl Fn(Digest) -> Option<File>,
    ) -> Result<Tree> {
        let mut listing: Listing = self.json(listing).await?;
        listing.retain(|path, _| wanted(path));
        let mut files: HashMap<Digest, File> =
            listing.values().filter_map(|(_, digest)| Some((*digest, cached(*digest)?))).collect();
        let absent = listing.values().map(|(_, digest)| *digest).filter(|digest| !files.contains_key(digest));
        files.extend(self.blobs(&absent.collect::<Vec<_>>()).await?);
        let entry = |(path, (kind, digest)): (TreePath, (FileKind, Digest))| {
            let mut file = files[&digest].clone();
            file.kind = kind;
            (path, file)
        };
        Ok(listing.into_iter().map(entry).collect())
    }

    pub async fn put_json(&self, value: &impl Serialize) -> Result<Digest> {
        let content = Bytes::from(to_json(value));
        let digest = Digest::of(&content);
        self.put_blobs([(digest, content)].into()).await?;
        Ok(digest)
    }

    pub async fn json<T: DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        serde_json::from_slice(self.blobs(&[digest]).await?[&digest].content()).map_err(damaged)
    }

    /// Parts go in descending order, so a blob whose first part exists is whole, and writers never deadlock.
    async fn put_blobs(&self, mut blobs: BTreeMap<Digest, Bytes>) -> Result<()> {
        let digests: Vec<_> = blobs.keys().map(|digest| digest.0).collect();
        self.pin_blobs(&digests).await?;
        let present: Vec<Digest> = sqlx::query_scalar("SELECT digest FROM blobs WHERE part = 0 AND digest = ANY($1)")
            .bind(digests)
            .fetch_all(&self.pool)
            .await?;
        for digest in present {
            blobs.remove(&digest);
        }
        let mut parts = Vec::new();
        for (digest, content) in &blobs {
            for part in (0..content.len().div_ceil(PART_BYTES).max(1)).rev() {
                parts.push((
                    digest.0,
                    part as i32,
                    &content[part * PART_BYTES..content.len().min((part + 1) * PART_BYTES)],
                ));
            }
        }
        let mut rest = parts.as_slice();
        while !rest.is_empty() {
            let mut bytes = 0;
            let fits = rest.iter().take_while(|(_, _, content)| {
                bytes += content.len() + 64;
                bytes <= 2 * PART_BYTES
            });
            let batch;
            (batch, rest) = rest.split_at(fits.count());
            sqlx::query(
                "INSERT INTO blobs SELECT * FROM unnest($1::bytea[], $2::int[], $3::bytea[]) ON CONFLICT DO NOTHING",
            )
            .bind(batch.iter().map(|part| part.0).collect::<Vec<_>>())
            .bind(batch.iter().map(|part| part.1).collect::<Vec<_>>())
            .bind(batch.iter().map(|part| part.2).collect::<Vec<_>>())
            .execute(&self.pool)
            .await?;
        }
        Ok(())
    }

    /// Loads every one of the blobs, checked against its address.
    async fn blobs(&self, digests: &[Digest]) -> Result<HashMap<Digest, File>> {
        let mut contents: HashMap<Digest, Vec<u8>> = digests.iter().map(|digest| (*digest, Vec::new())).collect();
        let mut rows = sqlx::query_as("SELECT digest, content FROM blobs WHERE digest = ANY($1) ORDER BY digest, part")
            .bind(contents.keys().map(|digest| digest.0).collect::<Vec<_>>())
            .fetch(&self.pool);
        while let Some::<(Digest, Vec<u8>)>((digest, part)) = rows.try_next().await? {
            contents.entry(digest).or_default().extend(part);
        }
        let checked = |(digest, content): (Digest, Vec<u8>)| match File::regular(content) {
            file if file.digest() == digest => Ok((digest, file)),
            _ => Err(damaged(format!("the stored file {digest} is missing or changed"))),
        };
        contents.into_iter().map(checked).collect()
    }
}
