//! Listing and cancelling requests to seal.

use crate::{
    app::{
        App, Caller, Fault, Result,
        wire::{Page, Paging, SealFilter, SealSummary, SealView, Wait},
    },
    domain::{Role, SealId},
    store::ListedSeal,
};

impl App {
    pub async fn seals(&self, caller: &Caller, filter: SealFilter, paging: &Paging) -> Result<Page<SealSummary>> {
        caller.require(&[Role::Author])?;
        let rows = self.store.seals(filter.state, paging.position()?, paging.rows()?).await?;
        Ok(paging.page(rows, |seal| seal.id.to_string())?.map(|seal| {
            let ListedSeal { id, author, task, state, progress, version, created_at } = seal;
            SealSummary { seal: id, id: task, version, state, progress, author, created_at }
        }))
    }

    pub async fn cancel_seal(&self, caller: &Caller, id: SealId) -> Result<SealView> {
        caller.require(&[Role::Author])?;
        let is_cancelled = self.store.cancel_seal(id, format!("cancelled by {}", caller.name())).await?;
        match self.seal_status(caller, id, Wait::default()).await? {
            seal if is_cancelled => Ok(seal),
            seal => Err(Fault::Conflict.because(format!("the seal has already ended as {}", seal.state))),
        }
    }
}
