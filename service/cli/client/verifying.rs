//! The routes for signed verdicts, exports and replays.

use std::io::Write;

use anyhow::Result;

use super::{Client, LONG_POLL, POLL};
use crate::{app::wire::ReplayView, domain::TrialId, formats::dsse::Envelope};

impl Client {
    pub async fn attestation(&self, trial: TrialId) -> Result<Envelope> {
        self.0.get(&["v1", "trials", &trial.to_string(), "attestation"]).reply().await
    }

    /// Gives the number of bytes written.
    pub async fn export(&self, to: &mut impl Write) -> Result<u64> {
        self.0.get(&["v1", "ledger"]).download(to).await
    }

    /// Asks for a replay and waits for its result.
    pub async fn replay(&self, trial: TrialId, on_wait: impl Fn(&ReplayView)) -> Result<ReplayView> {
        let trial = trial.to_string();
        let mut replay: ReplayView = self.0.post(&["v1", "trials", &trial, "replays"]).query(&POLL).reply().await?;
        while replay.result.is_none() {
            on_wait(&replay);
            let call = self.0.get(&["v1", "trials", &trial, "replays", &replay.id.to_string()]);
            replay = call.query(&LONG_POLL).reply().await?;
        }
        Ok(replay)
    }
}
