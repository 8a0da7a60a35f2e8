//! Signing the ledger's head, and only ever a head that extends what was signed before.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::Context;
use chrono::Utc;
use futures_util::TryStreamExt;
use tokio::sync::{Mutex, Semaphore};

use super::key_files::{self, CheckpointFile};
use crate::{
    app::{App, Error, Result, ops::readiness::DataFolder},
    domain::ledger::chain::{Entry, Finding, Link},
    formats::{
        dsse::{Envelope, PrivateKey},
        export::Checkpoint,
    },
    store::{self, Pool, Snapshot, Store},
};

const BETWEEN_CHECKPOINTS: Duration = Duration::from_secs(2);
/// Each holds a database connection for as long as its reader takes.
const EXPORTS_AT_ONCE: usize = 3;

pub struct Signer {
    pub(in crate::app) key: PrivateKey,
    pub(in crate::app) exports: Semaphore,
    pub(in crate::app) folder: Arc<DataFolder>,
    store: Store,
    file: CheckpointFile,
    latest: Mutex<Option<(Link, Envelope)>>,
}

/// The ledger at one instant, after an attempt to sign its head.
pub(in crate::app) struct Witnessed {
    pub snapshot: Snapshot,
    pub latest: Option<(Link, Envelope)>,
    /// Why the head is not signed.
    pub refusal: Option<Finding>,
}

/// The outer error is the database's failure, and the inner one a broken chain.
type Recomputed<T> = store::Result<std::result::Result<T, Finding>>;

impl Signer {
    pub async fn open(store: &Store, data_dir: &Path, key_file: Option<&Path>) -> anyhow::Result<Self> {
        let (key, file) = (key_files::signing_key(data_dir, key_file)?, CheckpointFile::in_folder(data_dir));
        // The data folder is trusted as the key is, and its checkpoint may be by the key that this one replaces.
        let with_link = |envelope: Envelope| anyhow::Ok((envelope.unverified::<Checkpoint>()?.ledger, envelope));
        let latest = file.read().and_then(|kept| kept.map(with_link).transpose()).with_context(|| {
            format!("cannot read {}; restore it, or remove it to trust the database as it is", file.0.display())
        })?;
        store.record_key(&key.public().id(), &key.public().to_pem()).await?;
        let folder = DataFolder::at(data_dir).with_context(|| format!("cannot read {}", data_dir.display()))?;
        Ok(Self {
            key,
            exports: Semaphore::new(EXPORTS_AT_ONCE),
            folder,
            store: store.using(Pool::Signing),
            file,
            latest: latest.into(),
        })
    }

    pub(in crate::app) async fn witness(&self) -> Result<Witnessed> {
        // Taken before the snapshot, so that the head is never older than the latest checkpoint.
        let mut latest = self.latest.lock().await;
        let mut snapshot = self.store.snapshot().await?;
        let head = snapshot.head().await?;
        let mut refusal = None;
        if !latest.as_ref().is_some_and(|(link, envelope)| *link == head && envelope.names(&self.key.public())) {
            let from = latest.as_ref().map_or_else(Link::origin, |(link, _)| link.clone());
            match self.extends(&mut snapshot, from, &head).await? {
                Ok(()) => *latest = Some(self.sign(head).await?),
                Err(finding) => refusal = Some(finding),
            }
        }
        Ok(Witnessed { snapshot, latest: latest.clone(), refusal })
    }

    async fn extends(&self, snapshot: &mut Snapshot, mut from: Link, head: &Link) -> Recomputed<()> {
        // Another server with this key may have signed further than this one.
        let shared = self.own(snapshot.last_checkpoint(&self.key.public().id()).await?);
        if let Some(shared) = shared.filter(|shared| shared.seq > from.seq) {
            if let Err(finding) = recompute(snapshot, from, &shared).await? {
                return Ok(Err(finding));
            }
            from = shared;
        }
        if head.seq < from.seq {
            return Ok(Err(Finding::missing(head.seq + 1, from.seq)));
        }
        recompute(snapshot, from, head).await
    }

    async fn sign(&self, head: Link) -> Result<(Link, Envelope)> {
        let checkpoint = Checkpoint { installation: self.store.installation.id, ledger: head, signed_at: Utc::now() };
        let envelope = self.key.sign(&checkpoint);
        let (file, bytes) = (self.file.clone(), envelope.to_bytes());
        self.store.add_checkpoint(checkpoint.ledger.seq, &self.key.public().id(), &bytes).await?;
        let written = tokio::task::spawn_blocking(move || file.write(&bytes)).await?;
        written.map_err(|error| Error::internal(format!("{error:#}")))?;
        Ok((checkpoint.ledger, envelope))
    }

    /// What a stored checkpoint says, if this key signed it. A key that the database names is never trusted.
    fn own(&self, stored: Option<Vec<u8>>) -> Option<Link> {
        let envelope: Envelope = serde_json::from_slice(&stored?).ok()?;
        envelope.open::<Checkpoint>(&[self.key.public()]).ok().map(|(checkpoint, _)| checkpoint.ledger)
    }

    /// An entry, once the chain from it to a signed link has recomputed.
    pub(in crate::app) async fn proven(&self, seq: i64) -> Result<std::result::Result<Entry, Finding>> {
        let Witnessed { mut snapshot, latest, refusal } = self.witness().await?;
        let nearest = self.own(snapshot.checkpoint_over(&self.key.public().id(), seq).await?);
        let Some(signed) = nearest.into_iter().chain(latest.map(|(link, _)| link)).find(|link| link.seq >= seq) else {
            return Ok(Err(refusal.unwrap_or_else(|| Finding::missing(seq, seq))));
        };
        let mut pair: Vec<Entry> = snapshot.entries(seq.saturating_sub(1), seq).try_collect().await?;
        let Some(entry) = pair.pop().filter(|entry| entry.seq == seq) else {
            return Ok(Err(Finding::missing(seq, seq)));
        };
        let own_hash = entry.follows(&pair.first().map_or_else(Link::origin, Entry::link));
        Ok(own_hash.and(recompute(&mut snapshot, entry.link(), &signed).await?).map(|()| entry))
    }
}

/// Hashes here and not in SQL, whose functions a superuser can replace.
async fn recompute(snapshot: &mut Snapshot, from: Link, to: &Link) -> Recomputed<()> {
    let (start, mut at) = (from.seq, from);
    let mut entries = snapshot.entries(start + 1, to.seq);
    while let Some(entry) = entries.try_next().await? {
        if let Err(finding) = entry.follows(&at) {
            return Ok(Err(finding));
        }
        at = entry.link();
    }
    Ok(match at {
        at if at == *to => Ok(()),
        at if at.seq < to.seq => Err(Finding::missing(at.seq + 1, to.seq)),
        _ => Err(Finding::rewritten(if start < to.seq { start } else { 0 }, to.seq)),
    })
}

impl App {
    /// Signs the head if it has moved, and gives the reason if it cannot.
    pub async fn checkpoint(&self) -> Option<String> {
        match self.signer.witness().await {
            Ok(witnessed) => witnessed.refusal.map(|finding| format!("{finding}; run `proctor verify`")),
            Err(error) => Some(error.detail),
        }
    }

    /// Runs until the server stops.
    pub async fn keep_checkpoints(self) {
        let mut told = None;
        let keep = async {
            loop {
                let trouble = self.checkpoint().await;
                if let Some(trouble) = trouble.as_ref().filter(|_| trouble != told) {
                    tracing::error!("the ledger's head is not being signed: {trouble}");
                }
                told = trouble;
                tokio::time::sleep(BETWEEN_CHECKPOINTS).await;
            }
        };
        self.stopping.run_until_cancelled(keep).await;
    }
}
