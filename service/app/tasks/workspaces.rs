//! A task's start state as a tar.gz. It is packed once into an unnamed temporary file, which every download reads.

use std::{
    fs::File,
    io::{self, Write},
    sync::Arc,
};

use quick_cache::{Weighter, sync::Cache};

use crate::{
    app::{App, Caller, Result, Share, error::no_room},
    domain::{Digest, TreePath},
    formats::archive,
};

const CACHE_BYTES: u64 = 512 << 20;
/// Each keeps a file descriptor open.
const MAX_CACHED: u64 = 32;

pub struct PackedWorkspace {
    pub file: Arc<File>,
    pub bytes: u64,
}

/// By the digest of the version's folder.
pub(in crate::app) struct WorkspaceCache(Cache<Digest, Arc<PackedWorkspace>, BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, Arc<PackedWorkspace>> for BySize {
    /// Even the largest is kept, or each download of it would have a copy of its own.
    fn weight(&self, _: &Digest, packed: &Arc<PackedWorkspace>) -> u64 {
        packed.bytes.clamp(CACHE_BYTES / MAX_CACHED, CACHE_BYTES / 2)
    }
}

impl Default for WorkspaceCache {
    fn default() -> Self {
        Self(Cache::with_weighter(MAX_CACHED as usize, CACHE_BYTES, BySize))
    }
}

impl App {
    pub async fn workspace(&self, caller: &Caller, id: &str, version: Option<i32>) -> Result<Arc<PackedWorkspace>> {
        let folder = self.version_to_read(caller, id, version).await?.sealed.folder;
        if let Some(packed) = self.workspaces.0.get(&folder) {
            return Ok(packed);
        }
        let share = Share::current();
        share.outside_turn(share.begin_transfer()).await;
        self.workspaces.0.get_or_insert_async(&folder, self.pack(folder)).await
    }

    async fn pack(&self, folder: Digest) -> Result<Arc<PackedWorkspace>> {
        let in_workspace = |path: &TreePath| path.folders().next() == Some("workspace");
        let files = self.bulk_store().tree(folder, in_workspace, |_| None).await?;
        let pack = move || {
            let (packed, mut file) = (archive::write(&files.subtree("workspace")), tempfile::tempfile()?);
            file.write_all(&packed)?;
            io::Result::Ok(Arc::new(PackedWorkspace { file: Arc::new(file), bytes: packed.len() as u64 }))
        };
        Share::blocking(pack).await?.map_err(no_room)
    }
}
