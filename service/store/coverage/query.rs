//! The one query behind coverage. Counts and the lists behind them share it, so they always agree.

use sqlx::{Postgres, QueryBuilder};

use crate::{domain::ledger::Count, store::Selection};

pub type Sql = QueryBuilder<Postgres>;

const STANDINGS: &str = include_str!("standings.sql");
/// The columns of a standing that `condition` reads.
pub const COUNTED_COLUMNS: &str = "class, outcome, basis, regression, tree_differs, after_full_feedback,
    first_attempt_pass, contradicted, unexercised, expectations_changed, failed_tests, failed_review, tampering, revoked,
    excluded, self_registered";

/// How a deliverable's verdicts are found.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    /// As the planner likes, which suits a count of many.
    Planned,
    /// One by one. Skewed statistics would otherwise have a short page read every verdict.
    ByIndex,
}

/// Whether the verdict `v` is of its agent's first attempt. Earlier trials that had ended in an error by the ledger entry
/// `seq` taught the agent nothing, so they do not count.
pub fn is_first_attempt(seq: i64) -> String {
    format!(
        "coalesce((v.change -> 'first_attempt')::boolean, v.attempt = 1 OR NOT EXISTS (
            SELECT FROM trials t WHERE t.principal = v.principal AND t.task = v.task AND t.attempt < v.attempt
                AND (SELECT outcome FROM verdicts WHERE trial = t.id AND seq <= {seq}) IS DISTINCT FROM 'error'))"
    )
}

/// Adds the query for the standings of a selection. It ends in a `WHERE` clause on the deliverable `d`.
pub fn push_standings(sql: &mut Sql, selection: &Selection, lookup: Lookup) {
    let seq = selection.moment.seq;
    let text = STANDINGS.replace("{is_first_attempt}", &is_first_attempt(seq)).replace("{seq}", &seq.to_string());
    let text = text.replace("{by_index}", if lookup == Lookup::ByIndex { "OFFSET 0" } else { "" });
    let (_heading, mut rest) = text.split_once('\n').unwrap_or_default();
    while let Some((before, after)) = rest.split_once("in_scope}") {
        match before.strip_suffix("{fact_") {
            Some(before) => push_scope(sql.push(before), selection, "fact", "deliverable"),
            None => push_scope(sql.push(before.trim_end_matches('{')), selection, "d", "key"),
        }
        rest = after;
    }
    sql.push(rest);
    for (column, value) in [("agent", &selection.agent), ("kind", &selection.kind)] {
        if let Some(value) = value {
            sql.push(format!(" AND d.{column} = ")).push_bind(value);
        }
    }
    if let Some(repo) = &selection.repo {
        sql.push(" AND coalesce(d.repo, ").push_bind(Selection::NO_REPO).push(") = ").push_bind(repo);
    }
    for (name, value) in &selection.labels {
        sql.push(" AND d.labels ->> ").push_bind(name).push(" IS NOT DISTINCT FROM ").push_bind(value);
    }
}

/// Keeps the rows of `table` that are about the selection's window and key and were recorded by its moment.
pub fn push_scope(sql: &mut Sql, selection: &Selection, table: &str, key_column: &str) {
    sql.push(format!("{table}.seq <= {}", selection.moment.seq));
    for (test, bound) in [(">=", selection.from), ("<", selection.to)] {
        if let Some(at) = bound {
            sql.push(format!(" AND {table}.closed_at {test} ")).push_bind(at);
        }
    }
    if let Some(key) = &selection.key {
        sql.push(format!(" AND {table}.{key_column} = ")).push_bind(key);
    }
}

pub fn condition(count: Count) -> String {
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
        Count::Passed => "class <> 'self' AND outcome = 'pass' AND NOT failed_review",
        Count::NeedsReview => {
            "(coalesce(class, 'self') = 'self' OR ((failed_tests OR failed_review) AND NOT (failed_review AND outcome = 'fail')))"
        }
        Count::FailedTests => "failed_tests",
        Count::FailedReview => "failed_review",
        Count::ExpectationsChanged => "expectations_changed",
        Count::Unexercised => "unexercised",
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
