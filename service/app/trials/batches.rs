//! Submitting many trials, and waiting for many, in one request. Only a few are in memory at a time.

use std::{collections::HashMap, sync::Arc};

use tokio::time::Instant;

use super::{submit::Key, unknown};
use crate::{
    app::{
        App, Caller, Error, Fault, Result, Share,
        error::check_name,
        redact,
        wire::{Awaited, MAX_IN_BATCH, NewTrial, TrialView, Until, Wait},
    },
    domain::{Digest, TrialId},
    store::TrialStatus,
};

/// Waiting for this many trials takes about the memory of one open request.
const TRIALS_PER_PLACE: usize = 40;

/// Reads one item of a batch.
pub type UnreadTrial = Arc<dyn Fn() -> Result<NewTrial> + Send + Sync>;

/// The trials of a request, once its wait is over.
pub struct Batch {
    /// One for each item, in order.
    ids: Vec<Result<TrialId>>,
    outlines: HashMap<TrialId, TrialStatus>,
}

impl App {
    /// An item that could not be read or accepted keeps its place as an error.
    pub async fn submit_batch(
        &self,
        caller: &Caller,
        items: Vec<UnreadTrial>,
        key: Option<&str>,
        wait: Wait,
    ) -> Result<Batch> {
        let deadline = wait.deadline()?;
        Share::current().take_places(items.len() / TRIALS_PER_PLACE)?;
        if let Some(key) = key {
            check_name("Idempotency-Key", key)?;
            let unread = items.clone();
            let fingerprint = Share::blocking(move || fingerprint(&unread)).await?;
            if !self.store.bind_batch_key(caller.name(), key, fingerprint).await? {
                let detail = "this key was used with another batch; use a new one";
                return Err(Fault::Conflict.because(detail).at("Idempotency-Key"));
            }
        }
        let (mut ids, mut outage) = (Vec::new(), None::<Error>);
        for (place, read) in items.into_iter().enumerate() {
            let id = match (Share::blocking(move || read()).await?, &outage) {
                (Err(error), _) => Err(error),
                // Each further item would only wait for the database and fail the same way.
                (Ok(_), Some(outage)) => Err(outage.clone()),
                (Ok(item), None) => self.accept(caller, item, key.map(|key| Key::InBatch(key, place))).await,
            };
            outage = outage.or_else(|| id.clone().err().filter(|error| error.fault == Fault::Unavailable));
            ids.push(id);
        }
        self.settled(caller, ids, Until::All, deadline).await
    }

    pub async fn await_trials(&self, caller: &Caller, awaited: Awaited, wait: Wait) -> Result<Batch> {
        if awaited.ids.len() > MAX_IN_BATCH {
            return Err(Error::invalid("ids", format!("give at most {MAX_IN_BATCH} ids; split the list")));
        }
        Share::current().take_places(awaited.ids.len() / TRIALS_PER_PLACE)?;
        self.settled(caller, awaited.ids.into_iter().map(Ok).collect(), awaited.until, wait.deadline()?).await
    }

    async fn settled(
        &self,
        caller: &Caller,
        ids: Vec<Result<TrialId>>,
        until: Until,
        deadline: Instant,
    ) -> Result<Batch> {
        Share::current().body_is_stored();
        let asked: Vec<TrialId> = ids.iter().flatten().copied().collect();
        let outlines = self.wait_for_trials(caller, &asked, until, deadline).await?;
        let visible = |id| if outlines.contains_key(&id) { Ok(id) } else { Err(unknown(id)) };
        Ok(Batch { ids: ids.into_iter().map(|id| id.and_then(visible)).collect(), outlines })
    }

    /// Hands `show` a result for each item, in order.
    pub async fn show_batch(
        &self,
        caller: &Caller,
        Batch { ids, outlines }: Batch,
        mut show: impl FnMut(Result<TrialView>) -> Result<()>,
    ) -> Result<()> {
        let visible: Vec<TrialId> = ids.iter().flatten().copied().collect();
        let (mut unread, mut ready) = (visible.as_slice(), Vec::new().into_iter());
        for id in ids {
            if id.is_ok() && ready.len() == 0 {
                // The trials are safely queued, so a failed reading must not hide their ids from the caller.
                let outlined = |_| unread.iter().map(|id| outlines[id].clone()).collect();
                let statuses = self.store.first_trials_of(unread).await.unwrap_or_else(outlined);
                self.log_held_out_verdicts(caller, &statuses).await?;
                (unread, ready) = (&unread[statuses.len()..], statuses.into_iter());
            }
            let mut view =
                |id| ready.next().and_then(|status| redact::trial(caller, status, None)).ok_or_else(|| unknown(id));
            show(id.and_then(&mut view))?;
        }
        Ok(())
    }
}

/// The same for batches that differ only in spacing or in the order of keys.
fn fingerprint(items: &[UnreadTrial]) -> Digest {
    let each = items.iter().map(|read| read().ok().and_then(|item| serde_json::to_vec(&item).ok()));
    Digest::of(each.flat_map(|bytes| Digest::of(bytes.unwrap_or_default()).0).collect::<Vec<u8>>())
}
