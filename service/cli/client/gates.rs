//! The routes of gates.

use anyhow::{Context, Result};

use super::{Client, LONG_POLL};
use crate::app::wire::{GateView, GenerationView, NewGate, NewGeneration};

impl Client {
    pub async fn create_gate(&self, gate: &NewGate) -> Result<GateView> {
        self.0.post(&["v1", "gates"]).json(gate).reply().await
    }

    pub async fn gates(&self) -> Result<Vec<GateView>> {
        self.list(&["v1", "gates"], &(), usize::MAX).await
    }

    pub async fn gate(&self, id: &str) -> Result<GateView> {
        self.0.get(&["v1", "gates", id]).reply().await
    }

    /// Spends one query, however often the request has to be sent.
    pub async fn submit_generation(&self, id: &str, generation: &NewGeneration) -> Result<GenerationView> {
        self.0.post(&["v1", "gates", id, "generations"]).json(generation).idempotency_key().reply().await
    }

    /// Waits for the bit and the seen verdicts.
    pub async fn decided(&self, id: &str, mut generation: GenerationView) -> Result<GenerationView> {
        let number = generation.number.to_string();
        while !generation.is_settled() {
            let reply = self.0.get(&["v1", "gates", id, "generations", &number]).query(&LONG_POLL).reply().await;
            generation =
                reply.with_context(|| format!("generation {number} is submitted, but its bit is not known"))?;
        }
        Ok(generation)
    }
}
