//! The routes for deliverables, reviews and coverage.

use anyhow::Result;
use bytes::Bytes;

use super::Client;
use crate::{
    app::wire::{
        CoverageQuery, DeliverableView, ExclusionView, GroupBy, ImportOptions, NewDeliverable, NewExclusion, NewReview,
        Registered, ReviewView, WhichCount,
    },
    report::coverage::Coverage,
};

#[derive(serde::Serialize)]
struct Behind<'a> {
    #[serde(flatten)]
    query: &'a CoverageQuery,
    #[serde(flatten)]
    count: WhichCount,
}

impl Client {
    pub async fn coverage(&self, query: &CoverageQuery, by: &GroupBy) -> Result<Coverage> {
        self.0.get(&["v1", "coverage"]).query(query).query(by).reply().await
    }

    pub async fn deliverables(
        &self,
        query: &CoverageQuery,
        count: WhichCount,
        most: usize,
    ) -> Result<Vec<DeliverableView>> {
        self.list(&["v1", "deliverables"], &Behind { query, count }, most).await
    }

    pub async fn register(&self, deliverable: &NewDeliverable) -> Result<Registered> {
        self.0.post(&["v1", "deliverables"]).json(deliverable).repeatable().reply().await
    }

    pub async fn import_ledger(&self, file: Bytes, options: &ImportOptions) -> Result<Registered> {
        self.0.post(&["v1", "imports"]).query(options).body("application/octet-stream", file).repeatable().reply().await
    }

    pub async fn review(&self, review: &NewReview) -> Result<ReviewView> {
        self.0.post(&["v1", "reviews"]).json(review).reply().await
    }

    pub async fn exclude(&self, key: &str, exclusion: &NewExclusion) -> Result<ExclusionView> {
        self.0.post(&["v1", "deliverables", key, "exclusions"]).json(exclusion).reply().await
    }
}
