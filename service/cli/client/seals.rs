//! Listing and cancelling seals.

use anyhow::Result;

use super::Client;
use crate::{
    app::wire::{SealFilter, SealSummary, SealView},
    domain::{SealId, verdict::SealState},
};

impl Client {
    pub async fn seals(&self, state: Option<SealState>, most: usize) -> Result<Vec<SealSummary>> {
        self.list(&["v1", "seals"], &SealFilter { state }, most).await
    }

    /// The caller's seals that have not ended, the newest first.
    pub async fn own_unfinished_seals(&self) -> Result<Vec<SealSummary>> {
        let me = self.me().await?;
        let seals = self.seals(Some(SealState::Sealing), usize::MAX).await?;
        Ok(seals.into_iter().filter(|seal| seal.author == me.name).collect())
    }

    pub async fn cancel_seal(&self, id: SealId) -> Result<SealView> {
        self.0.post(&["v1", "seals", &id.to_string(), "cancel"]).reply().await
    }
}
