//! What was said of a trial after the fact.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::{
    Result, Store,
    ledger::{self, Fact},
};

#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Annotation {
    pub id: Uuid,
    pub trial: Uuid,
    pub author: String,
    #[sqlx(json)]
    pub fields: Map<String, Value>,
    #[serde(skip)]
    pub seq: i64,
    #[serde(skip)]
    pub recorded_at: DateTime<Utc>,
}

impl Fact for Annotation {
    const KIND: &'static str = "annotations";
}

impl Store {
    pub async fn annotate(&self, annotation: Annotation) -> Result<Annotation> {
        let recorded_at = ledger::append(&self.pool, std::slice::from_ref(&annotation)).await?;
        Ok(Annotation { recorded_at, ..annotation })
    }

    /// The last `most` of each trial, the oldest first.
    pub async fn latest_annotations(
        &self,
        trials: &[Uuid],
        author: Option<&str>,
        most: i64,
    ) -> Result<Vec<Annotation>> {
        let query = sqlx::query_as(
            "SELECT a.* FROM unnest($1::uuid[]) AS t (id), LATERAL (SELECT * FROM annotations
                WHERE trial = t.id AND author = coalesce($2, author) ORDER BY seq DESC LIMIT $3) a ORDER BY a.seq",
        );
        query.bind(trials).bind(author).bind(most).fetch_all(&self.pool).await
    }

    /// The oldest first.
    pub async fn annotations(
        &self,
        trial: Uuid,
        author: Option<&str>,
        after: Option<i64>,
        limit: i64,
    ) -> Result<Vec<Annotation>> {
        let query = sqlx::query_as(
            "SELECT * FROM annotations WHERE trial = $1 AND author = coalesce($2, author) AND seq > $3 ORDER BY seq LIMIT $4",
        );
        query.bind(trial).bind(author).bind(after.unwrap_or(0)).bind(limit).fetch_all(&self.pool).await
    }
}
