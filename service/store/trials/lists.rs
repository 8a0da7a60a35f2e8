//! Reading many trials at once.

use sqlx::{AssertSqlSafe, QueryBuilder};

use super::{STATUS, TRIALS, WHOLE, annotations};
use crate::{
    domain::{TrialId, task::Slice, verdict::Outcome},
    store::{
        AnnotationLimit, LatestAnnotations, Result, Rows, Store, TrialStatus,
        db::pages::{ROWS_PER_QUERY, Weigh},
    },
};

/// In place of the columns whose size the submitter decides.
const WITHOUT_RECORD: &str = "'{}'::jsonb AS labels, '{}'::jsonb AS record";

#[derive(Clone, Debug, Default)]
pub struct TrialQuery {
    pub principal: Option<String>,
    pub task: Option<String>,
    pub deliverable: Option<String>,
    pub outcome: Option<Outcome>,
    pub slice: Option<Slice>,
    /// The `number` of the last trial already seen.
    pub before: Option<i64>,
}

/// How much of each trial a list reads.
#[derive(Clone, Copy, Debug)]
pub enum TrialDetail<'a> {
    /// No labels, record or annotations.
    Summary,
    Whole {
        annotated_by: Option<&'a str>,
        annotations: AnnotationLimit,
    },
}

#[derive(sqlx::FromRow)]
pub struct ListedTrial {
    #[sqlx(flatten)]
    pub status: TrialStatus,
    #[sqlx(json)]
    pub annotations: LatestAnnotations,
}

/// A trial with no labels, record or verdict, which is small enough to keep during a wait.
#[derive(sqlx::FromRow)]
pub struct TrialOutline {
    #[sqlx(flatten)]
    pub status: TrialStatus,
    pub finished: bool,
}

impl Weigh for TrialStatus {
    fn weight(&self) -> usize {
        let labels = self.trial.labels.iter().flat_map(|(name, value)| [name, value]);
        let lines = self.verdict.iter().flat_map(|verdict| verdict.ignored_paths.iter().chain(&verdict.repairs));
        2048 + self.trial.record.weight() + labels.chain(lines).map(|text| 32 + text.len()).sum::<usize>()
    }
}

impl Weigh for ListedTrial {
    fn weight(&self) -> usize {
        self.status.weight() + self.annotations.iter().flatten().map(Weigh::weight).sum::<usize>()
    }
}

impl Store {
    /// In no particular order.
    pub async fn trial_outlines(&self, ids: &[TrialId]) -> Result<Vec<TrialOutline>> {
        let sql = format!(
            "SELECT {STATUS}, {WITHOUT_RECORD}, NULL::jsonb AS verdict, v.trial IS NOT NULL AS finished
             FROM {TRIALS} WHERE t.id = ANY($1)"
        );
        sqlx::query_as(AssertSqlSafe(sql)).bind(ids).fetch_all(&self.pool).await
    }

    /// The trials of the first few ids, in order: at least one, and no more than is safe to hold.
    pub async fn first_trials_of(&self, ids: &[TrialId]) -> Result<Vec<TrialStatus>> {
        let ids = &ids[..ids.len().min(ROWS_PER_QUERY)];
        let sql = format!(
            "SELECT {STATUS}, {WHOLE}, to_jsonb(v) AS verdict
             FROM {TRIALS} JOIN unnest($1::uuid[]) WITH ORDINALITY AS asked (id, place) ON asked.id = t.id ORDER BY place"
        );
        let mut rows = Rows::new();
        rows.fill(sqlx::query_as(AssertSqlSafe(sql)).bind(ids).fetch(&self.pool), ids.len() as i64).await?;
        Ok(rows.items)
    }

    /// The newest first.
    pub async fn trials(&self, query: &TrialQuery, detail: TrialDetail<'_>, limit: i64) -> Result<Rows<ListedTrial>> {
        let mut rows = Rows::<ListedTrial>::new();
        loop {
            let before = rows.items.last().map(|last| last.status.number).or(query.before);
            let mut sql = list(query, detail, before);
            sql.push(" LIMIT ").push_bind(rows.wanted(limit));
            // Planned for its own values: a plan for any filter and cursor can read the whole table.
            if !rows.fill(sql.build_query_as().persistent(false).fetch(&self.pool), limit).await? {
                return Ok(rows);
            }
        }
    }
}

fn list(query: &TrialQuery, detail: TrialDetail<'_>, before: Option<i64>) -> QueryBuilder<sqlx::Postgres> {
    let (columns, author) = match detail {
        TrialDetail::Summary => (format!("{WITHOUT_RECORD}, '[]'::jsonb"), None),
        TrialDetail::Whole { annotated_by, annotations } => {
            (format!("{WHOLE}, {}", annotations::latest(annotations)), annotated_by)
        }
    };
    let mut sql = QueryBuilder::new("SELECT ");
    sql.push_bind(author).push(" AS annotated_by, ");
    sql.push(format!("{STATUS}, to_jsonb(v) AS verdict, {columns} AS annotations FROM {TRIALS} WHERE true"));
    // One index must hold both the filter and the order. Only `verdicts` has the outcome, and it has no `number`.
    let (table, order, last_seen) = match query.outcome {
        Some(_) => ("v", ["v.submitted_at", "v.trial"].as_slice(), "submitted_at, id"),
        None => ("t", ["t.number"].as_slice(), "number"),
    };
    let filters = [
        (table, "principal", query.principal.as_deref()),
        (table, "task", query.task.as_deref()),
        ("t", "deliverable", query.deliverable.as_deref()),
        ("t", "slice", query.slice.map(Slice::as_str)),
        ("v", "outcome", query.outcome.map(Outcome::as_str)),
    ];
    for (table, column, value) in filters.into_iter().filter(|(.., value)| value.is_some()) {
        sql.push(format!(" AND {table}.{column} = ")).push_bind(value);
    }
    if let Some(number) = before {
        sql.push(format!(" AND ({}) < (SELECT {last_seen} FROM trials WHERE number = ", order.join(", ")));
        sql.push_bind(number).push(")");
    }
    sql.push(format!(" ORDER BY {} DESC", order.join(" DESC, ")));
    sql
}
