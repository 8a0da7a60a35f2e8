//! Points in the ledger's history. All that is true at one stays true.

use chrono::{DateTime, Utc};

use crate::store::{Result, Store};

#[derive(Clone, Copy, Debug, PartialEq, sqlx::FromRow)]
pub struct Moment {
    pub at: DateTime<Utc>,
    /// The last entry recorded by then.
    pub seq: i64,
}

#[derive(Clone, Copy, Debug)]
pub enum AsOf {
    Now,
    Time(DateTime<Utc>),
    Seq(i64),
}

impl Store {
    pub async fn clock(&self) -> Result<DateTime<Utc>> {
        sqlx::query_scalar("SELECT clock_timestamp()").fetch_one(&self.pool).await
    }

    /// Waits for any writer that has already taken its time, so that no fact can later appear before this moment.
    pub async fn now(&self) -> Result<Moment> {
        sqlx::query_as(
            "WITH head AS MATERIALIZED (SELECT * FROM settled_head())
             SELECT greatest(clock_timestamp(), recorded_at) AS at, seq FROM head",
        )
        .fetch_one(&self.pool)
        .await
    }

    /// `None` for a moment that has not come yet, since its answers could still change.
    pub async fn moment(&self, as_of: AsOf) -> Result<Option<Moment>> {
        match as_of {
            AsOf::Now => self.now().await.map(Some),
            AsOf::Time(at) if at > self.now().await?.at => Ok(None),
            AsOf::Time(at) => {
                let last = "SELECT seq FROM ledger WHERE recorded_at <= $1 ORDER BY recorded_at DESC, seq DESC LIMIT 1";
                let seq = sqlx::query_scalar(last).bind(at).fetch_optional(&self.pool).await?;
                Ok(Some(Moment { at, seq: seq.unwrap_or(0) }))
            }
            AsOf::Seq(0) => Ok(Some(Moment { at: DateTime::UNIX_EPOCH, seq: 0 })),
            AsOf::Seq(seq) => {
                let entry = sqlx::query_as("SELECT recorded_at AS at, seq FROM ledger WHERE seq = $1");
                entry.bind(seq).fetch_optional(&self.pool).await
            }
        }
    }
}
