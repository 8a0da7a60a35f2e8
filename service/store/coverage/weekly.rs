//! Issued weekly reports, and the counts of a week's trials.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::AssertSqlSafe;

use super::query::is_first_attempt;
use crate::{
    domain::{
        ledger::{Week, webhook::WebhookEvent},
        verdict::{Class, Outcome, Reason},
    },
    store::{
        Moment, Result, Store,
        ledger::{self, Fact},
        webhooks::announce,
    },
};

#[derive(Serialize)]
struct Issue<'a> {
    week: Week,
    report: &'a str,
}

impl Fact for Issue<'_> {
    const KIND: &'static str = "weekly_reports";
}

#[derive(sqlx::FromRow)]
pub struct IssuedReport {
    #[sqlx(try_from = "String")]
    pub week: Week,
    pub recorded_at: DateTime<Utc>,
    /// JSON.
    pub report: String,
}

/// How many verdicts are alike in these ways.
#[derive(sqlx::FromRow)]
pub struct TrialCount {
    pub class: Class,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub first_attempt: bool,
    /// The task and version, and why it was revoked, if it was.
    pub revoked_task: Option<String>,
    pub revoked_version: Option<i32>,
    pub revoked_because: Option<String>,
    #[sqlx(try_from = "i64")]
    pub trials: u64,
}

impl Store {
    /// When the schema was first laid down.
    pub async fn installed_at(&self) -> Result<DateTime<Utc>> {
        sqlx::query_scalar("SELECT min(installed_on) FROM _sqlx_migrations").fetch_one(&self.pool).await
    }

    /// Records a report and queues its webhooks. False if the week is already issued.
    pub async fn issue_report(&self, week: Week, report: &str) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        announce(&mut transaction, WebhookEvent::WeeklyReport, &week.to_string()).await?;
        match ledger::append(&mut *transaction, &[Issue { week, report }]).await {
            Ok(_) => transaction.commit().await.map(|()| true),
            Err(sqlx::Error::Database(error)) if error.constraint() == Some("weekly_reports_pkey") => {
                transaction.rollback().await.map(|()| false)
            }
            Err(error) => Err(error),
        }
    }

    pub async fn issued_report(&self, week: Week) -> Result<Option<IssuedReport>> {
        let query = sqlx::query_as("SELECT * FROM weekly_reports WHERE week = $1");
        query.bind(week.to_string()).fetch_optional(&self.pool).await
    }

    /// Newest first.
    pub async fn issued_reports(&self, before: Option<Week>, limit: i64) -> Result<Vec<IssuedReport>> {
        let query = sqlx::query_as(
            "SELECT * FROM weekly_reports WHERE $1::text IS NULL OR week < $1 ORDER BY week DESC LIMIT $2",
        );
        query.bind(before.map(String::from)).bind(limit).fetch_all(&self.pool).await
    }

    /// The trials submitted in `[from, to)` that had a verdict by the moment. Checks count by their deliverables instead.
    pub async fn count_trials(
        &self,
        from: DateTime<Utc>,
        to: DateTime<Utc>,
        moment: Moment,
    ) -> Result<Vec<TrialCount>> {
        let is_first_attempt = is_first_attempt(moment.seq);
        sqlx::query_as(AssertSqlSafe(format!(
            "SELECT class, outcome, v.reason, r.task AS revoked_task, r.version AS revoked_version,
                 r.reason AS revoked_because, {is_first_attempt} AS first_attempt, count(*) AS trials
             FROM verdicts v LEFT JOIN revocations r ON (r.task, r.version) = (v.task, v.version) AND r.seq <= $3
             WHERE submitted_at >= $1 AND submitted_at < $2 AND v.seq <= $3 AND v.change IS NULL
             GROUP BY 1, 2, 3, 4, 5, 6, 7",
        )))
        .persistent(false)
        .bind(from)
        .bind(to)
        .bind(moment.seq)
        .fetch_all(&self.pool)
        .await
    }
}
