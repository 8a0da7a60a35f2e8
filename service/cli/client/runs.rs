//! The routes of batches and runs.

use anyhow::Result;

use super::{Client, POLL};
use crate::{
    app::wire::{
        Awaited, BatchItem, BatchView, NewBatch, NewRegrades, NewRun, NewTrial, RunComparison, RunTrialView, RunView,
        Until,
    },
    domain::TrialId,
};

impl Client {
    /// Each trial needs an idempotency key of its own.
    pub async fn submit_batch(&self, trials: Vec<NewTrial>) -> Result<Vec<BatchItem>> {
        let call = self.0.post(&["v1", "trials", "batch"]).json(&NewBatch { trials }).repeatable();
        Ok(call.reply::<BatchView>().await?.items)
    }

    /// Waits a moment for all of them.
    pub async fn poll_trials(&self, ids: Vec<TrialId>) -> Result<Vec<BatchItem>> {
        let call = self.0.post(&["v1", "trials", "wait"]).query(&POLL).json(&Awaited { ids, until: Until::All });
        Ok(call.repeatable().reply::<BatchView>().await?.items)
    }

    pub async fn create_run(&self, name: String) -> Result<RunView> {
        self.0.post(&["v1", "runs"]).json(&NewRun { name }).reply().await
    }

    pub async fn runs(&self, most: usize) -> Result<Vec<RunView>> {
        self.list(&["v1", "runs"], &(), most).await
    }

    pub async fn run_trials(&self, name: &str) -> Result<Vec<RunTrialView>> {
        self.list(&["v1", "runs", name, "trials"], &(), usize::MAX).await
    }

    pub async fn compare_runs(&self, first: &str, second: &str) -> Result<RunComparison> {
        self.0.get(&["v1", "runs", first, "comparisons", second]).reply().await
    }

    pub async fn regrade(&self, run: &str, trials: Vec<TrialId>) -> Result<Vec<BatchItem>> {
        let call = self.0.post(&["v1", "runs", run, "regrades"]).json(&NewRegrades { trials }).repeatable();
        Ok(call.reply::<BatchView>().await?.items)
    }
}
