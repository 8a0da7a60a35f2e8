//! Where each deliverable stands. Counts and the lists behind them share one query, so they always agree.
//!
//! To find a deliverable's best verdict with one `max`, each verdict is packed into a 64-bit number. From the top: its
//! class (2 bits), whether it is Proctor's own rather than imported (1), its order (52), and 8 bits of `FLAGS`.

pub(super) mod deliverables;
pub(super) mod moments;
pub(super) mod selection;
pub(super) mod standing_pages;
pub(super) mod weekly;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use sqlx::{Postgres, QueryBuilder, Row, postgres::PgRow};

use super::{Deliverable, Grouping, Result, Selection, Store, db::connect::Transaction};
use crate::domain::{
    ledger::{
        count::{Count, Counts},
        week::Week,
    },
    verdict::{Basis, Claim, Class},
};

type Sql = QueryBuilder<Postgres>;

const CLASS_RANK: &str = "(CASE class WHEN 'strict' THEN 3 WHEN 'loose' THEN 2 ELSE 1 END::bigint << 61)";
const OWN: i64 = 1 << 60;

/// Unpacks `code`, which is the best verdict's class above its flags.
const FLAGS: &str = "
    CASE WHEN code IS NOT NULL THEN (ARRAY['self', 'loose', 'strict'])[code >> 8] WHEN claim IS NOT NULL THEN 'self' END AS class,
    CASE code & 1 WHEN 1 THEN 'pass' WHEN 0 THEN 'fail' ELSE claim END AS outcome,
    CASE WHEN code IS NOT NULL THEN (ARRAY['no_code', 'separate', 'shared', 'imported', 'person', 'model'])[code >> 1 & 7]
         WHEN claim IS NOT NULL THEN 'claim' END AS basis,
    coalesce(code & 16 > 0, false) AS regression,
    coalesce(code & 32 > 0, false) AS tree_differs,
    coalesce(code & 64 > 0, false) AS after_full_feedback,
    coalesce(code >> 8 = 3 AND coalesce((claim = 'pass') <> (code & 1 = 1), code & 128 > 0), false) AS contradicted";
const CODE: &str = "((e.best >> 61 << 8) + (e.best & 255))::int";
const MARKS: &str =
    "e.excluded IS TRUE AS excluded, e.revoked IS TRUE AS revoked, d.registered_by = d.agent AS self_registered,
    e.tampering IS TRUE AS tampering, (e.best_first = e.best) IS TRUE AS first_attempt_pass";

/// Whether the verdict `v` is of its principal's first attempt at its task. Earlier trials that had ended in an error
/// by the ledger entry `seq` taught the agent nothing, so they do not count.
pub(super) fn is_first_attempt(seq: i64) -> String {
    format!(
        "(v.attempt = 1 OR NOT EXISTS (
            SELECT FROM trials t WHERE t.principal = v.principal AND t.task = v.task AND t.attempt < v.attempt
                AND (SELECT outcome FROM verdicts WHERE trial = t.id AND seq <= {seq}) IS DISTINCT FROM 'error'))"
    )
}

/// A deliverable and its best verdict.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Standing {
    #[sqlx(flatten)]
    pub deliverable: Deliverable,
    /// `None` is unverified.
    pub class: Option<Class>,
    pub outcome: Option<Claim>,
    pub basis: Option<Basis>,
    /// The verdict is from a task with `noop_passes`.
    pub regression: bool,
    pub tree_differs: bool,
    pub after_full_feedback: bool,
    pub contradicted: bool,
    pub revoked: bool,
    /// One of its agent's trials for it, not only the best, was caught tampering.
    pub tampering: bool,
    pub first_attempt_pass: bool,
    pub exclusion_reason: Option<String>,
    pub excluded_by: Option<String>,
}

fn condition(count: Count) -> String {
    let strict =
        |basis: &str, outcome: &str| format!("class = 'strict' AND basis = '{basis}' AND outcome = '{outcome}'");
    let own_pass = "class = 'strict' AND outcome = 'pass' AND basis <> 'imported'";
    let among_eligible = match count {
        Count::Closed => return "true".to_owned(),
        Count::Excluded => return "excluded".to_owned(),
        Count::Eligible => "true",
        Count::Strict => "class = 'strict'",
        Count::Loose => "class = 'loose'",
        Count::SelfOnly => "class = 'self'",
        Count::Unverified => "class IS NULL",
        Count::Checked => "class <> 'self'",
        Count::Unchecked => "coalesce(class, 'self') = 'self'",
        Count::StrictPass => "class = 'strict' AND outcome = 'pass'",
        Count::StrictFail => "class = 'strict' AND outcome = 'fail'",
        Count::StrictNoCodePass => &strict("no_code", "pass"),
        Count::StrictNoCodeFail => &strict("no_code", "fail"),
        Count::StrictSeparatePass => &strict("separate", "pass"),
        Count::StrictSeparateFail => &strict("separate", "fail"),
        Count::StrictSharedPass => &strict("shared", "pass"),
        Count::StrictSharedFail => &strict("shared", "fail"),
        Count::StrictImportedPass => &strict("imported", "pass"),
        Count::StrictImportedFail => &strict("imported", "fail"),
        Count::LoosePass => "class = 'loose' AND outcome = 'pass'",
        Count::LooseFail => "class = 'loose' AND outcome = 'fail'",
        Count::LooseByPerson => "basis = 'person'",
        Count::LooseByModel => "basis = 'model'",
        Count::LooseImported => "class = 'loose' AND basis = 'imported'",
        Count::Imported => "basis = 'imported'",
        Count::FixProven => &format!("{own_pass} AND NOT regression"),
        Count::NothingBroke => &format!("{own_pass} AND regression"),
        Count::FirstAttemptPass => &format!("{own_pass} AND first_attempt_pass"),
        Count::LaterAttemptPass => &format!("{own_pass} AND NOT first_attempt_pass"),
        Count::Tampering => "tampering",
        Count::TreeDiffers => "class = 'strict' AND tree_differs",
        Count::AfterFullFeedback => "class = 'strict' AND after_full_feedback",
        Count::Contradicted => "contradicted",
        Count::SelfRegistered => "self_registered",
        Count::Revoked => "revoked",
    };
    format!("NOT excluded AND {among_eligible}")
}

/// Keeps the rows of `table` that are about the selection's window and key and were recorded by its moment.
fn push_scope(sql: &mut Sql, selection: &Selection, table: &str, key_column: &str) {
    sql.push(format!(" WHERE {table}.seq <= {}", selection.moment.seq));
    for (test, bound) in [(">=", selection.from), ("<", selection.to)].into_iter().filter(|(_, bound)| bound.is_some())
    {
        sql.push(format!(" AND {table}.closed_at {test} ")).push_bind(bound);
    }
    if let Some(key) = &selection.key {
        sql.push(format!(" AND {table}.{key_column} = ")).push_bind(key);
    }
}

/// The selected deliverables as `d`, each with its evidence as `e`.
fn push_source(sql: &mut Sql, selection: &Selection) {
    let seq = selection.moment.seq;
    let is_first_attempt = is_first_attempt(seq);
    // A trial of another submission cannot vouch for a deliverable, but its tampering is still on the record.
    sql.push(format!(
        " FROM deliverables d LEFT JOIN (
            SELECT key, max(packed) FILTER (WHERE vouches AND NOT revoked) AS best,
                max(packed) FILTER (WHERE vouches AND NOT revoked AND first_pass) AS best_first,
                bool_or(excluded) AS excluded, bool_or(vouches AND revoked) AS revoked,
                bool_or(tampering AND NOT revoked) AS tampering
            FROM (
                SELECT d.key, {CLASS_RANK} + {OWN} + ((date_part('epoch', submitted_at) * 1e6)::bigint << 8)
                        + (outcome = 'pass')::int
                        + CASE isolation WHEN 'no_code' THEN 2 WHEN 'separate' THEN 4 ELSE 6 END
                        + 16 * ((task, version) IN (SELECT task, version FROM task_versions WHERE manifest @> '{{\"noop_passes\": true}}'))::int
                        + 32 * (ignored_paths <> '{{}}')::int + 64 * after_full_feedback::int
                        + 128 * ((v.claim <> outcome) IS TRUE)::int AS packed,
                    false AS excluded,
                    (task, version) IN (SELECT task, version FROM revocations WHERE seq <= {seq}) AS revoked,
                    v.submission_hash = coalesce(d.submission_hash, v.submission_hash) AS vouches,
                    v.reason IS NOT DISTINCT FROM 'tampering' AS tampering,
                    outcome = 'pass' AND {is_first_attempt} AS first_pass
                FROM deliverables d JOIN verdicts v ON v.deliverable COLLATE \"C\" = d.key AND v.deliverable IS NOT NULL
                    AND v.seq <= {seq} AND outcome <> 'error'
                    AND (v.principal = d.agent) IS TRUE"
    ));
    push_scope(sql, selection, "d", "key");
    let review = format!(
        "(2::bigint << 61) + {OWN} + (seq << 8) + (outcome = 'pass')::int + CASE judge WHEN 'person' THEN 10 ELSE 12 END"
    );
    let judged_at = "(date_part('epoch', coalesce(judged_at, closed_at)) * 1e3)::bigint";
    // Of two imported verdicts with one time, the fail stands.
    let imported =
        format!("{CLASS_RANK} + (({judged_at} * 2 + (outcome = 'fail')::int) << 8) + (outcome = 'pass')::int + 8");
    for (table, packed, excluded) in
        [("reviews", &*review, false), ("imported_verdicts", &imported, false), ("exclusions", "NULL::bigint", true)]
    {
        sql.push(format!(
            " UNION ALL SELECT deliverable, {packed}, {excluded}, false, true, false, false FROM {table}"
        ));
        push_scope(sql, selection, table, "deliverable");
    }
    sql.push(") AS facts GROUP BY key) AS e USING (key)");
    push_scope(sql, selection, "d", "key");
    for (column, value) in
        [("agent", &selection.agent), ("kind", &selection.kind)].into_iter().filter(|(_, value)| value.is_some())
    {
        sql.push(format!(" AND d.{column} = ")).push_bind(value);
    }
    for (name, value) in &selection.labels {
        sql.push(" AND d.labels ->> ").push_bind(name).push(" IS NOT DISTINCT FROM ").push_bind(value);
    }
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
        let mut sql = Sql::new(format!("SELECT part, {sums} FROM (SELECT *, {FLAGS} FROM (SELECT "));
        match grouping {
            None => sql.push("NULL::text"),
            Some(Grouping::Agent) => sql.push("d.agent"),
            Some(Grouping::Kind) => sql.push("d.kind"),
            Some(Grouping::Label(name)) => sql.push("(d.labels ->> ").push_bind(name).push(") COLLATE \"C\""),
            // PostgreSQL is given the edges and not the zone, since it reads a name such as CET as a fixed offset.
            Some(Grouping::Week) => {
                let starts: Vec<_> = weeks.iter().map(|week| week.bounds(zone).0).collect();
                sql.push("width_bucket(d.closed_at, ").push_bind(starts).push(")")
            }
        };
        sql.push(format!(" AS part, {CODE} AS code, d.claim, {MARKS}, count(*) AS n"));
        push_source(&mut sql, selection);
        sql.push(" GROUP BY 1, 2, 3, 4, 5, 6, 7, 8) AS alike) AS standings GROUP BY part ORDER BY part");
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
        let mut sql = Sql::new("SELECT min(closed_at), max(closed_at) FROM deliverables d");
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
        let mut sql = Sql::new(format!(
            "SELECT page.*, x.reason AS exclusion_reason, x.excluded_by FROM (
                 SELECT * FROM (SELECT *, {FLAGS} FROM (SELECT d.*, {CODE} AS code, {MARKS}"
        ));
        push_source(&mut sql, selection);
        if let Some(seq) = after {
            sql.push(format!(
                " AND (d.closed_at, d.seq) < (SELECT closed_at, seq FROM deliverables WHERE seq = {seq})"
            ));
        }
        sql.push(format!(
            ") AS coded) AS standings WHERE {} ORDER BY closed_at DESC, seq DESC LIMIT {limit}
             ) AS page LEFT JOIN exclusions x ON x.deliverable = page.key AND page.excluded
             ORDER BY page.closed_at DESC, page.seq DESC",
            condition(count)
        ));
        sql.build_query_as().persistent(false).fetch_all(&mut *self.analytic().await?).await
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
