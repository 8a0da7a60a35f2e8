//! What was said of a trial after the fact.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sqlx::{AssertSqlSafe, types::Json};

use crate::{
    domain::{AnnotationId, TrialId},
    store::{
        Result, Rows, Store,
        db::{
            connect::to_json,
            fields::{self, Fields},
            pages::Weigh,
        },
        ledger::{self, Fact},
    },
};

#[derive(Clone, Debug, Serialize, Deserialize, sqlx::FromRow)]
pub struct Annotation {
    pub id: AnnotationId,
    pub trial: TrialId,
    pub author: String,
    #[serde(deserialize_with = "fields::deserialize")]
    #[sqlx(try_from = "Fields")]
    pub fields: Map<String, Value>,
    #[serde(skip_serializing)]
    pub seq: i64,
    #[serde(skip_serializing)]
    pub recorded_at: DateTime<Utc>,
}

impl Fact for Annotation {
    const KIND: &'static str = "annotations";
}

impl Weigh for Annotation {
    fn weight(&self) -> usize {
        self.fields.weight()
    }
}

/// An amount of one trial's annotations.
#[derive(Clone, Copy, Debug)]
pub struct AnnotationLimit {
    pub count: usize,
    pub bytes: usize,
}

/// A trial's latest annotations, the oldest first, after a `None` for some that were left out.
pub type LatestAnnotations = Vec<Option<Annotation>>;

/// The size of the annotation `a`. PostgreSQL knows the length of text without reading it, and not that of `jsonb`.
const SIZE: &str = "(SELECT octet_length(body) FROM ledger WHERE seq = a.seq)";

/// An expression for the `LatestAnnotations` of the trial `t`. The query's first parameter is their author, or null.
pub(in crate::store) fn latest(AnnotationLimit { count, bytes }: AnnotationLimit) -> String {
    format!(
        "(SELECT coalesce(jsonb_agg((SELECT to_jsonb(a) FROM annotations a WHERE a.seq = sized.seq AND fits) ORDER BY seq), '[]')
          FROM (SELECT seq, row_number() OVER newer <= {count} AND sum({SIZE}) OVER newer <= {bytes} AS fits
                FROM annotations a WHERE a.trial = t.id AND author = coalesce($1, author)
                WINDOW newer AS (ORDER BY seq DESC ROWS UNBOUNDED PRECEDING) ORDER BY seq DESC LIMIT {count} + 1) AS sized)"
    )
}

impl Store {
    /// `None` if its author's annotations of the trial would pass the quota.
    pub async fn annotate(&self, annotation: Annotation, quota: AnnotationLimit) -> Result<Option<Annotation>> {
        let mut tx = self.pool.begin().await?;
        // One author's annotations are counted one at a time.
        let lock = sqlx::query("SELECT FROM queues WHERE principal = $1 FOR UPDATE");
        lock.bind(&annotation.author).execute(&mut *tx).await?;
        let sql =
            format!("SELECT count(*), coalesce(sum({SIZE}), 0) FROM annotations a WHERE trial = $1 AND author = $2");
        let used = sqlx::query_as(AssertSqlSafe(sql)).bind(annotation.trial).bind(&annotation.author);
        let (count, bytes): (i64, i64) = used.fetch_one(&mut *tx).await?;
        if count as usize >= quota.count || bytes as usize + to_json(&annotation).len() > quota.bytes {
            return Ok(None);
        }
        let recorded_at = ledger::append(&mut *tx, std::slice::from_ref(&annotation)).await?;
        tx.commit().await.map(|()| Some(Annotation { recorded_at, ..annotation }))
    }

    pub async fn latest_annotations(
        &self,
        trial: TrialId,
        author: Option<&str>,
        limit: AnnotationLimit,
    ) -> Result<LatestAnnotations> {
        let sql = format!("SELECT {} FROM (SELECT $2::uuid) AS t (id)", latest(limit));
        sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(author)
            .bind(trial)
            .fetch_one(&self.pool)
            .await
            .map(|Json(latest)| latest)
    }

    /// The oldest first.
    pub async fn annotations(
        &self,
        trial: TrialId,
        author: Option<&str>,
        after: Option<i64>,
        limit: i64,
    ) -> Result<Rows<Annotation>> {
        let mut rows = Rows::<Annotation>::new();
        loop {
            let after = rows.items.last().map(|last| last.seq).or(after);
            let query = sqlx::query_as(
                "SELECT * FROM annotations WHERE trial = $1 AND author = coalesce($2, author) AND seq > $3
                 ORDER BY seq LIMIT $4",
            );
            let query = query.bind(trial).bind(author).bind(after.unwrap_or(0)).bind(rows.wanted(limit));
            if !rows.fill(query.fetch(&self.pool), limit).await? {
                return Ok(rows);
            }
        }
    }
}
