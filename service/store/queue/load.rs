//! Counts for monitoring. None of them reads more than the unfinished work or the newest facts.

use crate::store::{Result, Store};

#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct Load {
    pub queued: i64,
    pub running: i64,
    pub oldest_seconds: i64,
    pub workers: i64,
    pub ready_workers: i64,
    pub pending_deliveries: i64,
    pub ledger_entries: i64,
}

impl Store {
    pub async fn load(&self) -> Result<Load> {
        let query = sqlx::query_as(
            "SELECT * FROM
                 (SELECT count(*) - count(worker) AS queued, count(worker) AS running,
                      greatest(0, extract(epoch FROM now() - min(available_at) FILTER (WHERE worker IS NULL)))::bigint
                          AS oldest_seconds
                  FROM jobs) AS jobs,
                 (SELECT count(*) AS workers, count(*) FILTER (WHERE can_grade) AS ready_workers
                  FROM workers WHERE alive_until > now()) AS workers,
                 (SELECT count(*) AS pending_deliveries FROM webhook_deliveries WHERE state = 'pending') AS outbox,
                 (SELECT seq AS ledger_entries FROM ledger_head) AS head",
        );
        query.fetch_one(&self.pool).await
    }

    /// Counts the verdicts in a stretch of the ledger by outcome, and all held-out ones as `held_out`.
    pub async fn count_outcomes(&self, after: i64, through: i64) -> Result<Vec<(String, i64)>> {
        let query = sqlx::query_as(
            "SELECT CASE manifest ->> 'slice' WHEN 'held_out' THEN 'held_out' ELSE outcome END, sum(count)::bigint
             FROM (SELECT task, version, outcome, count(*) FROM verdicts WHERE seq > $1 AND seq <= $2 GROUP BY 1, 2, 3) AS v
             JOIN task_versions USING (task, version) GROUP BY 1",
        );
        query.bind(after).bind(through).fetch_all(&self.pool).await
    }
}
