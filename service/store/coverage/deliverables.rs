//! Recording deliverables, and what reviewers and older logs say of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sqlx::{AssertSqlSafe, types::Json};

use crate::{
    domain::{
        ReviewId,
        verdict::{Claim, Class, Judge},
    },
    store::{
        Result, Store,
        db::connect::Transaction,
        ledger::{self, Fact},
    },
};

/// How many facts go to the database in one statement.
const BATCH: usize = 5000;

#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Deliverable {
    pub key: String,
    pub agent: String,
    pub kind: String,
    pub closed_at: DateTime<Utc>,
    pub claim: Option<Claim>,
    pub submission_hash: Option<String>,
    #[sqlx(json)]
    pub labels: BTreeMap<String, String>,
    pub registered_by: String,
    /// This and the next three are set by a check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip)]
    pub seq: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    pub id: ReviewId,
    pub deliverable: String,
    pub closed_at: DateTime<Utc>,
    pub outcome: Claim,
    pub comment: Option<String>,
    pub reviewer: String,
    pub judge: Judge,
    pub model: Option<String>,
    #[serde(skip_serializing)]
    pub recorded_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportedVerdict {
    pub id: String,
    pub deliverable: String,
    pub closed_at: DateTime<Utc>,
    pub class: Class,
    pub outcome: Claim,
    pub judge: Option<String>,
    pub judged_at: Option<DateTime<Utc>>,
    pub comment: Option<String>,
    pub attested_by: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Exclusion {
    pub deliverable: String,
    pub closed_at: DateTime<Utc>,
    pub reason: String,
    pub excluded_by: String,
}

impl Fact for Deliverable {
    const KIND: &'static str = "deliverables";
}

impl Fact for Review {
    const KIND: &'static str = "reviews";
}

impl Fact for ImportedVerdict {
    const KIND: &'static str = "imported_verdicts";
}

impl Fact for Exclusion {
    const KIND: &'static str = "exclusions";
}

/// Holds the ledger while new facts are checked against those on record. Nothing is kept unless it is committed.
pub struct Registration(Transaction);

impl Registration {
    pub async fn on_record(&mut self, keys: &[&str]) -> Result<HashMap<String, Deliverable>> {
        let found = sqlx::query_as("SELECT * FROM deliverables WHERE key = ANY($1)").bind(keys).fetch_all(&mut *self.0);
        Ok(found.await?.into_iter().map(|one: Deliverable| (one.key.clone(), one)).collect())
    }

    pub async fn add_deliverables(&mut self, deliverables: &[Deliverable]) -> Result<()> {
        self.add(deliverables).await
    }

    /// Adds those that are not on record, and counts them.
    pub async fn add_verdicts(&mut self, verdicts: Vec<ImportedVerdict>) -> Result<usize> {
        self.add_new(verdicts, "id", |verdict| &verdict.id).await
    }

    /// Adds those that are not on record, and counts them.
    pub async fn add_exclusions(&mut self, exclusions: Vec<Exclusion>) -> Result<usize> {
        self.add_new(exclusions, "deliverable", |exclusion| &exclusion.deliverable).await
    }

    pub async fn commit(self) -> Result<()> {
        self.0.commit().await
    }

    async fn add_new<F: Fact>(&mut self, mut facts: Vec<F>, column: &str, id: fn(&F) -> &String) -> Result<usize> {
        let sql = format!("SELECT {column} FROM {} WHERE {column} = ANY($1)", F::KIND);
        let known = sqlx::query_scalar(AssertSqlSafe(sql)).bind(facts.iter().map(id).cloned().collect::<Vec<_>>());
        let mut known: HashSet<String> = known.fetch_all(&mut *self.0).await?.into_iter().collect();
        facts.retain(|fact| known.insert(id(fact).clone()));
        self.add(&facts).await.map(|()| facts.len())
    }

    async fn add<F: Fact>(&mut self, facts: &[F]) -> Result<()> {
        for batch in facts.chunks(BATCH) {
            ledger::append(&mut *self.0, batch).await?;
        }
        Ok(())
    }
}

impl Store {
    pub async fn registration(&self) -> Result<Registration> {
        self.pool.begin_with("BEGIN; SELECT lock_ledger()").await.map(Registration)
    }

    pub async fn deliverable(&self, key: &str) -> Result<Option<Deliverable>> {
        sqlx::query_as("SELECT * FROM deliverables WHERE key = $1").bind(key).fetch_optional(&self.pool).await
    }

    pub async fn add_review(&self, review: Review) -> Result<Review> {
        let recorded_at = ledger::append(&self.pool, std::slice::from_ref(&review)).await?;
        Ok(Review { recorded_at, ..review })
    }

    pub async fn reviews_of(&self, key: &str) -> Result<Vec<Review>> {
        self.facts_about(key).await
    }

    pub async fn imported_verdicts_of(&self, key: &str) -> Result<Vec<ImportedVerdict>> {
        self.facts_about(key).await
    }

    async fn facts_about<F: Fact + DeserializeOwned + Send + Unpin + 'static>(&self, key: &str) -> Result<Vec<F>> {
        let sql = format!("SELECT to_jsonb(fact) FROM {} fact WHERE deliverable = $1 ORDER BY seq", F::KIND);
        let rows: Vec<Json<F>> = sqlx::query_scalar(AssertSqlSafe(sql)).bind(key).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|row| row.0).collect())
    }
}
