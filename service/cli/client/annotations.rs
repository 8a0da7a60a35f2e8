//! The routes of annotations.

use anyhow::Result;

use super::Client;
use crate::{
    app::wire::{AnnotationView, NewAnnotation},
    domain::TrialId,
};

impl Client {
    pub async fn annotate(&self, trial: TrialId, annotation: &NewAnnotation) -> Result<AnnotationView> {
        self.0.post(&["v1", "trials", &trial.to_string(), "annotations"]).json(annotation).reply().await
    }

    pub async fn annotations(&self, trial: TrialId) -> Result<Vec<AnnotationView>> {
        self.list(&["v1", "trials", &trial.to_string(), "annotations"], &(), usize::MAX).await
    }
}
