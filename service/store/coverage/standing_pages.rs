//! A page of deliverables that costs the same however many there are.

use chrono::{DateTime, TimeDelta, Utc};

use crate::{
    domain::ledger::Count,
    store::{Result, Selection, Standing, Store},
};

impl Store {
    /// Gives what `standings` gives. That weighs the evidence on every deliverable in its window, so this asks it of
    /// ever wider windows, back in time from the cursor, until the page is full.
    pub async fn page_of_standings(
        &self,
        selection: &Selection,
        count: Count,
        after: Option<i64>,
        limit: i64,
    ) -> Result<Vec<Standing>> {
        let last_seen = sqlx::query_scalar("SELECT closed_at FROM deliverables WHERE seq = $1").bind(after);
        let last_seen: Option<DateTime<Utc>> = last_seen.fetch_optional(&self.pool).await?;
        let mut to = last_seen.map(|at| at + TimeDelta::microseconds(1)).into_iter().chain(selection.to).min();
        let (mut page, mut width) = (Vec::new(), limit);
        loop {
            let start = sqlx::query_scalar(
                "SELECT closed_at FROM deliverables
                 WHERE closed_at < coalesce($1, 'infinity'::timestamptz) AND closed_at > coalesce($2, '-infinity'::timestamptz)
                 ORDER BY closed_at DESC OFFSET $3 LIMIT 1",
            );
            let start = start.persistent(false).bind(to).bind(selection.from).bind(width);
            let start: Option<DateTime<Utc>> = start.fetch_optional(&self.pool).await?;
            let window = Selection { from: start.or(selection.from), to, ..selection.clone() };
            page.extend(self.standings(&window, count, after, limit - page.len() as i64).await?);
            if start.is_none() || page.len() as i64 == limit {
                return Ok(page);
            }
            (to, width) = (start, width * 4);
        }
    }
}
