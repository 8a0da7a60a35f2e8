//! Where each deliverable stands.

pub(super) mod deliverables;
pub(super) mod moments;
mod query;
pub(super) mod selection;
pub(super) mod standing_pages;
pub(super) mod weekly;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use sqlx::{Row, postgres::PgRow};

use self::query::{COUNTED_COLUMNS, Lookup, Sql, condition, push_scope, push_standings};
use super::{Deliverable, Grouping, Result, Selection, Store, db::connect::Transaction};
use crate::domain::{
    ledger::{Count, Counts, Week},
    verdict::{Basis, Claim, Class},
};

/// A deliverable and its best verdict.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Standing {
    #[sqlx(flatten)]
    pub deliverable: Deliverable,
    /// `None` is unverified.
    pub class: Option<Class>,
    pub outcome: Option<Claim>,
    pub basis: Option<Basis>,
    /// The verdict is from a check, or a task with `noop_passes`.
    pub regression: bool,
    pub tree_differs: bool,
    pub after_full_feedback: bool,
    pub contradicted: bool,
    pub revoked: bool,
    /// One of its agent's trials for it, not only the best, was caught tampering.
    pub tampering: bool,
    pub first_attempt_pass: bool,
    pub unexercised: bool,
    pub expectations_changed: bool,
    pub failed_tests: bool,
    pub failed_review: bool,
    pub exclusion_reason: Option<String>,
    pub excluded_by: Option<String>,
}

impl Store {
    /// Every count, for each group that has a deliverable. With no grouping there is at most one.
    pub async fn count(
        &self,
        selection: &Selection,
        grouping: Option<&Grouping>,
        zone: Tz,
    ) -> Result<Vec<(Option<String>, Counts)>> {
        let sums = Count::ALL
            .iter()
            .map(|count| format!("coalesce(sum(n) FILTER (WHERE {}), 0)::bigint AS {count}", condition(*count)));
        let by_week = grouping == Some(&Grouping::Week);
        let weeks = if by_week { self.weeks_of(selection, zone).await? } else { Vec::new() };
        let sums = sums.collect::<Vec<_>>().join(", ");
        let mut sql = Sql::new(format!("SELECT part, {sums} FROM (SELECT "));
        match grouping {
            None => sql.push("NULL::text"),
            Some(Grouping::Agent) => sql.push("d.agent"),
            Some(Grouping::Kind) => sql.push("d.kind"),
            Some(Grouping::Repo) => sql.push("d.repo"),
            Some(Grouping::Label(name)) => sql.push("(d.labels ->> ").push_bind(name).push(") COLLATE \"C\""),
            // PostgreSQL is given the edges and not the zone, since it reads a name such as CET as a fixed offset.
            Some(Grouping::Week) => {
                let starts: Vec<_> = weeks.iter().map(|week| week.bounds(zone).0).collect();
                sql.push("width_bucket(d.closed_at, ").push_bind(starts).push(")")
            }
        };
        // Most deliverables stand alike, so each condition is tried once for all of those.
        sql.push(format!(" AS part, {COUNTED_COLUMNS}, count(*) AS n FROM ("));
        push_standings(&mut sql, selection, Lookup::Planned);
        sql.push(format!(") AS d GROUP BY 1, {COUNTED_COLUMNS}) AS alike GROUP BY part ORDER BY part"));
        let rows = sql.build().persistent(false).fetch_all(&mut *self.analytic().await?).await?;
        let name = |row: &PgRow| match by_week {
            true => weeks.get(row.get::<i32, _>("part") as usize - 1).map(Week::to_string),
            false => row.get("part"),
        };
        Ok(rows
            .iter()
            .map(|row| (name(row), Counts::from_fn(|count| row.get::<i64, _>(count.as_str()) as u64)))
            .collect())
    }

    /// Consecutive weeks that hold every deliverable of the selection.
    async fn weeks_of(&self, selection: &Selection, zone: Tz) -> Result<Vec<Week>> {
        let mut sql = Sql::new("SELECT min(closed_at), max(closed_at) FROM deliverables d WHERE ");
        push_scope(&mut sql, selection, "d", "key");
        let (first, last): (Option<DateTime<Utc>>, Option<DateTime<Utc>>) =
            sql.build_query_as().persistent(false).fetch_one(&self.pool).await?;
        let [first, last] = [first, last].map(|at| at.map(|at| Week::containing(at, zone)));
        // Where the clocks go back across midnight, an instant can lie past the start of the next week.
        let last = last.map(Week::next);
        Ok(std::iter::successors(first, |week| Some(week.next())).take_while(|week| Some(*week) <= last).collect())
    }

    /// The deliverables behind a count, the last closed first. `after` is the `seq` of the last one already seen.
    pub async fn standings(
        &self,
        selection: &Selection,
        count: Count,
        after: Option<i64>,
        limit: i64,
    ) -> Result<Vec<Standing>> {
        let mut sql = Sql::new("SELECT page.*, x.reason AS exclusion_reason, x.excluded_by FROM (SELECT * FROM (");
        push_standings(&mut sql, selection, Lookup::ByIndex);
        if let Some(seq) = after {
            sql.push(format!(
                " AND (d.closed_at, d.seq) < (SELECT closed_at, seq FROM deliverables WHERE seq = {seq})"
            ));
        }
        sql.push(format!(
            ") AS standings WHERE {} ORDER BY closed_at DESC, seq DESC LIMIT {limit}
             ) AS page LEFT JOIN exclusions x ON x.deliverable = page.key AND page.excluded
             ORDER BY page.closed_at DESC, page.seq DESC",
            condition(count)
        ));
        let mut tx = self
            .pool
            .begin_with(
                "BEGIN READ ONLY; SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL work_mem = '128MB'",
            )
            .await?;
        sql.build_query_as().persistent(false).fetch_all(&mut *tx).await
    }

    /// A transaction for queries that scan and hash whole tables.
    pub(super) async fn analytic(&self) -> Result<Transaction> {
        self.pool
            .begin_with(
                "BEGIN READ ONLY; SET LOCAL jit = off; SET LOCAL work_mem = '128MB'; SET LOCAL random_page_cost = 1.1",
            )
            .await
    }
}
