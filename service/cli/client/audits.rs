//! The routes for audits of tasks.

use anyhow::Result;

use super::{Client, POLL};
use crate::app::wire::{AuditView, NewAudit};

impl Client {
    /// Asks for an audit and waits for its result.
    pub async fn audit(&self, task: &str, request: &NewAudit, on_step: impl Fn(&str)) -> Result<AuditView> {
        let mut audit: AuditView =
            self.0.post(&["v1", "tasks", task, "audits"]).query(&POLL).json(request).reply().await?;
        while audit.result.is_none() {
            on_step(audit.progress.as_deref().unwrap_or("waiting for a worker"));
            audit = self.0.get(&["v1", "tasks", task, "audits", &audit.id.to_string()]).query(&POLL).reply().await?;
        }
        Ok(audit)
    }
}
