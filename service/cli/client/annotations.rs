//! The routes of annotations.

use anyhow::Result;
use uuid::Uuid;

use super::Client;
use crate::app::wire::{AnnotationView, NewAnnotation};

impl Client {
    pub async fn annotate(&self, trial: Uuid, annotation: &NewAnnotation) -> Result<AnnotationView> {
        self.0.post(&["v1", "trials", &trial.to_string(), "annotations"]).json(annotation).reply().await
    }

    pub async fn annotations(&self, trial: Uuid) -> Result<Vec<AnnotationView>> {
        self.list(&["v1", "trials", &trial.to_string(), "annotations"], &(), usize::MAX).await
    }
}
