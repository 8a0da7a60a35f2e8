//! The routes of experiments.

use anyhow::Result;

use super::Client;
use crate::{
    app::wire::{CellView, ExperimentView, NewAmendment, NewDecision, NewExperiment, WhichFormat},
    domain::experiment::{Amendment, Decision},
    report::weekly::ReportFormat,
};

impl Client {
    pub async fn register_experiment(&self, new: &NewExperiment) -> Result<ExperimentView> {
        self.0.post(&["v1", "experiments"]).json(new).reply().await
    }

    pub async fn experiments(&self) -> Result<Vec<ExperimentView>> {
        self.list(&["v1", "experiments"], &(), usize::MAX).await
    }

    pub async fn experiment(&self, id: &str) -> Result<ExperimentView> {
        self.0.get(&["v1", "experiments", id]).reply().await
    }

    pub async fn experiment_cells(&self, id: &str) -> Result<Vec<CellView>> {
        self.list(&["v1", "experiments", id, "cells"], &(), usize::MAX).await
    }

    pub async fn amend_experiment(&self, id: &str, new: &NewAmendment) -> Result<Amendment> {
        self.0.post(&["v1", "experiments", id, "amendments"]).json(new).reply().await
    }

    pub async fn decide_experiment(&self, id: &str, new: &NewDecision) -> Result<Decision> {
        self.0.post(&["v1", "experiments", id, "decisions"]).json(new).reply().await
    }

    pub async fn experiment_report(&self, id: &str, format: ReportFormat) -> Result<String> {
        let call = self.0.get(&["v1", "experiments", id, "report"]).query(&WhichFormat { format: Some(format) });
        Ok(String::from_utf8(call.bytes().await?.into())?)
    }
}
