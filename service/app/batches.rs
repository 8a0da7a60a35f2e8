//! Submitting many trials, and waiting for many, in one request.

use std::collections::{HashMap, HashSet};

use tokio::time::Instant;
use uuid::Uuid;

use super::{
    App, Caller, Error, Fault, Result,
    error::check_name,
    redact::{self, Sight},
    submit::Key,
    trials::unknown,
    wire::{Awaited, MOST_IN_BATCH, NewTrial, TrialView, Until, Wait},
};
use crate::{domain::digest::Digest, store::TrialStatus};

impl App {
    /// Gives a result for each item, in order. An item that could not be read keeps its place as an error.
    pub async fn submit_batch(
        &self,
        caller: &Caller,
        items: Vec<Result<NewTrial>>,
        key: Option<&str>,
        wait: Wait,
    ) -> Result<Vec<Result<TrialView>>> {
        let deadline = wait.deadline()?;
        if let Some(key) = key {
            check_name("Idempotency-Key", key)?;
            if !self.store.bind_batch_key(caller.name(), key, fingerprint(&items)).await? {
                let detail = "this key was used with another batch; use a new one";
                return Err(Fault::Conflict.because(detail).at("Idempotency-Key"));
            }
        }
        let (mut ids, mut outage) = (Vec::new(), None::<Error>);
        for (place, item) in items.into_iter().enumerate() {
            let id = match (item, &outage) {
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

    pub async fn await_trials(&self, caller: &Caller, awaited: Awaited, wait: Wait) -> Result<Vec<Result<TrialView>>> {
        if awaited.ids.len() > MOST_IN_BATCH {
            return Err(Error::invalid("ids", format!("give at most {MOST_IN_BATCH} ids; split the list")));
        }
        self.settled(caller, awaited.ids.into_iter().map(Ok).collect(), awaited.until, wait.deadline()?).await
    }

    async fn settled(
        &self,
        caller: &Caller,
        ids: Vec<Result<Uuid>>,
        until: Until,
        deadline: Instant,
    ) -> Result<Vec<Result<TrialView>>> {
        let asked: Vec<Uuid> = ids.iter().flatten().copied().collect();
        let finished = self.signals.finished.subscribe();
        let mut statuses = self.store.trials_by_id(&asked).await?;
        statuses.retain(|status| redact::sight(caller, &status.trial) > Sight::Nothing);
        // How long a held-out trial takes would say something of its result.
        let is_open =
            |status: &&TrialStatus| status.verdict.is_none() && redact::sight(caller, &status.trial) > Sight::Accepted;
        let open: HashSet<Uuid> = statuses.iter().filter(is_open).map(|status| status.trial.id).collect();
        let may_stay_open = match until {
            Until::All => 0,
            Until::Any => statuses.len().saturating_sub(1),
        };
        if open.len() > may_stay_open && Instant::now() < deadline {
            self.wait_for_many(finished, open, may_stay_open, deadline).await;
            let visible: Vec<Uuid> = statuses.iter().map(|status| status.trial.id).collect();
            // The trials are safely queued, so a failed reading must not hide their ids from the caller.
            statuses = self.store.trials_by_id(&visible).await.unwrap_or(statuses);
        }
        self.log_held_out_verdicts(caller, &statuses).await?;
        let views = statuses.into_iter().filter_map(|status| redact::trial(caller, status, None));
        let views: HashMap<Uuid, TrialView> = views.map(|view| (view.id, view)).collect();
        Ok(ids.into_iter().map(|id| id.and_then(|id| views.get(&id).cloned().ok_or_else(|| unknown(id)))).collect())
    }
}

/// The same for batches that differ only in spacing or in the order of keys.
fn fingerprint(items: &[Result<NewTrial>]) -> Digest {
    let each = items.iter().map(|item| item.as_ref().ok().and_then(|item| serde_json::to_vec(item).ok()));
    Digest::of(each.flat_map(|bytes| Digest::of(bytes.unwrap_or_default()).0).collect::<Vec<u8>>())
}
