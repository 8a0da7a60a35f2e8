//! Coverage over a million deliverables, spread over a year. A tenth have a strict verdict and a tenth a review.

use sqlx::AssertSqlSafe;

use crate::{
    harness::{Server, fixtures::*},
    timing::{repeat, report},
};

/// Adds the deliverables numbered from `{from}`, with trials and verdicts that are copies of a real one.
const LOAD: &str = "
    CREATE TEMP TABLE work AS SELECT n, 'PR-' || n AS key, gen_random_uuid() AS id,
        '2025-10-01'::timestamptz + n * interval '31.5 seconds' AS closed_at FROM generate_series({from}, {from} + 49999) n;
    SELECT append_facts('deliverables', 1, array_agg(json_build_object('key', key, 'agent', CASE WHEN n % 10 = 0 THEN 'agent'
        ELSE 'bot-' || n % 20 END, 'kind', 'kind-' || n % 7, 'closed_at', closed_at, 'claim', CASE WHEN n % 3 = 0 THEN 'pass' END,
        'labels', json_build_object('team', 't' || n % 11), 'registered_by', 'reviewer')::text)) FROM work;
    SELECT append_facts('reviews', 1, array_agg(json_build_object('id', id, 'deliverable', key, 'closed_at', closed_at,
        'outcome', 'pass', 'reviewer', 'reviewer', 'judge', 'person')::text)) FROM work WHERE n % 10 = 1;
    INSERT INTO trials OVERRIDING SYSTEM VALUE SELECT copy.* FROM work, trials t, jsonb_populate_record(t,
        jsonb_build_object('id', work.id, 'number', n + 2, 'attempt', n + 2, 'deliverable', key)) copy WHERE n % 10 = 0 AND t.number = 1;
    SELECT append_facts('verdicts', 1, array_agg((body::jsonb || jsonb_build_object('trial', id, 'deliverable', key))::text))
        FROM work, (SELECT body FROM ledger WHERE kind = 'verdicts' ORDER BY seq LIMIT 1) first WHERE n % 10 = 0;
    DROP TABLE work";

pub async fn run() {
    let server = Server::builder().private_postgres().start().await;
    server.seal(&quiz("quiz")).await;
    server.agent().submit("quiz", &quiz_right()).await;
    let mut sql = server.sql().await;
    for from in (0..1_000_000).step_by(50_000) {
        sqlx::raw_sql(AssertSqlSafe(LOAD.replace("{from}", &from.to_string()))).execute(&mut sql).await.unwrap();
    }
    sqlx::raw_sql("VACUUM ANALYZE").execute(&mut sql).await.unwrap();
    let reviewer = server.reviewer();
    let all = reviewer.get("/v1/coverage").await.expect(200);
    assert_eq!([&all["closed"], &all["strict"], &all["loose"]], [1_000_000, 100_000, 100_000]);
    for (what, path, target) in [
        ("a week's coverage of 1,000,000 deliverables", "coverage?week=2026-W{week}", Some(200.0)),
        ("coverage of all time", "coverage", Some(2000.0)),
        ("coverage of all time, by week", "coverage?group_by=week", None),
        ("a page of a week's unchecked deliverables", "deliverables?count=unchecked&week=2026-W{week}", None),
    ] {
        let ask = async |n: usize| {
            drop(reviewer.get(&format!("/v1/{}", path.replace("{week}", &(10 + n).to_string()))).await.expect(200))
        };
        let median = repeat(7, ask).await.median();
        let goal = target.map(|most| (format!("under {most} ms"), median < most));
        report(what, median, "ms", goal.as_ref().map(|(text, met)| (text.as_str(), *met)));
    }
}
